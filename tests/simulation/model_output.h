#pragma once

#include <algorithm>
#include <set>

#include "world.h"

namespace offergate::simulation {

// What a sink with transactions has been through. Each state holds a transaction. A job that starts or
// restarts commits the one in its state and aborts all others, so a start from any but an open one loses or
// repeats output.
class ModelOutput {
 public:
  // The user has asked for this state, which is then right for runs above `last_run`. A new application
  // has not heard of its predecessor's run, which may still commit.
  void allow(const std::string& path, int64_t last_run) { allowed_.emplace(path, std::max(last_run, run_)); }

  void start(int64_t run, const std::string& origin) {
    const auto asked = allowed_.lower_bound({origin, INT64_MIN});
    if (asked == allowed_.end() || asked->first != origin || asked->second >= run) {
      require(!is_finished_, "a finished job runs again, from '{}'", origin);
      require(origin == committed_ || open_.contains(origin),
              "run {} starts from '{}', whose transaction is gone; '{}' was committed", run, origin,
              committed_);
    }
    run_ = run;
    is_finished_ = false;
    committed_ = origin;
    open_.clear();
  }
  // A job that has been replaced may still write state, but the sink has shut it out.
  void prepare(int64_t run, const std::string& path) {
    if (run == run_) open_.insert(path);
  }
  void commit(int64_t run, const std::string& path) {
    require(run == run_, "run {} commits '{}' after run {} has begun", run, path, run_);
    committed_ = path;
    open_.clear();
    std::erase_if(allowed_, [&](const auto& entry) { return entry.second < run; });
  }
  void restart_in_flink(int64_t run) {
    if (run == run_) open_.clear();
  }
  void finish(int64_t run) {
    commit(run, "the end");
    is_finished_ = true;
  }

 private:
  int64_t run_ = 0;
  std::string committed_;
  std::set<std::string> open_;
  std::set<std::pair<std::string, int64_t>> allowed_;
  bool is_finished_ = false;
};

}  // namespace offergate::simulation
