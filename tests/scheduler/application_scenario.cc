#include "application_scenario.h"

namespace offergate {

ApplicationSpec Applications::job(const std::string& version) {
  ApplicationSpec spec{
      {.jar = "/job.jar", .args = {version}, .state_dir = "file:///state"}, "job", Upgrade::kSavepoint};
  spec.jobmanager.flink.emplace();
  spec.taskmanager.flink.emplace();
  spec.taskmanager.gpus = 1;
  return spec;
}

void Applications::put(const ApplicationSpec& spec, bool force) {
  const CompiledApplication compiled = admit(spec, settings_.admission);
  if (store_.applications.contains(spec.id)) return send(command::Replace{compiled}, force);
  core_->create_application(compiled, "key", "team");
  settle();
}

void Applications::send(decltype(ApplicationCommand::what) what, bool force) {
  core_->change_application({"job", std::move(what), "team", force});
  settle();
}

JobEffect Applications::effect_of(decltype(ApplicationCommand::what) what) const {
  return core_->preview_application({"job", std::move(what), "team"}).job;
}

command::RollBack Applications::rollback(std::optional<int> version, std::optional<std::string> from) const {
  const Version target = core_->rollback_target("job", version);
  return {target.number, admit(*target.spec, settings_.admission), std::move(from)};
}

Ids Applications::messages_of(const std::string& event_type) const {
  Ids messages;
  for (const EventRecord& event : store_.events) {
    if (event.type == event_type) messages.push_back(event.message);
  }
  return messages;
}

JobOrders Applications::tell(JobReport report) {
  if (record().run.may_run || report.status == JobStatus::kFound) {
    said_.has_begun |= report.has_begun || report.status == JobStatus::kRunning;
    std::tie(report.run, report.origin, report.has_begun) =
        std::tie(said_.run, said_.origin, said_.has_begun);
    report.is_batch = said_.is_batch;
    if (!report.checkpoints) report.checkpoints = said_.checkpoints;
    if (report.newest.path.empty()) report.newest = said_.newest;
  }
  JobOrders orders = core_->report(jobmanager(), report);
  settle();
  return orders;
}

void Applications::end_killed_workers() {
  for (const std::string& id : take_killed()) report(id, TaskState::kKilled);
}

void Applications::launch_jobmanager() {
  end_killed_workers();
  pass_until(
      [&] { return view().jobmanagers.workers[0] > 0 && view().jobmanagers.record.backoff_until <= now_; });
  run_on("a", kAgent);
}

std::string Applications::start() {
  launch_jobmanager();
  JobOrders orders = tell({});
  if (orders.action == Action::kClaim) orders = tell({JobStatus::kClaiming});
  EXPECT_EQ(orders.action, Action::kLook);
  orders_ = orders.start.value();
  const Lineage& line = orders_.lineage;
  said_ = {.run = orders_.last_run + 1,
           .origin = line.request   ? StatePoint{line.request->path}
                     : line.run > 0 ? line.newest
                                    : StatePoint{first_savepoint(*orders_.version->spec)},
           .is_batch = said_.is_batch,
           .checkpoints = CheckpointReport{.overdue_after = said_.is_batch ? 0min : 12min}};
  EXPECT_EQ(tell({JobStatus::kFound}).action, Action::kRun);
  return said_.origin.path;
}

std::string Applications::start_and_run(Duration running_for) {
  std::string origin = start();
  if (view().taskmanagers.record.count == 0) core_->add_worker("job-taskmanager", "", jobmanager());
  run_on("a", kAgent);
  run_for(running_for, running_for >= record().wanted().stable_after && record().deployed().keeps_state() &&
                           !said_.is_batch);
  return origin;
}

std::string Applications::run_for(Duration running_for, bool with_checkpoint) {
  if (with_checkpoint) {
    ++checkpoints_;
    said_.newest = {"checkpoint-" + std::to_string(checkpoints_), said_.run, checkpoints_};
    ++said_.checkpoints->completed;
    said_.checkpoints->since_last = 0s;
  }
  tell({.status = JobStatus::kRunning,
        .job_id = "c0ffee",
        .running_for = running_for,
        .operators = operators_});
  return said_.newest.path;
}

std::string Applications::complete_savepoint() {
  const int number = tell({JobStatus::kRunning}).savepoint.value().number;
  const StatePoint state{"savepoint-" + std::to_string(number), said_.run, ++checkpoints_, true};
  tell({.status = JobStatus::kRunning, .savepoint = SavepointOutcome{number, state}});
  return state.path;
}

std::string Applications::upgrade_to(const ApplicationSpec& spec) {
  put(spec);
  std::string savepoint = complete_savepoint();
  EXPECT_EQ(start_and_run(1s), savepoint);
  return savepoint;
}

}  // namespace offergate
