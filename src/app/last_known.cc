#include "last_known.h"

#include <algorithm>
#include <utility>

namespace offergate::app {

http::CoreAccess::Outcome LastKnown::read(const http::CoreAccess::Job& job,
                                          const std::shared_ptr<const Teams>& teams,
                                          const std::string& problem) {
  const std::lock_guard lock(mutex_);
  now_ =
      std::max(now_, Time(std::chrono::floor<Duration>(std::chrono::system_clock::now().time_since_epoch())));
  if (!core_) core_ = std::make_unique<Core>(settings_, std::exchange(copy_, {}).load(), 0, now_);
  if (teams != teams_) core_->set_teams(teams_ = teams);
  core_->set_time(now_);
  core_->note_storage_fault(problem);
  std::promise<std::exception_ptr> done;
  try {
    job(*core_);
    done.set_value(nullptr);
  } catch (const std::exception&) {
    done.set_value(std::current_exception());
  }
  return done.get_future();
}

}  // namespace offergate::app
