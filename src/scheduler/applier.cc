#include "applier.h"

#include <fmt/core.h>

#include <algorithm>

#include "application_room.h"
#include "gang_ranks.h"

namespace offergate {
namespace {

void count_latency(Counters& counters, Duration latency) {
  const double seconds = to_seconds(latency);
  const auto& bounds = Counters::kLatencyBounds;
  ++counters.latency_buckets[static_cast<size_t>(std::lower_bound(bounds.begin(), bounds.end(), seconds) -
                                                 bounds.begin())];
  counters.latency_sum += seconds;
}

}  // namespace

void Applier::apply(Steps steps) {
  for (Step& step : steps) std::visit([this](auto& one) { apply(one); }, step);
}

void Applier::apply(const step::AddWorkers& add) {
  const Pool& pool = *add.pool;
  const auto count = static_cast<size_t>(add.count);
  const std::vector<int> ranks = pool.compiled->rules.gang ? free_ranks(pool, count) : std::vector(count, -1);
  for (int rank : ranks) state_.records.add_worker(&pool, add.id, {.rank = rank});
  state_.history.record(pool.compiled->sizing.request, pool.compiled->rules, add.count);
}

void Applier::apply(step::SaveWorker& save) {
  if (save.worker->state == WorkerState::kLaunching && save.edited.state == WorkerState::kRunning)
    count_latency(state_.counters, state_.now - save.worker->created_at);
  state_.records.change(*save.worker, [&](Worker& worker) { worker = std::move(save.edited); });
}

void Applier::apply(const step::Stop& stop) {
  const Worker& worker = *stop.worker;
  if (worker.state == WorkerState::kPending)
    return apply(step::End{&worker, {WorkerState::kStopped, stop.reason, stop.why}});
  if (!is_active(worker.state)) return;
  if (stop.is_unasked) unasked_ends_.push_back({&worker, worker.state == WorkerState::kLaunching, true});
  if (stop.reason == EndReason::kPreempted) ++state_.counters.preempted[worker.owner];
  state_.records.change(worker, [&](Worker& edited) {
    edited.state = WorkerState::kStopping;
    edited.reason = stop.reason;
    edited.message = stop.why;
  });
  state_.reconciler.kill(task_of(worker));
}

void Applier::apply(const step::End& end) {
  const Worker& worker = *end.worker;
  const Ending& ending = end.ending;
  if (end.is_unasked)
    unasked_ends_.push_back({&worker, worker.state == WorkerState::kLaunching, ending.may_have_run});
  if (!ending.may_return) state_.book.credit(worker);
  state_.records.change(worker, [&](Worker& edited) {
    edited.state = ending.state;
    edited.reason = ending.reason;
    edited.message = ending.message;
    edited.may_return = ending.may_return;
  });
  ++state_.counters.ended[static_cast<size_t>(ending.state)];
  state_.reconciler.answered(worker.id);
}

void Applier::apply(step::SavePool& save) {
  const bool changes_claim = save.state.claim != save.pool->claim;
  state_.records.save(*save.pool, std::move(save.state));
  if (changes_claim) keep_room(*save.pool);
}

void Applier::keep_room(const Pool& pool) {
  const Claim& claim = pool.claim;
  if (claim.places.empty() || claim.until <= state_.now)
    return state_.reservations.release(Purpose::kClaim, pool.id());
  Reservation reservation{pool.id(), Purpose::kClaim, pool.spec->role, pool.compiled->rank(0, pool.team),
                          {},        claim.since,     claim.until,     pool.compiled};
  for (const Claim::Place& place : claim.places) {
    reservation.agents.push_back(place.agent_id);
    reservation.places.push_back(place.workers);
    reservation.amounts.push_back(pool.compiled->sizing.request.times(place.workers));
  }
  reservation.holder = holder_name(*pool.spec);
  state_.reservations.set(std::move(reservation));
}

void Applier::apply(const step::FailClaim& fail) {
  ++state_.counters.failed_claims[fail.pool->owner];
  state_.events.add("pool.claim_failed", fail.pool->id(), fail.why);
}

void Applier::apply(const step::SetSpec& set) {
  if (state_.records.set_spec(*set.pool, set.compiled)) state_.book.forgive_pool(set.pool->id());
}

void Applier::apply(const step::SaveApplication& save) {
  Application& application = *save.application;
  if (application.stage == Stage::kStarted && application.run.jobmanager.empty())
    application.run.jobmanager = state_.records.find_pool(application.id())->oldest_pending().id;
  keep_room(state_.applications.save(std::move(application)));
}

void Applier::apply(const step::RemoveApplication& removal) {
  remove(*removal.application, EndReason::kApplication, "its application was deleted");
}

void Applier::keep_room(const Application& application) {
  if (std::optional<Reservation> reservation = kept_room_of(state_, application)) {
    state_.reservations.set(std::move(*reservation));
  } else {
    state_.reservations.release(Purpose::kUpgrade, application.id());
  }
}

void Applier::remove(const Application& application, EndReason reason, const std::string& why) {
  const std::string& id = application.id();
  for (const std::string& pool : {id, taskmanager_pool_id(id)})
    apply(step::RemovePool{state_.records.find_pool(pool), reason, why});
  state_.reservations.release(Purpose::kUpgrade, id);
  state_.events.drop_messages_of(id);
  state_.applications.remove(id);
}

void Applier::apply(const step::RemovePool& remove) {
  const Pool& pool = *remove.pool;
  for (const WorkerSet* workers : {&pool.pending, &pool.placed}) {
    while (!workers->empty()) apply(step::Stop{workers->begin()->second, remove.reason, remove.why});
  }
  state_.book.forgive_pool(pool.id());
  state_.reservations.release_all_of(pool.id());
  state_.reservations.release(Purpose::kClaim, pool.id());
  state_.queue.remove(pool);
  state_.records.remove_pool(pool);
}

void Applier::apply(const step::BlameAgent& blame) {
  const Worker& worker = *blame.worker;
  state_.book.note_failure(worker.agent->id, worker.pool, blame.avoid);
  if (!blame.avoid) return;
  state_.events.add("agent.avoided", worker.pool,
                    fmt::format("workers keep failing on {}; avoided for {}", worker.agent->hostname,
                                format_duration(state_.settings.avoid_for)));
}

void Applier::apply(const step::Kill& kill) {
  if (state_.reconciler.kill(kill.task) && kill.returned != nullptr)
    state_.events.add("worker.returned", kill.returned->pool, "its task still runs, and is killed", "",
                      kill.returned->id);
}

void Applier::apply(const step::Log& log) {
  if (log.type.starts_with("application.")) ++state_.counters.application_events[log.type];
  state_.events.add(log.type, log.pool, log.message, log.actor, log.worker);
}

void Applier::apply(const step::AddOrphan& add) {
  state_.orphans.emplace(add.orphan.id, add.orphan);
  state_.reader.ask_size(add.orphan.id);
  state_.events.add("orphan.found", "", "a task that the database does not know; adopt or kill it", "",
                    add.orphan.id);
}

}  // namespace offergate
