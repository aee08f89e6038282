#include "model_flink.h"

#include <algorithm>

#include "offergate/base/error.h"

namespace offergate::simulation {
namespace {

bool has_ended(const JobReport& report) { return report.status >= JobStatus::kStopped; }

std::optional<ApplicationView> find_application(const Core& core) {
  std::vector<ApplicationView> all = core.applications({}).items;
  return all.empty() ? std::nullopt : std::optional(std::move(all.front()));
}

}  // namespace

ApplicationSpec ModelFlink::invent_spec() {
  static constexpr std::array kKinds{"good",       "good",    "good",       "good",
                                     "unloadable", "failing", "restarting", "unsnapshottable"};
  ApplicationSpec spec;
  spec.id = kId;
  spec.jar = "/job.jar";
  spec.args = {world_.one_of(kKinds), std::to_string(++last_name_)};
  spec.parallelism = world_.between(1, 2);
  spec.state_dir = "file:///state";
  spec.upgrade = is_stateless_       ? Upgrade::kStateless
                 : world_.chance(70) ? Upgrade::kSavepoint
                                     : Upgrade::kCheckpoint;
  spec.stable_after = 5s;
  spec.upgrade_timeout = 1min;
  spec.savepoints = {world_.chance(30) ? std::optional<Duration>(10s) : std::nullopt, 1};
  for (PoolSpec* process : {&spec.jobmanager, &spec.taskmanager}) {
    process->flink.emplace();
    process->cpus = 0.5;
    process->memory = 1024 * kMiB;
    process->unreachable_grace = world_.between(0, 1) * 15s;
  }
  spec.taskmanager.gpus = world_.chance(settings_.teams.empty() ? 30 : 90) ? 1 : 0;
  spec.preemptible = !settings_.teams.empty() && world_.chance(70);
  return spec;
}

void ModelFlink::change(Core& core, const ApplicationView& application) {
  const ApplicationRecord& record = application.record;
  const auto send = [&](auto what, bool force = false) {
    core.change_application({kId, std::move(what), "", force});
  };
  const auto send_with_origin = [&](auto what) {
    send(what);
    if (what.from) output_.allow(*what.from, record.run.number);
  };
  const int roll = world_.between(0, 99);
  if (application.phase == Phase::kSuspended && roll < 70) {
    send(command::Patch{.suspended = false});
  } else if (roll < 40) {
    send(command::Replace{admit(invent_spec(), settings_.admission)});
  } else if (roll < 58) {
    send(command::Patch{world_.between(1, 2), roll < 49});
  } else if (roll < 68) {
    const Version& target = *world_.one_of(record.versions.history);
    const bool takes_its_savepoint = !target.savepoint.empty() && world_.chance(50);
    send_with_origin(command::RollBack{target.number, admit(*target.spec, settings_.admission),
                                       takes_its_savepoint ? std::optional(target.savepoint) : std::nullopt});
  } else if (roll < 78) {
    core.take_savepoint(kId, "");
  } else if (roll < 87) {
    send(command::Restart{});
  } else if (roll < 96) {
    const std::vector<Savepoint>& taken = record.savepoints.taken;
    send_with_origin(command::Restart{taken.empty() || roll < 90 ? "" : world_.one_of(taken).path});
  } else {
    send(command::Delete{}, world_.chance(50));
  }
}

void ModelFlink::make_request(Core& core) {
  try {
    if (const std::optional<ApplicationView> application = find_application(core))
      return change(core, *application);
    core.create_application(admit(invent_spec(), settings_.admission), "key",
                            !settings_.teams.empty() ? world_.one_of(kTeams)
                            : world_.chance(20)      ? kCappedOwner
                                                     : "");
  } catch (const Refusal& refusal) {
    world_.note("request refused", refusal.what());
  }
}

bool ModelFlink::is_alive(const std::string& task) const {
  const auto found = master_.tasks().find(task);
  return found != master_.tasks().end() && master_.started().contains(task) &&
         !is_terminal(found->second.state);
}

bool ModelFlink::runs_job(const JobManager& jobmanager) const {
  return jobmanager.may_run && !jobmanager.has_exited && !jobmanager.has_stopped &&
         !has_ended(jobmanager.report) &&
         std::count_if(jobmanager.taskmanagers.begin(), jobmanager.taskmanagers.end(),
                       [&](const std::string& task) { return is_alive(task); }) >=
             jobmanager.spec->parallelism;
}

bool ModelFlink::begin(JobManager& jobmanager) {
  if (std::exchange(jobmanager.report.has_begun, true)) return true;
  const ModelDisk::Start& start = jobmanager.start;
  jobmanager.has_exited = !disk_.begin(start);
  if (jobmanager.has_exited) return false;
  require(disk_.has(start.origin.path), "the state {} was pruned while it was needed", start.origin.path);
  if (is_stateless_) output_.allow("", start.run - 1);
  output_.start(start.run, start.origin.path);
  return true;
}

// A checkpoint, or a savepoint that stops the job.
bool ModelFlink::complete(JobManager& jobmanager, bool is_savepoint) {
  const int64_t run = jobmanager.start.run;
  const StatePoint state = disk_.write(run, ++jobmanager.checkpoint, is_savepoint);
  output_.prepare(run, state.path);
  // It may die between Flink's metadata and its own record, or between that and the commit.
  const bool dies = world_.mishap(10);
  if (dies && world_.chance(50)) {
    jobmanager.has_stopped = true;
  } else {
    jobmanager.has_exited = !disk_.record(run, state);
    jobmanager.has_stopped = dies || is_savepoint;
  }
  if (dies) jobmanager.report.status = JobStatus::kFailed;
  if (jobmanager.has_exited) world_.note("JobManager fenced off by the state_dir");
  if (jobmanager.has_exited || dies) return false;
  output_.commit(run, state.path);
  jobmanager.report.newest = state;
  return true;
}

void ModelFlink::take_savepoint(JobManager& jobmanager, const Savepoint& order) {
  SavepointOutcome outcome{jobmanager.last_savepoint = order.number};
  const bool fails = !runs_job(jobmanager) || !jobmanager.report.has_begun || world_.mishap(15);
  if (!fails && stops_job(order.cause)) {
    if (!complete(jobmanager, true)) return;
    outcome.state = jobmanager.report.newest;
  } else if (!fails) {
    outcome.state = disk_.write(jobmanager.start.run, ++jobmanager.checkpoint, true);
    output_.prepare(jobmanager.start.run, outcome.state.path);
  }
  jobmanager.report.savepoint = outcome;
}

void ModelFlink::look(JobManager& jobmanager, const JobOrders::Start& orders) {
  JobReport& report = jobmanager.report;
  jobmanager.spec = orders.version->spec;
  if (jobmanager.spec->args.front() == "unloadable" && world_.faulty) {
    report.status = JobStatus::kCannotStart;
    return;
  }
  const ModelDisk::Start& start = jobmanager.start = disk_.look(orders);
  if (start.status == JobStatus::kFinished) world_.note("finish found on disk");
  if (start.origin.path != orders.lineage.newest.path && !orders.lineage.request)
    world_.note("start from state that the gateway never heard of");
  report = {.status = start.status, .run = start.run, .origin = start.origin};
  report.checkpoints = {.overdue_after = 1h};
}

void ModelFlink::follow(JobManager& jobmanager, const JobOrders& orders) {
  using enum JobOrders::Action;
  JobReport& report = jobmanager.report;
  if (orders.action == kClaim && report.status == JobStatus::kAsking) report.status = JobStatus::kClaiming;
  if (orders.action == kLook && report.status <= JobStatus::kClaiming) look(jobmanager, orders.start.value());
  if (orders.action != kRun) return;
  jobmanager.may_run = true;
  jobmanager.owes_checkpoint = orders.wants_checkpoint;
  if (orders.savepoint && orders.savepoint->number > jobmanager.last_savepoint && !world_.mishap(50))
    take_savepoint(jobmanager, *orders.savepoint);
  for (const std::string& path : report.disposed = orders.dispose) disk_.dispose(path);
}

void ModelFlink::work(JobManager& jobmanager) {
  JobReport& report = jobmanager.report;
  if (!jobmanager.may_run || has_ended(report)) return;
  const bool runs = runs_job(jobmanager);
  if (runs && !begin(jobmanager)) return;
  const int64_t run = jobmanager.start.run;
  const std::string& kind = jobmanager.spec->args.front();
  const bool restarts = runs && kind == "restarting" && world_.mishap(20);
  if (restarts) output_.restart_in_flink(run);
  if (restarts || report.status != JobStatus::kRunning) jobmanager.running_since = world_.now;
  report.restarts += restarts ? 1 : 0;
  report.status = runs ? JobStatus::kRunning : JobStatus::kStarting;
  report.running_for = world_.now - jobmanager.running_since;
  CheckpointReport& checkpoints = report.checkpoints.value();
  if (checkpoints.completed > 0) checkpoints.since_last = world_.now - jobmanager.checkpointed_at;
  if (!runs) return;
  if (std::exchange(jobmanager.owes_checkpoint, false) || world_.mishap(percent_checkpointing_)) {
    if (kind == "unsnapshottable" && world_.faulty) {
      ++checkpoints.failed_in_a_row;
    } else if (complete(jobmanager, false)) {
      checkpoints = {checkpoints.completed + 1, 0, "", 0s, checkpoints.overdue_after};
      jobmanager.checkpointed_at = world_.now;
    }
  } else if (kind == "failing" && world_.mishap(20)) {
    report.status = JobStatus::kFailed;
  } else if (world_.mishap(1) && world_.chance(20)) {
    if (complete(jobmanager, true)) report.status = JobStatus::kStopped;
    world_.note("stop through Flink");
  } else if (world_.mishap(1) && world_.chance(30)) {
    jobmanager.has_exited = !disk_.finish(run);
    if (!jobmanager.has_exited) output_.finish(run);
    report.status = JobStatus::kFinished;
  }
}

// The driver: it takes on what the pool has, and asks for the rest.
void ModelFlink::drive(Core& core, const std::string& id, JobManager& jobmanager) {
  using enum WorkerState;
  const std::string pool = taskmanager_pool_id(core.application_of(id));
  int usable = 0;
  for (const WorkerView& worker :
       core.workers({pool, {kPending, kLaunching, kRunning, kUnreachable}}, {}).items) {
    if (worker.record.state == kUnreachable || usable == jobmanager.spec->parallelism) {
      core.stop_worker(worker.record.id, id);
    } else {
      jobmanager.taskmanagers.insert(worker.record.id);
      ++usable;
    }
  }
  if (usable < jobmanager.spec->parallelism)
    core.add_worker(pool, fmt::format("taskmanager-{}", ++last_name_), id);
}

// A successor waits for no TaskManager that is unreachable, wherever the old JobManager is.
bool ModelFlink::was_cut_off(const std::string& id, const JobManager& jobmanager) const {
  return cut_off_tasks_.contains(id) ||
         std::all_of(
             jobmanager.taskmanagers.begin(), jobmanager.taskmanagers.end(),
             [&](const std::string& task) { return !is_alive(task) || cut_off_tasks_.contains(task); });
}

void ModelFlink::check_one_job() const {
  int jobs = 0;
  int sure = 0;
  for (const auto& [id, jobmanager] : jobmanagers_) {
    jobs += runs_job(jobmanager) ? 1 : 0;
    sure += runs_job(jobmanager) && !was_cut_off(id, jobmanager) ? 1 : 0;
  }
  if (jobs > 1) world_.note("job beside one that is cut off");
  // A repeated ACCEPT makes the master disown a task that runs.
  require(sure <= 1 || !calls_arrive_, "two jobs of one application run at once");
}

void ModelFlink::advance(Core& core) {
  std::erase_if(jobmanagers_, [&](const auto& entry) { return !is_alive(entry.first); });
  for (const auto& [id, task] : master_.tasks()) {
    const bool is_cut_off = task.agent->presence == ModelMaster::Presence::kUnreachable;
    if (is_cut_off) cut_off_tasks_.insert(id);
    if (!task.is_jobmanager || !is_alive(id)) continue;
    JobManager& jobmanager = jobmanagers_[id];
    if (jobmanager.has_exited) continue;
    work(jobmanager);
    if (is_cut_off || jobmanager.has_exited || world_.mishap(20)) continue;
    try {
      jobmanager.reply = core.report(id, jobmanager.report);
      if (jobmanager.may_run && !has_ended(jobmanager.report)) drive(core, id, jobmanager);
    } catch (const Refusal& refusal) {
      // Its exit would wait for the commit too, and the next report gets the same answer.
      world_.note(
          refusal.kind() == Refusal::Kind::kGone ? "replaced JobManager turned away" : "driver refused", id);
    }
  }
  check_one_job();
}

void ModelFlink::deliver_replies() {
  for (auto& [id, jobmanager] : jobmanagers_) {
    if (const auto orders = std::exchange(jobmanager.reply, std::nullopt); orders && !world_.mishap(10))
      follow(jobmanager, *orders);
  }
}

void ModelFlink::drop_replies() {
  for (auto& [id, jobmanager] : jobmanagers_) jobmanager.reply.reset();
}

std::string ModelFlink::unsettled(const Core& core) const {
  const std::optional<ApplicationView> application = find_application(core);
  if (!application) return "";
  const auto waiting = [](const PoolView& pool) {
    return pool.workers[static_cast<size_t>(WorkerState::kPending)];
  };
  const bool runs = std::any_of(jobmanagers_.begin(), jobmanagers_.end(),
                                [&](const auto& entry) { return runs_job(entry.second); });
  const bool is_busy = application->phase <= Phase::kUpgrading;
  if (application->phase == Phase::kRunning ? runs : !is_busy && !runs) return "";
  if (!application->lack_of_room.empty() && runs) return "";
  // Whether there is room for them is for the pools' own check.
  const bool lacks_room = waiting(application->jobmanagers) + waiting(application->taskmanagers) > 0 ||
                          application->record.owner == kCappedOwner;
  if (is_busy && lacks_room) return "";
  return fmt::format("the application is {}: {}", kPhaseNames.at(static_cast<size_t>(application->phase)),
                     application->message);
}

}  // namespace offergate::simulation
