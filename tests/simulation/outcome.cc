#include "outcome.h"

#include <algorithm>

#include "fairness.h"
#include "sharing.h"

namespace offergate::simulation {
namespace {

// Shorter than the gateway's long filters, so that a missing REVIVE shows.
constexpr Duration kLongestStall = 100s;

int pending_of(const PoolView& pool) { return pool.workers[static_cast<size_t>(WorkerState::kPending)]; }

}  // namespace

bool Outcome::has_room(const PoolView& pool) const {
  const PoolSpec& spec = *pool.record.spec;
  int64_t places = 0;
  for (const ModelMaster::Agent& agent : master_.agents()) {
    const AgentInfo& info = *agent.info;
    if (agent.presence != ModelMaster::Presence::kUp || store_.is_closed(info.hostname) ||
        contains(pool.work.value().avoided, info.id) || !claimants_of(store_, info.id).empty() ||
        !contains({"", spec.application}, keeper_of(store_, info.id, world_.now, world_.subscribed_at)))
      continue;
    if (agent.total.gpus > 0 && may_be_kept_for_guarantees(settings_, pool.record)) continue;
    int64_t here = agent.unused.open_to(spec.role).places_for(pool.blueprint->sizing.request);
    for (const std::vector<std::string>& constraint : spec.placement.constraints) {
      const auto is_here = [&](const auto& peer) { return peer->hostname == info.hostname; };
      const bool allowed = constraint[1] == "UNIQUE" ? std::none_of(pool.work.value().peers.begin(),
                                                                    pool.work.value().peers.end(), is_here)
                                                     : info.attribute_text(constraint[0]) == constraint[2];
      if (constraint[1] == "UNIQUE") here = std::min<int64_t>(here, 1);
      if (!allowed) here = 0;
    }
    places += here;
  }
  places = std::min({places, master_.quota_left(spec.role) / to_milli(*spec.cpus),
                     team_allows(store_, settings_, pool.record)});
  return places >= (spec.placement.gang ? pending_of(pool) : 1);
}

// Then agents may be kept from it for a time, though not for ever.
bool Outcome::is_behind_starving_work(const std::string& pool) const {
  const std::vector<Waiting> all = waiting_pools(store_, world_.now);
  const auto own =
      std::find_if(all.begin(), all.end(), [&](const Waiting& waiting) { return waiting.spec().id == pool; });
  if (may_wait_for_larger(store_, settings_, *own->pool, world_.now)) return true;
  return std::any_of(all.begin(), all.end(), [&](const Waiting& other) {
    const auto could_hold = [&](const ModelMaster::Agent& agent) {
      return passes_filters(other.spec(), *agent.info) &&
             agent.total.open_to(other.spec().role).places_for(other.spec()) > 0;
    };
    return (other.outranks(*own) || !is_same_team(settings_, other.pool->owner, own->pool->owner)) &&
           world_.now - other.oldest->created_at >= settings_.starvation_after &&
           std::any_of(master_.agents().begin(), master_.agents().end(), could_hold);
  });
}

std::string Outcome::unsettled_pool(const PoolView& pool) {
  const PoolRecord& record = pool.record;
  const std::string& id = record.spec->id;
  const int pending = pending_of(pool);
  const bool backs_off = record.backoff_until > world_.now;
  if (pending > 0 && !backs_off && has_room(pool)) {
    auto& [since, pending_then] = stalled_[record.serial];
    if (std::exchange(pending_then, pending) != pending || is_behind_starving_work(id)) since = world_.now;
    require(!calls_arrive_ || record.spec->placement.gang || world_.now - since < kLongestStall,
            "pool {} has long had room, and still waits", id);
    return "pool " + id + " has room, and waits";
  }
  stalled_.erase(record.serial);
  if (backs_off) return "pool " + id + " backs off";
  // A drain has no end, so a worker runs on for as long as its replacement has no room.
  if (pool.moving > (store_.drains.empty() ? 0 : pending)) return "pool " + id + " still moves workers";
  if (pending > pool.moving && record.spec->pending_timeout) return "pool " + id + " does not time out";
  if (record.spec->lease) return "the lease of pool " + id + " does not run out";
  const bool may_stay_outdated =
      record.spec->owner_managed || record.rollout_halted || pending > 0 || !pool.lack_of_room.empty();
  return pool.outdated > 0 && !may_stay_outdated ? "pool " + id + " does not finish its rollout" : "";
}

// Workers that run and tasks that run are the same set.
std::string Outcome::unsettled_task() const {
  for (const auto& [id, task] : master_.tasks()) {
    const auto worker = store_.workers.find(id);
    if (worker == store_.workers.end() || worker->second.state != WorkerState::kRunning)
      return "task " + id + " lives on without a running worker";
    if (task.state != TaskState::kRunning || !task.unacknowledged.empty())
      return "task " + id + " is not at rest";
  }
  for (const auto& [id, worker] : store_.workers) {
    if (worker.state != WorkerState::kPending && !is_final(worker.state) && !master_.tasks().contains(id))
      return fmt::format("worker {} is {} without a task", id, name_of(worker.state));
  }
  return "";
}

std::string Outcome::unsettled(const Core& core) {
  if (core.link().state != LinkState::kSubscribed) return "not subscribed";
  std::string first = unsettled_task();
  std::vector<std::string> busy_roles;
  for (const PoolView& pool : core.pools({}).items) {
    if (std::string problem = unsettled_pool(pool); first.empty()) first = std::move(problem);
    if (pending_of(pool) > 0) busy_roles.push_back(pool.record.spec->role);
  }
  for (const ModelMaster::Agent& agent : master_.agents()) {
    if (agent.returns_at > world_.now) return "an agent is still away";
  }
  if (!first.empty() || settings_.idle_hold > 0s) return first;
  if (master_.has_offers_out()) return "an offer stays held";
  for (const std::string& role : kRoles) {
    if (calls_arrive_ && !contains(busy_roles, role) && !master_.is_suppressed(role))
      return "role " + role + " has no work, and is not suppressed";
  }
  return "";
}

}  // namespace offergate::simulation
