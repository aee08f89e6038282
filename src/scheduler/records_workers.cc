#include <fmt/core.h>

#include "records.h"

// The workers and the indexes over them.
namespace offergate {
namespace {

constexpr size_t kEndedKept = 10'000;
constexpr Duration kEndedKeptFor = 24h;
constexpr size_t kGuardedKept = 100'000;
// As long as Mesos itself waits for an unreachable agent.
constexpr Duration kGuardedKeptFor = 14 * 24h;
constexpr size_t kMostForgottenAtOnce = 1000;

void update(WorkerSet& set, const Worker& worker, int sign) {
  if (sign > 0) {
    set.emplace_hint(set.end(), worker.serial, &worker);
  } else {
    set.erase(worker.serial);
  }
}

bool counts_for_pool(const Worker& worker) { return is_active(worker.state) && !worker.moving; }

}  // namespace

const Worker* Records::find_worker(const std::string& id) const {
  const auto found = workers_.find(id);
  return found == workers_.end() ? nullptr : &found->second;
}

const WorkerSet& Records::on_agent(const std::string& agent_id) const {
  static const WorkerSet none;
  const auto found = by_agent_.find(agent_id);
  return found == by_agent_.end() ? none : found->second.workers;
}

const AgentUse* Records::use_on(const std::string& agent_id) const {
  const auto found = by_agent_.find(agent_id);
  return found == by_agent_.end() ? nullptr : &found->second;
}

WorkerSet Records::on_agents(const std::function<bool(const AgentInfo&)>& is_wanted) const {
  WorkerSet found;
  for (const auto& [id, use] : by_agent_) {
    const WorkerSet& workers = use.workers;
    if (!workers.empty() && is_wanted(*workers.begin()->second->agent))
      found.insert(workers.begin(), workers.end());
  }
  return found;
}

std::string Records::random_suffix() { return fmt::format("{:012x}", random_() >> 16U); }

const Worker& Records::add_worker(const Pool* pool, const std::string& id, Worker draft) {
  draft.id = id;
  if (pool != nullptr) std::tie(draft.pool, draft.owner) = std::tie(pool->id(), pool->owner);
  while (draft.id.empty() || (id.empty() && workers_.contains(draft.id)))
    draft.id = fmt::format("{:.100}-{}", draft.pool, random_suffix());
  draft.serial = ++last_serial_;
  draft.created_at = now_;
  draft.named_by_client = !id.empty();
  if (draft.is_ready()) draft.ready_at = now_;
  Worker& worker = workers_[draft.id];
  worker = std::move(draft);
  enrol(worker, const_cast<Pool*>(pool));
  update(unstored_workers_, worker, +1);
  note_state(worker);
  return worker;
}

// For a worker that is new to the indexes, or that has just ended.
void Records::enrol(const Worker& worker, Pool* pool) {
  index(worker, pool, +1);
  if (is_final(worker.state))
    (worker.named_by_client || worker.may_return ? ended_but_guarded_ : ended_).add(worker.owner, &worker);
  if (pool == nullptr) return;
  if (is_final(worker.state)) pool->live.erase(worker.id);
  (is_final(worker.state) ? pool->ended : pool->live).emplace(workers_.find(worker.id)->first, &worker);
  note_change(*pool);
}

void Records::index_on_agent(const Worker& worker, int sign) {
  gpus_in_use_ += sign * worker.gpus;
  if (worker.preemptible && is_active(worker.state)) preemptible_workers_ += sign;
  Account& account = accounts_[worker.owner];
  account.used += sign * worker.gpus;
  if (!worker.moving || !is_active(worker.state)) account.launched.add(use_of(worker), sign);
  if (const auto heavy = heavy_launches_.find(worker.serial); heavy != heavy_launches_.end())
    account.launch_weight += sign * heavy->second;
  AgentUse& use = by_agent_[worker.agent->id];
  update(use.workers, worker, sign);
  GuaranteeLedger::Room& held = worker.preemptible ? use.borrowed : use.firm;
  const GuaranteeLedger::Room size = GuaranteeLedger::room_of(worker.size(), std::ssize(worker.ports));
  for (size_t i = 0; i < held.size(); ++i) held.at(i) += sign * size.at(i);
  use.version = ++use_changes_;
}

void Records::index(const Worker& worker, Pool* pool, int sign) {
  const auto state = static_cast<size_t>(worker.state);
  counts_[state] += sign;
  if (is_final(worker.state)) return;
  update(by_state_[state], worker, sign);
  if (worker.agent) index_on_agent(worker, sign);
  if (pool == nullptr) return;
  pool->states[state] += sign;
  if (worker.state == WorkerState::kPending) {
    update(pool->pending, worker, sign);
  } else if (is_active(worker.state)) {
    update(pool->placed, worker, sign);
    if (worker.state == WorkerState::kRunning && !worker.is_ready()) update(pool->unready, worker, sign);
    if (worker.moving) pool->moving += sign;
    if (worker.revision != pool->revision) pool->outdated += sign;
  } else if (worker.reason == EndReason::kPreempted) {
    update(pool->preempted, worker, sign);
  }
}

Records::Before Records::unindex(const Worker& worker) {
  const Before before{worker.state, worker.is_ready(), counts_for_pool(worker),
                      const_cast<Pool*>(pool_of(worker)), worker.agent && is_held_back(worker.owner)};
  index(worker, before.pool, -1);
  return before;
}

void Records::reindex(Worker& worker, const Before& before) {
  if (worker.is_ready() && !before.ready) worker.ready_at = now_;
  if (before.ready && !worker.is_ready() && now_ - worker.ready_at >= settings_.stable_after)
    worker.proven = true;
  update(unstored_workers_, worker, +1);
  if (worker.state != before.state)
    weigh_launch(worker, before.state == WorkerState::kPending ? before.pool : nullptr);
  if (is_final(worker.state) && !is_final(before.state)) {
    enrol(worker, before.pool);
    if (worker.agent && on_agent(worker.agent->id).empty()) by_agent_.erase(worker.agent->id);
    allowance_grown_ |= before.was_held_back;
    end_stint(worker);
  } else {
    index(worker, before.pool, +1);
  }
  if (worker.state != before.state) note_state(worker);
  if (before.pool == nullptr) return;
  Pool& pool = *before.pool;
  note_change(pool);
  const bool counted = counts_for_pool(worker);
  if (worker.agent && (counted != before.counted || before.state == WorkerState::kPending))
    ++pool.peer_changes;
  if (!before.counted || counted || worker.rank < 0) return;
  std::erase(pool.vacated_ranks, worker.rank);
  pool.vacated_ranks.push_back(worker.rank);
}

// `pool` is set when the worker has just left the queue.
void Records::weigh_launch(const Worker& worker, const Pool* pool) {
  if (worker.state != WorkerState::kLaunching) {
    allowance_grown_ |= heavy_launches_.erase(worker.serial) > 0;
  } else if (pool != nullptr && pool->compiled->launch_weight() > 0) {
    heavy_launches_[worker.serial] = pool->compiled->launch_weight();
  }
}

void Records::note_state(Worker& worker) {
  worker.changed_at = now_;
  const bool tells_place = worker.message.empty() && worker.agent;
  events_.add(fmt::format("worker.{}", name_of(worker.state)), worker.pool,
              tells_place ? "on " + worker.agent->hostname : worker.message, "", worker.id);
}

void Records::prune() {
  const auto forget_old = [&](SharedHistory<const Worker*>& ended, size_t most, Duration longest) {
    const auto is_old = [&](const Worker* worker) { return now_ - worker->changed_at > longest; };
    while (changes_.removed_workers.size() < kMostForgottenAtOnce) {
      const Worker* next =
          ended.size() > most ? ended.take_excess() : ended.take_if(is_old).value_or(nullptr);
      if (next == nullptr) return;
      const Worker& worker = *next;
      index(worker, nullptr, -1);
      if (const Pool* pool = pool_of(worker)) const_cast<Pool*>(pool)->ended.erase(worker.id);
      unstored_workers_.erase(worker.serial);
      changes_.removed_workers.push_back(worker.id);
      workers_.erase(changes_.removed_workers.back());
    }
  };
  forget_old(ended_, kEndedKept, kEndedKeptFor);
  forget_old(ended_but_guarded_, kGuardedKept, kGuardedKeptFor);
}

}  // namespace offergate
