#include "sharing.h"

#include <algorithm>

#include "fairness.h"

namespace offergate::simulation {
namespace {

// By then every agent is back, and every claim from before has ended.
constexpr Duration kTimeToHeal = 10min;
// Five pools and an application settle in far fewer.
constexpr int kMostClaimsAtPeace = 25;

bool holds_room(const WorkerRecord& worker) { return worker.agent && !is_final(worker.state); }
Milli gpus_of(const PoolRecord& pool) { return pool.spec->gpus.value_or(0) * kUnit; }

// Firm GPUs, and all GPUs.
std::pair<Milli, Milli> launched_by(const MemoryStore& store, const std::string& owner,
                                    Time before = Time::max()) {
  std::pair<Milli, Milli> gpus;
  for (const auto& [id, worker] : store.workers) {
    if (worker.owner != owner || !holds_room(worker) || worker.launched_at >= before ||
        (worker.moving && is_active(worker.state)))
      continue;
    gpus.first += worker.preemptible ? 0 : worker.gpus;
    gpus.second += worker.gpus;
  }
  return gpus;
}

// They lie on closed agents, where nobody else could use them, so they make no borrower.
Milli moving_gpus(const MemoryStore& store, const std::string& owner) {
  Milli gpus = 0;
  for (const auto& [id, worker] : store.workers)
    gpus += worker.owner == owner && worker.moving && is_active(worker.state) ? worker.gpus : 0;
  return gpus;
}

// Then the gateway cannot know that a victim's room is reserved for another role.
bool hides_reservations(const ModelMaster& master) {
  return master.hides_capacity() &&
         std::any_of(master.agents().begin(), master.agents().end(),
                     [](const ModelMaster::Agent& agent) { return agent.total.reserved_cpus > 0; });
}

}  // namespace

int64_t team_allows(const MemoryStore& store, const SchedulerSettings& settings, const PoolRecord& pool) {
  const Team* team = find_team(settings.teams, pool.owner);
  if ((team == nullptr && pool.owner != kCappedOwner) || gpus_of(pool) == 0) return INT32_MAX;
  auto [firm, all] = launched_by(store, pool.owner);
  for (const auto& [id, other] : store.pools) {
    const Milli claimed =
        other.owner == pool.owner && id != pool.spec->id ? other.claim.workers() * gpus_of(other) : 0;
    firm += other.spec->preemptible ? 0 : claimed;
    all += claimed;
  }
  if (team == nullptr)
    return std::max<Milli>(0, settings.gpu_caps.at(kCappedOwner) * kUnit - all) / gpus_of(pool);
  Milli left = team->max_gpus.value_or(1000) * kUnit - all;
  if (!pool.spec->preemptible) left = std::min(left, team->guaranteed_gpus * kUnit - firm);
  return std::max<Milli>(0, left) / gpus_of(pool);
}

std::vector<const PoolRecord*> claimants_of(const MemoryStore& store, const std::string& agent_id) {
  std::vector<const PoolRecord*> pools;
  for (const auto& [id, pool] : store.pools) {
    for (const Claim::Place& place : pool.claim.places) {
      if (place.agent_id == agent_id) pools.insert(pools.end(), static_cast<size_t>(place.workers), &pool);
    }
  }
  return pools;
}

bool has_stopping_victims(const MemoryStore& store, const std::string& pool) {
  return std::any_of(store.workers.begin(), store.workers.end(), [&](const auto& entry) {
    const WorkerRecord& worker = entry.second;
    return worker.state == WorkerState::kStopping && worker.reason == EndReason::kPreempted &&
           worker.pool == pool;
  });
}

bool Sharing::stays(const WorkerRecord& worker) const {
  if (!worker.agent || !is_active(worker.state)) return false;
  const auto application = store_.applications.find(store_.pools.at(worker.pool).spec->application);
  return application == store_.applications.end() || !application->second.is_being_preempted();
}

Milli Sharing::borrowed_by(const std::string& owner) const {
  const Team* team = find_team(settings_.teams, owner);
  Milli gpus = team == nullptr ? 0 : -team->guaranteed_gpus * kUnit;
  for (const auto& [id, worker] : store_.workers)
    gpus += worker.owner == owner && stays(worker) ? worker.gpus : 0;
  return gpus;
}

void Sharing::note_changes(const Changes& changes) {
  if (world_.faulty) last_fault_ = world_.now;
  victims_.clear();
  claimants_.clear();
  for (const EventRecord& event : changes.events) {
    if (event.type == "pool.claimed") claimants_.push_back(event.pool);
    require(event.type != "pool.claim_failed" || world_.now - last_fault_ < kTimeToHeal ||
                hides_reservations(master_),
            "workers were stopped for {} in vain, though nothing was amiss: {}", event.pool, event.message);
  }
  for (const WorkerRecord& worker : changes.workers) {
    const auto before = store_.workers.find(worker.id);
    if (worker.reason == EndReason::kPreempted && before != store_.workers.end() &&
        is_active(before->second.state))
      victims_.push_back(worker.id);
  }
  if (!world_.faulty) claims_at_peace_ += static_cast<int>(claimants_.size());
  require(claims_at_peace_ <= kMostClaimsAtPeace, "work is pre-empted in a loop");
}

void Sharing::check_victim(const WorkerRecord& victim) const {
  world_.note("worker pre-empted", victim.id);
  const auto pool = store_.pools.find(victim.pool);
  // An application's workers stop some time after the claim, when it may have changed or gone.
  if (pool == store_.pools.end() || !pool->second.spec->application.empty())
    return require(victim.preemptible, "{} was pre-empted, and is firm", victim.id);
  const PoolSpec& spec = *pool->second.spec;
  require(spec.preemptible, "{} was pre-empted, and is firm", victim.id);
  require(!claimants_.empty(), "{} was pre-empted without a claim", victim.id);
  bool is_for_own_team = false;
  bool may_be_for_guarantee = false;
  bool may_be_for_slices = false;  // Then what the victim's team takes beyond its slices counts as borrowed.
  for (const std::string& id : claimants_) {
    const PoolRecord& claimant = store_.pools.at(id);
    const Team* team = find_team(settings_.teams, claimant.owner);
    const auto [firm, all] = launched_by(store_, claimant.owner, world_.now);
    may_be_for_slices |= !claimant.spec->preemptible && settings_.placement.guaranteed_share > 0;
    is_for_own_team |= claimant.owner == victim.owner;
    may_be_for_guarantee |= team != nullptr && team->guaranteed_gpus > 0 &&
                            (claimant.spec->preemptible ? all : firm) <= team->guaranteed_gpus * kUnit;
  }
  if (is_for_own_team) return world_.note("pre-emption within a team");
  require(may_be_for_guarantee, "{} was pre-empted for work beyond its guarantee", victim.id);
  const auto goes_whole = [&](const std::string& id) {
    const WorkerRecord& other = store_.workers.at(id);
    return other.owner == victim.owner &&
           (other.gpus > kUnit ||
            (store_.pools.contains(other.pool) && store_.pools.at(other.pool).spec->placement.gang));
  };
  const bool application_leaves =
      std::any_of(store_.applications.begin(), store_.applications.end(), [&](const auto& entry) {
        return entry.second.owner == victim.owner && !entry.second.interruption.preempted.empty();
      });
  require(victim.gpus == 0 || borrowed_by(victim.owner) >= 0 || application_leaves || may_be_for_slices ||
              std::any_of(victims_.begin(), victims_.end(), goes_whole),
          "the pre-emption of {} takes its team below its guarantee", victim.id);
  if (!spec.placement.gang) return;
  world_.note("worker of a gang pre-empted");
  for (const auto& [id, worker] : store_.workers)
    require(worker.pool != victim.pool || !stays(worker), "{} was pre-empted without {} of its gang",
            victim.id, id);
}

// By the agents' sizes and our own workers alone, since another framework may come at any time.
void Sharing::check_claim(const PoolRecord& pool) const {
  for (const Claim::Place& place : pool.claim.places) {
    const auto agent =
        std::find_if(master_.agents().begin(), master_.agents().end(),
                     [&](const ModelMaster::Agent& known) { return known.info->id == place.agent_id; });
    Stock left = agent->total;
    bool has_unheard_end = false;
    bool has_stranger = false;  // It may have been adopted before its size was known.
    left.cpus += std::exchange(left.reserved_cpus, 0);
    for (const auto& [id, worker] : store_.workers) {
      const auto task = master_.tasks().find(id);
      const bool runs = task != master_.tasks().end() && !is_terminal(task->second.state);
      has_unheard_end |= !runs && holds_room(worker) && worker.agent->id == place.agent_id;
      has_stranger |= id.starts_with("stranger-") && holds_room(worker) && worker.agent->id == place.agent_id;
      if (runs && stays(worker) && worker.agent->id == place.agent_id)
        left.remove({worker.cpus, 0, worker.mem, worker.gpus});
    }
    // Without the agent's size, an offer of that worker's room cannot be told from other room.
    if ((has_unheard_end && master_.hides_capacity()) || has_stranger) continue;
    require(passes_filters(*pool.spec, *agent->info) && left.places_for(*pool.spec) >= place.workers,
            "pool {} has claimed room on {} that would not hold it", pool.spec->id, place.agent_id);
  }
  // A stronger claim may since have taken its running workers, which then wait too.
  if (!pool.spec->placement.gang || pool.claim.places.empty() || has_stopping_victims(store_, pool.spec->id))
    return;
  const auto pending = std::count_if(store_.workers.begin(), store_.workers.end(), [&](const auto& entry) {
    return entry.second.pool == pool.spec->id && entry.second.state == WorkerState::kPending;
  });
  require(pool.claim.workers() >= pending, "gang {} has claimed room for a part of it", pool.spec->id);
}

void Sharing::check_launch(const WorkerRecord& worker) const {
  const Team* team = find_team(settings_.teams, worker.owner);
  if (team == nullptr || worker.gpus == 0) return;
  const auto [firm, all] = launched_by(store_, worker.owner);
  require(worker.preemptible || firm <= team->guaranteed_gpus * kUnit, "{} takes its team past its guarantee",
          worker.id);
  require(all <= team->max_gpus.value_or(1000) * kUnit, "{} takes its team past max_gpus", worker.id);
}

void Sharing::check_output(const Output& output) {
  for (const std::string& id : victims_) check_victim(store_.workers.at(id));
  for (const std::string& id : claimants_) {
    if (!contains(claimed_before_, id)) check_claim(store_.pools.at(id));
  }
  for (const Call& call : output.calls) {
    const auto* accept = std::get_if<call::Accept>(&call);
    for (size_t i = 0; accept != nullptr && i < accept->tasks.size(); ++i) {
      if (!is_spacer(accept->tasks[i].id())) check_launch(store_.workers.at(accept->tasks[i].id()));
    }
  }
  claimed_before_.clear();
  for (const auto& [id, pool] : store_.pools) {
    if (!pool.claim.places.empty()) claimed_before_.push_back(id);
  }
}

std::string Sharing::unsettled() const {
  if (!claimed_before_.empty()) return "pool " + claimed_before_.front() + " still has a claim";
  for (const Waiting& waiting : waiting_pools(store_, world_.now)) {
    const PoolSpec& spec = waiting.spec();
    if (spec.preemptible || spec.placement.gang || !spec.placement.constraints.empty() ||
        !spec.application.empty() || spec.gpus == 0 || !settings_.teams.contains(waiting.pool->owner) ||
        team_allows(store_, settings_, *waiting.pool) == 0 ||
        may_be_kept_for_guarantees(settings_, *waiting.pool) ||
        waiting.pool->failed_claims >= settings_.preemption_tries ||
        master_.quota_left(spec.role) < to_milli(*spec.cpus))
      continue;
    for (const auto& [id, task] : master_.tasks()) {
      const auto worker = store_.workers.find(id);
      if (worker == store_.workers.end() || !stays(worker->second) || !worker->second.preemptible ||
          store_.is_closed(task.agent->info->hostname) || task.agent->total.reserved_cpus > 0)
        continue;
      const PoolSpec& tenant = *store_.pools.at(worker->second.pool).spec;
      if (tenant.placement.gang || !tenant.application.empty() ||
          worker->second.gpus > borrowed_by(worker->second.owner) - moving_gpus(store_, worker->second.owner))
        continue;
      Stock room = task.agent->unused;
      room.add(task.stock);
      if (room.places_for(spec) > 0)
        return fmt::format("pool {} waits within its guarantee, and {} borrows its room", spec.id, id);
    }
  }
  return "";
}

void Sharing::check_usage() const {
  int64_t stored = 0;
  for (const Stint& stint : store_.stints) stored += (stint.ended - stint.began).count();
  int64_t held = 0;
  for (const auto& [id, worker] : store_.workers) {
    if (worker.agent)
      held +=
          ((is_final(worker.state) ? worker.changed_at : std::max(worker.launched_at, worker.owned_since)) -
           worker.launched_at)
              .count();
  }
  require(stored == held, "usage has {} ms, and the workers ran for {} ms", stored, held);
}

}  // namespace offergate::simulation
