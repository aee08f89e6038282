#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <string>

namespace offergate {

// Entries of several owners under one limit. Whoever has the most gives way, so each keeps an equal share
// whatever the others do.
template <typename Entry>
class SharedHistory {
 public:
  void add(const std::string& owner, Entry entry) {
    by_owner_[owner].push_back(std::move(entry));
    ++size_;
  }
  size_t size() const { return size_; }

  // The oldest entry of the owner with the most. There must be one.
  Entry take_excess() {
    return take_first(
        std::ranges::max_element(by_owner_, {}, [](const auto& one) { return one.second.size(); }));
  }

  // The oldest entry of some owner, if `is_due` holds for it.
  template <typename IsDue>
  std::optional<Entry> take_if(const IsDue& is_due) {
    const auto owner =
        std::ranges::find_if(by_owner_, [&](const auto& one) { return is_due(one.second.front()); });
    return owner == by_owner_.end() ? std::nullopt : std::optional(take_first(owner));
  }

 private:
  using Owners = std::map<std::string, std::deque<Entry>>;

  Entry take_first(typename Owners::iterator owner) {
    Entry entry = std::move(owner->second.front());
    owner->second.pop_front();
    if (owner->second.empty()) by_owner_.erase(owner);
    --size_;
    return entry;
  }

  Owners by_owner_;
  size_t size_ = 0;
};

}  // namespace offergate
