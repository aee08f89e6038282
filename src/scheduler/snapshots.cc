#include "snapshots.h"

#include "application_facts.h"
#include "claims.h"
#include "controllers.h"
#include "guarantees.h"
#include "queue_window.h"
#include "relaunch.h"
#include "rival_frameworks.h"
#include "room_plan.h"
#include "tenancy_survey.h"

namespace offergate {
namespace {

constexpr size_t kMostWaitingInPlan = 4096;

Work work_of(const State& state, const Pool& pool, const Waiter* waiter) {
  Work work{.compiled = pool.compiled,
            .rank = pool.rank(),
            .count = static_cast<int>(pool.pending.size()),
            .owner = pool.owner,
            .waiting_since = pool.oldest_pending().created_at,
            .avoided = state.book.avoided_by(pool.id()),
            .claimed = pool.claimed(),
            .may_claim = may_claim(state, pool)};
  if (const Application* application = state.applications.find(pool.spec->application))
    work.application_lacks = gpus_lacking(state, *application);
  if (waiter != nullptr && waiter->filters && waiter->wish.revision == pool.revision)
    work.verdicts = waiter->filters->verdicts;
  if (!pool.compiled->rules.needs_peers()) return work;
  for (const auto& [serial, worker] : pool.placed) {
    if (!worker->moving) work.peers.push_back(worker->agent);
  }
  return work;
}

// `done` also counts time-outs, and under "never" the workers that failed or were lost.
bool has_finished(const Pool& pool) {
  if (pool.count == 0 || pool.done < pool.count || pool.timed_out > 0) return false;
  if (pool.spec->restart == Restart::kOnFailure) return true;
  int clean = 0;
  for (const auto& [id, worker] : pool.ended)
    clean += worker->state == WorkerState::kFinished && worker->revision == pool.revision ? 1 : 0;
  return clean >= pool.count && pool.last_failure.empty();
}

}  // namespace

Work work_of(const State& state, const Waiter& waiter) { return work_of(state, *waiter.pool, &waiter); }

std::optional<Hindrance> hindrance_of(const State& state, const Pool& pool) {
  if (!pool.compiled->fault.empty()) return Hindrance::kInvalid;
  if (pool.backoff_until > state.now) return Hindrance::kBackoff;
  if (victims_given_up_at(state, pool) > state.now) return Hindrance::kVictimsStopping;
  // Two workers with one rank must never run side by side.
  if (pool.restarts_together() && pool.live.size() > pool.pending.size()) return Hindrance::kLastRunStopping;
  return std::nullopt;
}

PoolView view_of(const State& state, const Pool& pool) {
  PoolView view{.record = static_cast<const PoolRecord&>(pool),
                .blueprint = pool.compiled,
                .workers = pool.states,
                .outdated = pool.outdated,
                .moving = pool.moving};
  view.ready = pool.ready();
  view.finished = has_finished(pool);
  // Without the master, no rollout is even looked at.
  const bool rolls = pool.outdated > 0 && !pool.rollout_halted && !pool.spec->owner_managed;
  view.lack_of_room = rolls && !state.subscribed() ? kMasterIsAway : state.room_checks.lack_of(pool.id());
  if (!pool.unready.empty()) view.why_not_ready = pool.unready.begin()->second->message;
  if (const Worker* failed = state.records.find_worker(pool.last_failed_worker))
    view.last_failed = std::make_shared<const WorkerView>(view_of(state, *failed));
  if (pool.spec->lease) view.lease_until = pool.lease_until;
  if (pool.pending.empty()) return view;

  const Waiter* waiter = state.queue.find(pool);
  view.work = work_of(state, pool, waiter);
  view.hindrance = hindrance_of(state, pool);
  view.wasted_evictions_until = wasted_evictions_until(state, pool);
  view.finds_no_victims =
      waiter != nullptr && waiter->rests[Purpose::kClaim].hopeless && state.records.preemptible_workers() > 0;
  view.may_claim_again = pool.failed_claims < state.settings.preemption_tries;
  view.claim_awaits = count_awaited(state, pool.claim);
  view.rival_warning = rival_warning(state, pool).value_or("");
  view.taken_on = host_taken_from(state, pool);
  view.waiting_since = view.work->waiting_since;
  return view;
}

WorkerView view_of(const State& state, const Worker& worker) {
  WorkerView view{worker};
  if (const Pool* pool = state.records.pool_of(worker)) {
    view.application = pool->spec->application;
    if (worker.state == WorkerState::kPending) view.wants = pool->compiled;
  }
  if (!worker.agent) return view;
  if (const BookRow* row = state.book.find(worker.agent->id)) view.record.agent = row->agent;
  if (is_final(worker.state)) return view;
  view.maintenance = state.book.window(worker.agent->id);
  // Flink's driver gives a worker up as soon as it sees this.
  view.draining =
      state.book.must_be_left(*worker.agent) &&
      (departure_of(state, worker) != Departure::kByFlink || state.records.pool_of(worker)->may_move);
  return view;
}

ClusterView view_cluster(const State& state) {
  return {state.book.snapshot(),
          state.book.is_capacity(),
          state.book.refreshed_at(),
          state.flow.last_offers(),
          state.link,
          state.now,
          state.reservations.all(),
          state.book.quotas(),
          allowances_of(state)};
}

PlanningView view_for_planning(const State& state) {
  PlanningView view{view_cluster(state), {}, state.history};
  for (const auto& [role, lines] : state.queue.lines())
    std::ranges::move(window_of(state, role, {kMostWaitingInPlan}).queue, std::back_inserter(view.waiting));
  if (state.records.preemptible_workers() > 0)
    view.tenancy = std::make_shared<const Tenancy>(survey_tenancy(state));
  view.under_way = relaunches_under_way(state);
  return view;
}

}  // namespace offergate
