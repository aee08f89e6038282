#include "offergate/scheduler/core.h"

#include <algorithm>

#include "claims.h"
#include "core_parts.h"
#include "news.h"

// The order in which the core's parts take their turns. Events, commands and queries have their own files.
namespace offergate {
namespace {

constexpr Duration kSweepInterval = 100ms;
constexpr Duration kSilenceCheckInterval = 15s;

// A sweep visits every pool and unreachable worker, so a very large gateway sweeps less often.
Duration sweep_interval(const Records& records) {
  constexpr int64_t kVisitsPerMillisecond = 100;
  const int64_t visits =
      std::ssize(records.pools()) + std::ssize(records.in_state(WorkerState::kUnreachable));
  return std::max(kSweepInterval, Duration(visits / kVisitsPerMillisecond));
}

}  // namespace

void Core::Parts::carry_out(Steps steps) {
  applier.apply(std::move(steps));
  for (const UnaskedEnd& end : applier.take_unasked_ends()) applier.apply(follow_end(state, end));
  for (std::vector<const Pool*> pools; !(pools = state.records.take_pools_to_count()).empty();) {
    for (const Pool* changed : pools) applier.apply(keep_count(state, *changed));
  }
}

void Core::Parts::advance(const std::string& id) {
  while (const Application* application = state.applications.find(id)) {
    Steps steps = steer(state, *application);
    if (steps.empty()) return;
    carry_out(std::move(steps));
  }
}

// Deadlines go by the uptime. Those that are kept as a time of day are worked out again, and leases start
// afresh, since their owners may have been cut off too.
void Core::Parts::end_outage() {
  state.uptime.end_outage();
  for (const auto& [id, application] : state.applications.all()) applier.keep_room(application);
  for (const auto& [id, pool] : state.records.pools()) {
    applier.apply(renew_claim(state, pool));
    if (pool.spec->lease) applier.apply(renew_lease_of(state, pool));
  }
}

void Core::Parts::catch_up() {
  if (follow_changes(state)) rounds.match_again();
}

void Core::Parts::sweep() {
  // Silence calls a window off only while the master could have repeated it.
  if (!state.subscribed()) state.book.renew_windows();
  state.book.review(false);
  state.book.drop_lost_agents([&](const std::string& id) { return !state.records.on_agent(id).empty(); });
  if (state.subscribed()) {
    state.queue.count_waiting(state.now - state.uptime.since(last_sweep), state.now,
                              [&](const Waiter& waiter) { return lacks_only_room(state, waiter); });
    carry_out(time_out_pending(state));
    carry_out(give_up_unreachable(state));
    carry_out(begin_moves(state));
    if (state.now - state.reconciler.round_began() >= state.settings.reconcile_interval) reconcile_all();
    if (state.now - last_silence_check >= kSilenceCheckInterval) {
      last_silence_check = state.now;
      carry_out(ask_about_silent_launches(state));
    }
  }
  for (auto next = state.records.pools().begin();
       state.subscribed() && next != state.records.pools().end();) {
    const Pool& each = (next++)->second;
    for (const auto controller : {forget_old_failures, follow_claim, finish_moves, roll_out, end_lease}) {
      if (Steps steps = controller(state, each); !steps.empty()) carry_out(std::move(steps));
    }
  }
  const auto& applications = state.applications.all();
  for (auto next = applications.begin(); next != applications.end();) {
    const Application& application = (next++)->second;
    if (!application.room.kept_agents.empty()) applier.keep_room(application);
    advance(std::string(application.id()));
  }
  state.records.prune();
  state.room_checks.prune(state.now);
  last_sweep = state.now;
}

Core::Core(const SchedulerSettings& settings, StoredState stored, uint64_t seed, Time now)
    : parts_(std::make_unique<Parts>(settings, std::move(stored), seed, now)) {
  State& state = parts_->state;
  state.link.since = now;
  parts_->subscribe_as = state.link.framework_id = state.records.framework().id;
  parts_->resume_tasks();
}

Core::~Core() = default;

void Core::set_time(Time now) { parts_->time_before = std::exchange(parts_->state.now, now); }

void Core::note_pause() {
  Parts& core = *parts_;
  core.state.uptime.begin_outage(core.time_before);
  if (core.state.subscribed()) core.end_outage();
  core.state.book.renew_windows();
  // Their agents may have come back. Until the master answers, none of them is given up.
  for (const auto& [serial, worker] : core.state.records.in_state(WorkerState::kUnreachable))
    core.state.reconciler.ask(task_of(*worker));
}

Output Core::settle() {
  Parts& core = *parts_;
  State& state = core.state;
  state.screen.begin_round();
  core.catch_up();
  const bool sweeps = state.now - core.last_sweep >= sweep_interval(state.records);
  const std::vector<Reservation> lapsed = core.applier.end_stale_reservations(sweeps);
  if (sweeps) core.sweep();
  if (state.room_checks.take_wish_for_reading()) state.reader.hurry();
  if (state.subscribed())
    state.reader.add_due_calls(
        !state.queue.waiters().empty() || !state.room_checks.is_empty() || state.flow.has_busy_role(),
        state.calls);
  core.catch_up();
  if (state.subscribed()) {
    if (sweeps) {
      core.claim_rounds.run();
      core.carry_out({});
      core.catch_up();
      core.rounds.review();
    }
    core.catch_up();
    core.rounds.run(lapsed);
    core.catch_up();
    core.applier.end_needless_spacers();
    if (state.flow.add_due_calls(state.reader.is_looking(), state.calls)) ++state.counters.revives;
    state.reconciler.add_due_calls(state.calls);
  } else {
    state.calls.clear();
  }
#ifndef NDEBUG
  // It takes a pass over everything.
  constexpr size_t kMostWorkersChecked = 500;
  if (state.records.workers().size() <= kMostWorkersChecked && !state.calls.empty()) check_invariants();
#endif
  Changes changes = state.records.take_changes();
  state.applications.take_changes(changes);
  return {std::move(changes), std::exchange(core.subscribe_as, std::nullopt), std::exchange(state.calls, {}),
          core.rounds.has_more() || state.screen.is_behind()};
}

bool Core::note_viewer() {
  State& state = parts_->state;
  state.reader.note_viewer();
  if (!state.subscribed()) return false;
  state.reader.add_due_calls(false, state.calls);
  return state.reader.is_renewing();
}

void Core::release_offers() { parts_->rounds.close(); }

}  // namespace offergate
