#include "application_trial.h"

#include "application_facts.h"
#include "application_versions.h"
#include "relaunch.h"

namespace offergate {
namespace {

// Offers for free room come sooner than this.
constexpr Duration kOrdinaryWait = 5s;

// One that has run without a setback so far may finish its time, and its first checkpoint.
bool runs_cleanly(const State& state, const Application& application) {
  const CheckpointTally& checkpoints = application.run.checkpoints;
  return application.heard.status == JobStatus::kRunning &&
         state.uptime.since(application.heard.at) <= kLongestSilence && application.trial.setbacks == 0 &&
         checkpoints.failed_in_a_row == 0 && !checkpoints.is_overdue;
}

// The workers of a pool that has failures wait for its back-off, which is the version's doing.
bool lacks_room(const Pool& pool) {
  return pool.failures == 0 && !pool.pending.empty() && pool.compiled->fault.empty();
}

// When its last wait for room ended, if it had one.
Time room_found_at(const Pool& pool) {
  Time found;
  for (const auto& [serial, worker] : pool.placed) {
    if (pool.failures == 0 && worker->launched_at - worker->created_at > kOrdinaryWait)
      found = std::max(found, worker->launched_at);
  }
  return found;
}

bool asks_the_same(const CompiledSpec& a, const CompiledSpec& b) {
  return a.sizing.request == b.sizing.request && a.spec->placement == b.spec->placement &&
         a.spec->role == b.spec->role && a.spec->preemptible == b.spec->preemptible;
}

// Only then does a rollback get the job running sooner.
bool good_version_has_room(const State& state, const Application& application) {
  return state.room_checks.passes(
      state, "rollback of " + application.id(), application.owner, [&]() -> std::string {
        Application back = application;
        want_version(back.versions, back.versions.good.number, back.versions.good.spec);
        const Relaunch present = next_run_of(state, application);
        const Relaunch good = next_run_of(state, back);
        const bool is_same = std::ranges::equal(present.pools, good.pools, [](const auto& a, const auto& b) {
          return asks_the_same(*a, *b) && a->spec->count == b->spec->count;
        });
        return is_same ? "the last good version needs the same room" : lack_of_room(state, good);
      });
}

}  // namespace

// The time for which it is pre-empted or waits for room does not count.
bool has_failed_trial(const State& state, const Application& application) {
  const auto is_over = [&](Time began) {
    return state.uptime.since(began) >= application.wanted().upgrade_timeout;
  };
  if (application.stage > Stage::kStarted || !application.versions.is_on_trial() ||
      pending_change(application) || !application.interruption.preempted.empty() ||
      !is_over(application.trial.began) || runs_cleanly(state, application))
    return false;
  const Pool& jobmanagers = jobmanagers_of(state, application);
  const Pool& taskmanagers = taskmanagers_of(state, application);
  if (lacks_room(jobmanagers) || lacks_room(taskmanagers)) return good_version_has_room(state, application);
  return is_over(std::max(room_found_at(jobmanagers), room_found_at(taskmanagers)));
}

}  // namespace offergate
