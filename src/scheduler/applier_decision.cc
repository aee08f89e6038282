#include <fmt/core.h>

#include <algorithm>

#include "applier.h"
#include "claims.h"
#include "gang_ranks.h"
#include "guarantees.h"
#include "launch_target.h"

namespace offergate {
namespace {

struct DeclineTerms {
  const char* name;
  Duration useless_for;
};

// Mesos offers an agent again as soon as more is free there, and we revive when our own needs change.
DeclineTerms terms_of(DeclineCause cause) {
  switch (cause) {
    case DeclineCause::kNoWork: return {"no_work", 5min};
    case DeclineCause::kTooSmall: return {"too_small", 2min};
    case DeclineCause::kRuledOut: return {"ruled_out", 5min};
    case DeclineCause::kGuaranteed: return {"guaranteed", 15s};
    case DeclineCause::kCordoned: return {"cordoned", 5min};
    case DeclineCause::kMaintenance: return {"maintenance", 1min};
    // Long enough for another framework, or another agent, to get its turn.
    case DeclineCause::kHeldTooLong: return {"held_too_long", 1s};
    case DeclineCause::kQuota: return {"quota", 2s};
    case DeclineCause::kWantedBack: return {"quota", 0s};
    case DeclineCause::kContested: return {"contested", 0s};
    case DeclineCause::kShuttingDown: break;
  }
  return {"shutting_down", 0s};
}

void record_launch(Worker& worker, const Pool& pool, const AgentRow& row, const Cut& cut, Time now) {
  const Sizing& sizing = pool.compiled->sizing;
  worker.state = WorkerState::kLaunching;
  worker.revision = pool.revision;
  worker.agent = row.agent;
  worker.health = pool.spec->health_check || pool.spec->flink ? Health::kAwaited : Health::kUnchecked;
  worker.launched_at = now;
  worker.preemptible = pool.spec->preemptible;
  worker.set_size(sizing.request.scalars);
  for (size_t port = 0; port < cut.ports.size(); ++port)
    worker.ports.emplace_back(sizing.port_names[port], cut.ports[port]);
}

}  // namespace

void Applier::apply(const Decision& decision, const Snapshot& snapshot) {
  for (const Decision::Resting& resting : decision.rests) {
    const Pool& pool = *state_.records.find_pool(snapshot.queue[resting.work].pool());
    if (!terms_of(resting.purpose).is_exclusive()) state_.reservations.release(resting.purpose, pool.id());
    set_rest(pool, resting.purpose, resting.rest);
  }
  for (const Reservation& reservation : decision.reservations) {
    const ReservationTerms& terms = terms_of(reservation.purpose);
    if (!state_.reservations.set(reservation) || terms.event.empty()) continue;
    for (const std::string& agent_id : reservation.agents) {
      state_.events.add(std::string(terms.event), reservation.pool,
                        fmt::format("{} {}", state_.book.find(agent_id)->agent->hostname, terms.news));
    }
  }
  for (const auto& [id, spacer] : state_.spacers.all()) {
    if (decision.ends_spacers && spacer.role == snapshot.agents.role)
      state_.reconciler.kill({id, spacer.agent_id});
  }
  Launches launches = launch(decision, snapshot);
  for (const Decision::Spacer& spacer : decision.spacers)
    launches[spacer.node].push_back(launch(spacer, snapshot));
  answer(decision, snapshot.agents, std::move(launches));
}

void Applier::set_rest(const Pool& pool, Purpose purpose, const Rest& rest) {
  state_.queue.waiter(pool).rests[purpose] = rest;
  if (terms_of(purpose).one_at_a_time) state_.queue.wake(pool, state_.now);
}

Applier::Launches Applier::launch(const Decision& decision, const Snapshot& snapshot) {
  std::vector<Cut> cuts = cut_placements(snapshot.agents, snapshot.queue, decision.placements);
  Launches launches;
  for (size_t first = 0, end = 0; first < cuts.size(); first = end) {
    const size_t work = decision.placements[first].demand;
    const Pool& pool = *state_.records.find_pool(snapshot.queue[work].pool());
    const bool is_gang = pool.compiled->rules.gang;
    const bool has_cluster_key = gets_cluster_key(state_, pool);
    // The oldest workers get the first places. A gang's commands name all its workers, so they come after.
    std::vector<const Worker*> workers;
    for (; end < cuts.size() && decision.placements[end].demand == work; ++end) {
      const Worker& worker = *workers.emplace_back(&pool.oldest_pending());
      // It has none if it began to wait before its pool was a gang.
      const int rank = !is_gang ? -1 : worker.rank >= 0 ? worker.rank : free_ranks(pool, 1).front();
      state_.records.change(worker, [&](Worker& edited) {
        record_launch(edited, pool, *snapshot.agents.rows[decision.placements[end].node], cuts[end],
                      state_.now);
        edited.rank = rank;
        edited.has_cluster_key = has_cluster_key;
        edited.grace = state_.settings.grace_of(*pool.spec);
      });
    }
    if (!pool.claim.places.empty()) apply({redeem_claim(state_, pool, workers)});
    if (const Application* application = state_.applications.find(pool.spec->application))
      keep_room(*application);
    const LaunchTarget common = common_target(state_, pool);
    for (size_t i = first; i < end; ++i) {
      const Worker& worker = *workers[i - first];
      launches[decision.placements[i].node].push_back({pool.spec,
                                                       {pool.compiled, &pool.compiled->sizing},
                                                       target_of(state_, worker, common),
                                                       std::move(cuts[i].pieces),
                                                       worker.grace});
    }
  }
  state_.counters.launches += cuts.size();
  return launches;
}

TaskLaunch Applier::launch(const Decision::Spacer& spacer, const Snapshot& snapshot) {
  auto spec = std::make_shared<PoolSpec>();
  spec->id = "offergate-spacer";
  spec->role = snapshot.agents.role;
  spec->user = snapshot.queue[spacer.work].compiled->spec->user;
  spec->argv = {"/bin/sleep", std::to_string(Spacers::kLifetime / 1s)};
  spec->kill_grace = 0s;
  const std::string id = std::string(Spacers::kPrefix) + state_.records.random_suffix();
  state_.spacers.add(id, {snapshot.agents.nodes[spacer.node].agent->id, spec->role, spacer.size, state_.now});
  const Request request{spacer.size};
  const Request* const requests = &request;
  return {spec,
          std::make_shared<const Sizing>(),
          {id, snapshot.agents.rows[spacer.node]->agent},
          snapshot.agents.stocks[spacer.node]->cut({&requests, 1}).front().pieces};
}

void Applier::answer(const Decision& decision, const NodeList& agents, Launches launches) {
  std::map<Duration, call::Decline> declines;
  for (const Decision::Decline& decline : decision.declines) {
    const std::string& agent_id = agents.nodes[decline.node].agent->id;
    std::vector<std::string> ids = decline.only;
    if (ids.empty()) {
      for (const auto& [id, resources] : state_.book.find(agent_id)->holding(agents.role)->offers)
        ids.push_back(id);
    }
    const DeclineTerms terms = terms_of(decline.cause);
    const Duration filter =
        state_.flow.choose_filter(agents.role, terms.useless_for, state_.book.rows().size());
    if (auto tasks = launches.extract(decline.node)) {
      Resources used;
      bool is_urgent = false;
      for (const TaskLaunch& task : tasks.mapped()) {
        const Pool* pool = state_.records.find_pool(task.spec->id);
        is_urgent |= pool != nullptr && rests_on_guarantee(state_, *pool);
        if (!state_.spacers.all().contains(task.id()))
          used.insert(used.end(), task.resources.begin(), task.resources.end());
      }
      state_.book.release(agent_id, ids, "accepted", used);
      state_.book.charge_quota(agents.role, used);
      state_.calls.emplace_back(
          call::Accept{agent_id, std::move(ids), std::move(tasks.mapped()), filter, is_urgent});
      continue;
    }
    state_.book.release(agent_id, ids, terms.name);
    state_.counters.declines[terms.name] += ids.size();
    std::vector<std::string>& all =
        declines.try_emplace(filter, call::Decline{.refuse = filter}).first->second.offer_ids;
    std::move(ids.begin(), ids.end(), std::back_inserter(all));
  }
  for (auto& [filter, decline] : declines) state_.calls.emplace_back(std::move(decline));
}

std::vector<Reservation> Applier::end_stale_reservations(bool checks_agents) {
  std::vector<Reservation> lapsed = state_.reservations.take_lapsed();
  for (const Reservation& reservation : lapsed) {
    if (terms_of(reservation.purpose).is_exclusive()) continue;
    const Pool& pool = *state_.records.find_pool(reservation.pool);
    set_rest(pool, reservation.purpose,
             rest_after(reservation, state_.queue.waiter(pool).rests[reservation.purpose]));
  }
  if (!checks_agents) return lapsed;
  const auto is_closed = [&](const std::string& agent_id) {
    const BookRow* row = state_.book.find(agent_id);
    return row == nullptr || !row->confirmed || row->block != Block::kNone;
  };
  std::vector<Reservations::key_type> useless;
  for (const auto& [key, reservation] : state_.reservations.all()) {
    // One that holds offers gets new agents in every round.
    if (terms_of(key.first).hold == nullptr &&
        std::any_of(reservation.agents.begin(), reservation.agents.end(), is_closed))
      useless.push_back(key);
  }
  for (const auto& [purpose, pool] : useless) state_.reservations.release(purpose, pool);
  return lapsed;
}

void Applier::end_needless_spacers() {
  const Reservations& reservations = state_.reservations.all();
  for (const auto& [id, spacer] : std::map(state_.spacers.all())) {
    const bool is_needed =
        std::any_of(reservations.begin(), reservations.end(), [&, &role = spacer.role](const auto& entry) {
          return entry.first.first == Purpose::kGang && entry.second.role == role;
        });
    if (!is_needed) state_.reconciler.kill({id, spacer.agent_id});
    if (state_.now - spacer.launched_at > 2 * Spacers::kLifetime) state_.spacers.remove(id, state_.now);
  }
}

}  // namespace offergate
