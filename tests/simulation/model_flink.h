#pragma once

#include "model_disk.h"
#include "model_master.h"
#include "offergate/scheduler/core.h"

namespace offergate::simulation {

// One application: its user, its JobManagers and their jobs. A JobManager lives as long as its task does.
class ModelFlink {
 public:
  static constexpr const char* kId = "app";

  ModelFlink(World& world, const SchedulerSettings& settings, const ModelMaster& master, bool calls_arrive)
      : world_(world),
        settings_(settings),
        master_(master),
        calls_arrive_(calls_arrive),
        is_stateless_(world.chance(10)),
        percent_checkpointing_(world.chance(30) ? 3 : 15) {}

  void make_request(Core& core);
  // Each JobManager does some work, and reports if it can.
  void advance(Core& core);
  // The replies go out once the commit is through, and are lost with the core.
  void deliver_replies();
  void drop_replies();
  // Why the application is not at rest, or "".
  std::string unsettled(const Core& core) const;

 private:
  struct JobManager {
    JobReport report;
    std::optional<JobOrders> reply;
    std::shared_ptr<const ApplicationSpec> spec;
    ModelDisk::Start start;
    bool may_run = false;
    bool has_stopped = false;
    bool owes_checkpoint = false;
    bool has_exited = false;
    int64_t checkpoint = 0;
    int last_savepoint = 0;
    Time running_since;
    Time checkpointed_at;
    std::set<std::string> taskmanagers;
  };

  ApplicationSpec invent_spec();
  void change(Core& core, const ApplicationView& application);
  bool is_alive(const std::string& task) const;
  bool runs_job(const JobManager& jobmanager) const;
  void follow(JobManager& jobmanager, const JobOrders& orders);
  void take_savepoint(JobManager& jobmanager, const Savepoint& order);
  // Each is false when the JobManager has found itself replaced.
  bool begin(JobManager& jobmanager);
  bool complete(JobManager& jobmanager, bool is_savepoint);
  void look(JobManager& jobmanager, const JobOrders::Start& orders);
  void work(JobManager& jobmanager);
  void drive(Core& core, const std::string& id, JobManager& jobmanager);
  bool was_cut_off(const std::string& id, const JobManager& jobmanager) const;
  void check_one_job() const;

  World& world_;
  const SchedulerSettings& settings_;
  const ModelMaster& master_;
  const bool calls_arrive_;
  const bool is_stateless_;
  const int percent_checkpointing_;  // Of the steps. Rare checkpoints leave an old job unfenced for long.
  ModelDisk disk_{world_};
  ModelOutput output_;
  std::map<std::string, JobManager> jobmanagers_;
  std::set<std::string> cut_off_tasks_;  // Now or earlier.
  int last_name_ = 0;
};

}  // namespace offergate::simulation
