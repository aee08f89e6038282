#include "offergate/net/slots.h"

namespace offergate::net {

std::shared_ptr<void> Slots::take(const std::string& party, const std::string& group) {
  const std::lock_guard lock(mutex_);
  const auto all = by_group_.try_emplace(group).first;
  const auto own = by_party_.try_emplace({group, party}).first;
  if (all->second >= limit_ && own->second >= kept_for_each_) return nullptr;
  ++all->second;
  ++own->second;
  return {this, [all, own](Slots* slots) {
            const std::lock_guard again(slots->mutex_);
            if (--all->second == 0) slots->by_group_.erase(all);
            if (--own->second == 0) slots->by_party_.erase(own);
          }};
}

}  // namespace offergate::net
