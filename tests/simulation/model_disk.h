#pragma once

#include <map>
#include <optional>
#include <set>

#include "offergate/model/application.h"
#include "world.h"

namespace offergate::simulation {

// An application's state_dir. It keeps its own account of the newest state, and holds every start to that.
class ModelDisk {
 public:
  struct Start {
    int64_t run = 0;
    StatePoint origin;
    bool is_finished = false;
  };

  // What a JobManager does with its orders to look.
  Start begin_run(const JobOrders& orders) {
    Start start{.run = last_run_ = std::max(last_run_, orders.last_run) + 1, .origin = orders.known};
    if (!orders.is_exact) {
      const bool is_past_finish = finished_run_ != 0 && finished_run_ >= orders.known.run;
      for (const auto& [path, state] : states_) {
        if (state.is_later_than(start.origin) && (!is_past_finish || state.run > finished_run_))
          start.origin = state;
      }
      start.is_finished = is_past_finish && start.origin.run <= finished_run_ && !orders.look_in.empty();
    }
    require(start.is_finished || start.origin.path.empty() || states_.contains(start.origin.path),
            "the state {} was pruned while it was needed", start.origin.path);
    return start;
  }

  void check_start(const Start& start) const {
    const std::string& path = start.origin.path;
    if (start.run < last_run_ || asked_.contains(path)) return;
    // That was a deleted application's job, which may have finished while it was being stopped.
    if (path.empty() && has_finished() && finished_run_ <= last_inherited_run_) return;
    require(finished_run_ == 0 || finished_run_ < newest_.run, "a finished job runs again, from '{}'", path);
    require(!newest_.is_later_than(start.origin), "run {} starts from '{}', though {} exists", start.run,
            path, newest_.path);
  }

  bool is_fenced(int64_t run) const { return run < last_run_; }

  StatePoint write(int64_t run, int64_t checkpoint, bool is_savepoint) {
    StatePoint state{fmt::format("{}-{}-{}", is_savepoint ? "savepoint" : "checkpoint", run, checkpoint), run,
                     checkpoint, is_savepoint};
    if (!is_fenced(run)) {
      if (!is_savepoint) drop_checkpoints(run);
      newest_ = state;
      std::erase_if(asked_, [&](const auto& entry) { return entry.second < run; });
    }
    return states_[state.path] = state;
  }

  void finish(int64_t run) {
    drop_checkpoints(run);
    finished_run_ = run;
    std::erase_if(asked_, [&](const auto& entry) { return entry.second < run; });
  }

  void dispose(const std::string& path) { states_.erase(path); }
  // A run that begins from now on may start from this, until it has state of its own.
  void allow(const std::string& path) { asked_[path] = last_run_; }
  void pass_to_new_application() { last_inherited_run_ = last_run_; }

 private:
  bool has_finished() const { return finished_run_ != 0 && finished_run_ >= newest_.run; }

  void drop_checkpoints(int64_t run) {
    std::erase_if(states_,
                  [&](const auto& entry) { return entry.second.run == run && !entry.second.is_savepoint; });
  }

  std::map<std::string, StatePoint> states_;
  std::map<std::string, int64_t> asked_;  // With the last run at that time.
  StatePoint newest_;
  int64_t last_run_ = 0;
  int64_t finished_run_ = 0;
  int64_t last_inherited_run_ = 0;
};

}  // namespace offergate::simulation
