#include "application_facts.h"

#include "offergate/base/error.h"

namespace offergate {
namespace {

// What was admitted once must deploy, even if this release would refuse it. Its pool then says why it waits.
CompiledSpecPtr compile_pool(const State& state, const Application& application, const Pool& present,
                             PoolSpec (*pool_of)(const ApplicationSpec&)) {
  try {
    PoolSpec pool = pool_of(application.wanted());
    name_cluster(pool, application.cluster_name);
    return compile_stored_spec(std::make_shared<const PoolSpec>(std::move(pool)),
                               state.settings.admission.steps);
  } catch (const Refusal& refusal) {
    return std::make_shared<const CompiledSpec>(CompiledSpec{.spec = present.spec, .fault = refusal.what()});
  }
}

}  // namespace

const Pool& jobmanagers_of(const State& state, const Application& application) {
  return state.records.pools().at(application.id());
}

const Pool& taskmanagers_of(const State& state, const Application& application) {
  return state.records.pools().at(taskmanager_pool_id(application.id()));
}

std::pair<CompiledSpecPtr, CompiledSpecPtr> compile_pools(const State& state,
                                                          const Application& application) {
  return {compile_pool(state, application, jobmanagers_of(state, application), jobmanager_pool),
          compile_pool(state, application, taskmanagers_of(state, application), taskmanager_pool)};
}

std::string address_of_jobmanager(const State& state, const std::string& application, std::string_view port) {
  const Application* found = state.applications.find(application);
  const Worker* worker = found == nullptr ? nullptr : state.records.find_worker(found->run.jobmanager);
  if (worker == nullptr) return "";
  for (const auto& [name, number] : worker->ports) {
    if (name == port) return address_on(*worker->agent, number);
  }
  return "";
}

int taskmanagers_needed(const ApplicationSpec& spec, const CompiledSpec& taskmanager) {
  if (spec.is_session() || !taskmanager.sizing.process) return 0;
  return (spec.parallelism.value_or(1) - 1) / taskmanager.sizing.process->slots + 1;
}

// A job that did not follow the parallelism before sets its own.
int taskmanagers_after_change(const State& state, const Application& application,
                              const CompiledSpec& taskmanager, int before) {
  const int needed = taskmanagers_needed(application.wanted(), taskmanager);
  return before == taskmanagers_needed(application.deployed(), *taskmanagers_of(state, application).compiled)
             ? needed
             : std::min(before, needed);
}

Milli gpus_lacking(const State& state, const Application& application) {
  const Pool& pool = taskmanagers_of(state, application);
  const int64_t needed = application.room.taskmanagers > 0
                             ? application.room.taskmanagers
                             : std::max(1, taskmanagers_needed(application.deployed(), *pool.compiled));
  const Pool& jobmanagers = jobmanagers_of(state, application);
  return std::max(std::ssize(pool.pending), needed - std::ssize(pool.placed)) * pool.compiled->gpus() +
         std::ssize(jobmanagers.pending) * jobmanagers.compiled->gpus();
}

bool is_heard(const State& state, const Application& application) {
  return application.stage == Stage::kStarted && state.now - application.heard.at <= kLongestSilence;
}

bool is_running(const State& state, const Application& application) {
  if (!is_heard(state, application) || application.heard.status != JobStatus::kRunning) return false;
  const Worker* worker = state.records.find_worker(application.run.jobmanager);
  return worker != nullptr && is_active(worker->state);
}

bool has_predecessors(const State& state, const Application& application) {
  // By name, since those of a deleted application with this id count too.
  const std::string taskmanagers = taskmanager_pool_id(application.id());
  const WorkerSet& stopping = state.records.in_state(WorkerState::kStopping);
  return std::any_of(stopping.begin(), stopping.end(), [&](const auto& entry) {
    return entry.second->pool == application.id() || entry.second->pool == taskmanagers;
  });
}

std::optional<SavepointCause> pending_change(const Application& application) {
  if (application.is_being_deleted()) return SavepointCause::kDelete;
  if (application.wanted().suspended) return SavepointCause::kSuspend;
  if (application.versions.is_changing()) return SavepointCause::kUpgrade;
  if (application.is_being_preempted()) return SavepointCause::kPreemption;
  return application.interruption.wanted;
}

bool needs_savepoint(const Application& application, SavepointCause cause) {
  // A batch job can take none.
  if (!application.run.may_run || !application.deployed().keeps_state() || application.run.is_batch)
    return false;
  if (cause == SavepointCause::kUpgrade && is_fresh_start(application)) return false;
  // A run without a checkpoint has nothing else to hand over.
  return application.wanted().upgrade != Upgrade::kCheckpoint || cause >= SavepointCause::kMove ||
         application.lineage.newest.run < application.run.number;
}

bool is_fresh_start(const Application& application) {
  const Versions& versions = application.versions;
  return versions.is_changing() &&
         versions.find(versions.wanted.number)->outcome == VersionOutcome::kPending &&
         application.wanted().upgrade == Upgrade::kStateless && application.run.number > 0;
}

bool suspends_without_state(const Application& application) {
  return application.wanted().suspended && application.stage <= Stage::kStarted &&
         !application.deployed().keeps_state() && application.run.number > 0 && !application.lineage.request;
}

bool may_drop_request(const Application& application) {
  const Lineage& lineage = application.lineage;
  return lineage.request && !lineage.request->path.empty() && lineage.run > 0;
}

Time leaves_by(const State& state, const Application& application) {
  return state.uptime.deadline(application.interruption.preempted_at,
                               state.settings.grace_of(*taskmanagers_of(state, application).spec));
}

}  // namespace offergate
