#include "application_room.h"

#include "application_facts.h"

namespace offergate {
namespace {

void add_worker_to(Room::Size& size, const Worker& worker, int times) {
  size.cpus += times * worker.cpus;
  size.mem += times * worker.mem;
  size.disk += times * worker.disk;
  size.gpus += times * worker.gpus;
  size.ports += times * static_cast<int>(worker.ports.size());
}

void add_placed_workers(const State& state, const Application& application, int times,
                        std::map<std::string, Room::Size>& by_agent) {
  for (const Pool* pool : {&jobmanagers_of(state, application), &taskmanagers_of(state, application)}) {
    for (const auto& [serial, worker] : pool->placed)
      add_worker_to(by_agent[worker->agent->id], *worker, times);
  }
}

// A little longer than a trial, so that the room is still there for a rollback. Each new version begins a
// trial, so the operator's bound runs from the end of the last run.
Time room_kept_until(const State& state, const Application& application) {
  const Room& room = application.room;
  return std::min(state.uptime.deadline(room.kept_since, application.wanted().upgrade_timeout + 10s),
                  state.uptime.deadline(room.left_at == Time() ? room.kept_since : room.left_at,
                                        state.settings.upgrade_hold));
}

// Whether the team is beyond its guarantee, with the GPUs that are kept for its applications.
bool is_borrowed(const State& state, const Application& application, const Reservation& own) {
  const Team* team = find_team(state.records.teams(), application.owner);
  if (team == nullptr) return own.rank.preemptible;
  const Use launched = state.records.account_of(application.owner).launched;
  Milli gpus = 0;
  for (const Request& amounts : own.amounts) gpus += amounts.scalars.gpus;
  if (gpus == 0) return own.rank.preemptible && launched.gpus >= team->guaranteed_gpus * kUnit;
  const Reservations& all = state.reservations.all();
  for (auto other = all.lower_bound({Purpose::kUpgrade, ""});
       other != all.end() && other->first.first == Purpose::kUpgrade; ++other) {
    const Reservation& kept = other->second;
    if (kept.pool == own.pool || kept.rank.team != own.rank.team ||
        (kept.rank.preemptible && !own.rank.preemptible))
      continue;
    for (const Request& amounts : kept.amounts) gpus += amounts.scalars.gpus;
  }
  // Its own workers that are still stopping hold the room that is kept.
  for (const Pool* pool : {&jobmanagers_of(state, application), &taskmanagers_of(state, application)}) {
    for (const auto& [id, worker] : pool->live)
      gpus -= worker->state == WorkerState::kStopping ? worker->gpus : 0;
  }
  return (own.rank.preemptible ? launched.gpus : launched.firm_gpus) + gpus > team->guaranteed_gpus * kUnit;
}

}  // namespace

void note_room_of_run(const State& state, Application& application) {
  std::map<std::string, Room::Size> by_agent;
  add_placed_workers(state, application, 1, by_agent);
  const Worker* jobmanager = state.records.find_worker(application.run.jobmanager);
  if (jobmanager != nullptr && jobmanager->agent && !is_active(jobmanager->state))
    add_worker_to(by_agent[jobmanager->agent->id], *jobmanager, 1);
  Room& room = application.room;
  room.keep_nothing();
  for (const auto& [agent_id, size] : by_agent) {
    room.kept_agents.push_back(agent_id);
    room.kept_sizes.push_back(size);
  }
  room.taskmanagers = taskmanagers_of(state, application).active();
  room.kept_since = room.left_at = state.now;
}

std::optional<Reservation> kept_room_of(const State& state, const Application& application) {
  const Room& room = application.room;
  if (room.kept_agents.empty()) return std::nullopt;
  const Time until = room_kept_until(state, application);
  if (until <= state.now) return std::nullopt;
  const Pool& pool = taskmanagers_of(state, application);
  Reservation reservation{application.id(),
                          Purpose::kUpgrade,
                          application.wanted().taskmanager.role,
                          pool.compiled->rank(0, pool.team),
                          room.kept_agents,
                          room.kept_since,
                          until};
  std::map<std::string, Room::Size> left;
  for (size_t i = 0; i < room.kept_sizes.size(); ++i) left[room.kept_agents.at(i)] = room.kept_sizes[i];
  add_placed_workers(state, application, -1, left);
  const auto at_least_none = [](Milli amount) { return std::max<Milli>(0, amount); };
  for (const std::string& agent_id : room.kept_agents) {
    const Room::Size& size = left[agent_id];
    reservation.amounts.push_back({{at_least_none(size.cpus), at_least_none(size.mem),
                                    at_least_none(size.disk), at_least_none(size.gpus)},
                                   std::vector(static_cast<size_t>(at_least_none(size.ports)), 0)});
  }
  reservation.holder = application.id();
  reservation.yields_to_guarantee = is_borrowed(state, application, reservation);
  return reservation;
}

}  // namespace offergate
