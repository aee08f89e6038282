#pragma once

#include "scenario.h"

namespace offergate {

constexpr const char* kAgent = "cpus:16;mem:16384;gpus:2;ports:[1-99]";

// The test plays the JobManagers of the application "job" too. They find no state that the gateway lacks.
class Applications : public Scenario {
 protected:
  using Action = JobOrders::Action;

  Applications() { settings_.patience = 0s; }

  static ApplicationSpec job(const std::string& version = "1");
  void put(const ApplicationSpec& spec, bool force = false);
  void send(decltype(ApplicationCommand::what) what, bool force = false);
  JobEffect effect_of(decltype(ApplicationCommand::what) what) const;
  command::RollBack rollback(std::optional<int> version = {}, std::optional<std::string> from = {}) const;

  ApplicationView view() const { return core_->application("job"); }
  ApplicationRecord record() const { return view().record; }
  std::string jobmanager() const { return record().run.jobmanager; }
  bool is_rolled_back() const { return !record().trial.rollback_cause.empty(); }
  Version version(int number) const { return *record().versions.find(number); }
  Ids messages_of(const std::string& event_type) const;

  // Adds what that JobManager has said before and would repeat.
  JobOrders tell(JobReport report);
  void end_killed_workers();
  void launch_jobmanager();
  // Launches the JobManager, which gets its permission. Returns its origin.
  std::string start();
  // With a checkpoint, if that time is enough to be stable.
  std::string start_and_run(Duration running_for = 1min);
  // Returns the path of the checkpoint.
  std::string run_for(Duration running_for, bool with_checkpoint);
  std::string complete_savepoint();
  // Goes from the version that runs to the next, which is then on trial. Returns the savepoint.
  std::string upgrade_to(const ApplicationSpec& spec);

  JobOrders::Start orders_;  // Of the last start.
  JobReport said_;
  std::vector<Operator> operators_;  // Of the jobs that start from now on.

 private:
  int checkpoints_ = 0;
};

}  // namespace offergate
