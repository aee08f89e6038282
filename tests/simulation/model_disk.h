#pragma once

#include <map>
#include <optional>

#include "model_output.h"
#include "offergate/model/job_report.h"

namespace offergate::simulation {

// An application's state_dir, and what a JobManager does there. ModelOutput judges the outcome, and shares
// nothing with this.
class ModelDisk {
 public:
  struct Start {
    int64_t run = 0;
    std::string identity;
    StatePoint origin;
    JobStatus status = JobStatus::kFound;
  };

  explicit ModelDisk(const World& world) : world_(world) {}

  // Fences earlier runs off, and chooses the origin.
  Start look(const JobOrders::Start& orders);
  // Each writes its record and then checks the fence, and is false for a run that has been replaced.
  bool begin(const Start& start);
  bool record(int64_t run, const StatePoint& state);
  bool finish(int64_t run);

  StatePoint write(int64_t run, int64_t checkpoint, bool is_savepoint);
  void dispose(const std::string& path) { states_.erase(path); }
  bool has(const std::string& path) const { return path.empty() || states_.contains(path); }

 private:
  struct Record {
    std::string identity;
    StatePoint state;
    bool is_finished = false;
  };

  StatePoint named(const std::string& path) const {
    return states_.contains(path) ? states_.at(path) : StatePoint{path};
  }
  StatePoint head_of(int64_t run) const;

  const World& world_;
  std::map<std::string, StatePoint> states_;
  std::map<int64_t, Record> records_;  // Of the runs that have begun.
  int64_t last_run_ = 0;
};

}  // namespace offergate::simulation
