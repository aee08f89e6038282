#include "offergate/scheduler/plan.h"

#include <algorithm>

#include "decide.h"
#include "offergate/base/error.h"

namespace offergate {
namespace {

// Planned pools are younger than any worker.
constexpr uint64_t kFirstPlannedSerial = uint64_t{1} << 62U;
constexpr int64_t kLongestScreeningMicroseconds = 5'000'000;

[[noreturn]] void refuse_as_costly() {
  reject(
      "pools: this plan takes too long on a cluster of this size; plan fewer pools, or simplify their "
      "constraints");
}

size_t position_of(const Work& planned) { return planned.rank.serial - kFirstPlannedSerial; }

// Decides for one role after another, and carries over what each leaves.
class Planner {
 public:
  Planner(const ClusterView& cluster, std::vector<Work> waiting, std::span<const CompiledSpecPtr> pools,
          const PlacementPolicy& policy, const DemandHistory& history, const Stopwatch& stopwatch,
          std::span<const std::string> owners = {}, const Turnover& turnover = {})
      : cluster_(cluster),
        allowances_(cluster.allowances),
        settings_{.placement = policy},
        history_(history),
        stopwatch_(stopwatch),
        queue_(std::move(waiting)),
        reasons_(pools.size()),
        claimed_(pools.size()) {
    for (Work& work : queue_) work.is_explained = false;
    queue_.reserve(queue_.size() + pools.size());
    std::map<std::string_view, Milli> application_gpus;
    for (const CompiledSpecPtr& pool : pools) {
      if (!pool->spec->application.empty())
        application_gpus[pool->spec->application] += pool->spec->count.value_or(1) * pool->gpus();
    }
    for (size_t i = 0; i < pools.size(); ++i) {
      const PoolSpec& spec = *pools[i]->spec;
      const std::string owner = owners.empty() ? "" : owners[i];
      Work work{pools[i], pools[i]->rank(kFirstPlannedSerial + i, number_of_team(*allowances_.teams, owner)),
                spec.count.value_or(1), owner};
      if (!spec.application.empty()) work.application_lacks = application_gpus[spec.application];
      if (const auto staying = turnover.staying.find(spec.id); staying != turnover.staying.end()) {
        work.count -= static_cast<int>(staying->second.size());
        if (pools[i]->rules.needs_peers()) work.peers = staying->second;
      }
      if (work.count > 0) queue_.push_back(std::move(work));
    }
    const auto by_rank = [](const Work& a, const Work& b) { return a.rank < b.rank; };
    if (!std::is_sorted(queue_.begin(), queue_.end(), by_rank))
      std::sort(queue_.begin(), queue_.end(), by_rank);
  }

  // Roles compete for what is unreserved, so the one with the most urgent pool goes first.
  std::vector<std::string> roles_by_urgency() const {
    std::vector<std::string> roles;
    for (const Work& work : queue_) {
      if (!contains(roles, work.compiled->spec->role)) roles.push_back(work.compiled->spec->role);
    }
    return roles;
  }

  // Runs the planned pools' filters ahead of the match, under a limit. The rows must have their slots.
  void screen() {
    std::vector<const AgentInfo*> slots;
    for (const AgentRow& row : *cluster_.agents) {
      slots.resize(std::max(slots.size(), row.slot + 1));
      slots[row.slot] = row.agent.get();
    }
    const int64_t deadline = stopwatch_() + kLongestScreeningMicroseconds;
    std::map<std::string_view, std::shared_ptr<FilterVerdicts>> known;
    for (Work& work : queue_) {
      const Rules& rules = work.compiled->rules;
      if (!work.is_explained || rules.filters.empty()) continue;
      std::shared_ptr<FilterVerdicts>& verdicts = known[rules.filter_key];
      if (!verdicts) verdicts = std::make_shared<FilterVerdicts>(rules);
      while (verdicts->judged() < slots.size()) {
        verdicts->judge_next(rules, slots[verdicts->judged()]);
        if (verdicts->judged() % 64 == 1 && stopwatch_() > deadline) refuse_as_costly();
      }
      work.verdicts = verdicts;
    }
  }

  // `list_agents` gives the role's nodes. `note_taken(row, pieces)` hears of each placement.
  template <typename ListAgents, typename NoteTaken>
  void plan_role(const std::string& role, const ListAgents& list_agents, const NoteTaken& note_taken) {
    const auto is_other = [&](const Work& work) {
      return !work.compiled->spec->role.empty() && work.compiled->spec->role != role;
    };
    const auto others = std::stable_partition(queue_.begin(), queue_.end(), std::not_fn(is_other));
    const std::span<Work> queue(queue_.begin(), others);
    const int64_t began = stopwatch_();
    const NodeList agents = list_agents();
    const Decision decision =
        decide(Question::kPlan, {settings_, cluster_.now, agents, queue, history_, cluster_.reservations,
                                 allowances_, cluster_.is_capacity});
    plan_.match_microseconds += stopwatch_() - began;
    if (decision.served.prefix < queue.size()) refuse_as_costly();

    for (const Wait& wait : decision.waits) {
      std::vector<Reason>& reasons = reasons_[position_of(queue[wait.work])];
      for (Reason& reason : describe(wait, *queue[wait.work].compiled, cluster_, nullptr))
        reasons.push_back(std::move(reason));
    }
    std::vector<Cut> cuts = cut_placements(agents, queue, decision.placements);
    const auto ledger = allowances_.ledger ? std::make_shared<GuaranteeLedger>(*allowances_.ledger) : nullptr;
    allowances_.ledger = ledger;
    for (size_t i = 0; i < cuts.size(); ++i) {
      Work& work = queue[decision.placements[i].demand];
      const AgentRow& row = *agents.rows[decision.placements[i].node];
      note_taken(row, cuts[i].pieces);
      allowances_.note_launches(work, 1);
      if (ledger && !work.rank.preemptible) ledger->take(row.slot, work.request(), work.rank.team);
      work.claimed = std::min(std::max(0, work.claimed - 1), --work.count);
      if (work.compiled->rules.needs_peers()) work.peers.push_back(row.agent);
      if (work.is_explained)
        plan_.placements.push_back({work.pool(), role, row.agent, std::move(cuts[i].pieces)});
    }
    std::inplace_merge(queue_.begin(), others, queue_.end(),
                       [](const Work& a, const Work& b) { return a.rank < b.rank; });
    std::erase_if(queue_, [](const Work& work) { return work.count == 0; });
  }

  // Names the workers that would be stopped for the role's planned pools. `agents` is what the plan has left.
  void plan_claims(const NodeList& agents, const Tenancy& tenancy) {
    std::vector<Work> queue;
    std::copy_if(queue_.begin(), queue_.end(), std::back_inserter(queue),
                 [&](const Work& work) { return work.compiled->spec->role == agents.role; });
    while (!queue.empty() && !queue.back().is_explained) queue.pop_back();
    if (queue.empty()) return;
    const Decision decision = decide(Question::kPlanClaims, {settings_,
                                                             cluster_.now,
                                                             agents,
                                                             queue,
                                                             history_,
                                                             cluster_.reservations,
                                                             allowances_,
                                                             cluster_.is_capacity,
                                                             {},
                                                             {},
                                                             &tenancy});
    if (decision.served.prefix < queue.size()) refuse_as_costly();
    for (const Decision::Claiming& claiming : decision.claims) {
      const Work& work = queue[claiming.work];
      if (!work.is_explained) continue;
      claimed_[position_of(work)] += static_cast<int>(claiming.nodes.size());
      const size_t before = plan_.victims.size();
      for (size_t index : claiming.units) {
        const Tenancy::Unit& unit = tenancy.units[index];
        for (const Tenancy::Tenant& tenant : tenancy.tenants_of(unit))
          plan_.victims.push_back(
              {tenant.id, tenancy.leases[unit.lease].owner, tenancy.agents[tenant.agent].info, work.pool()});
      }
      std::vector<Reason>& reasons = reasons_[position_of(work)];
      reasons.insert(
          reasons.begin(),
          {"preemption", static_cast<int>(std::set(claiming.nodes.begin(), claiming.nodes.end()).size()),
           fmt::format("it would claim room for {} of its workers, by pre-empting {}", claiming.nodes.size(),
                       plan_.victims.size() - before)});
    }
  }

  Plan finish() && {
    std::erase_if(queue_, [](const Work& work) { return !work.is_explained; });
    std::sort(queue_.begin(), queue_.end(),
              [](const Work& a, const Work& b) { return a.rank.serial < b.rank.serial; });
    for (const Work& work : queue_) {
      std::vector<Reason>& reasons = reasons_[position_of(work)];
      if (reasons.empty())
        reasons = describe(Wait{Wait::Cause::kNoAgents}, *work.compiled, cluster_, nullptr);
      plan_.waiting.push_back({work.pool(), work.count, std::move(reasons), claimed_[position_of(work)]});
    }
    return std::move(plan_);
  }

 private:
  const ClusterView& cluster_;
  Allowances allowances_;
  const SchedulerSettings settings_;
  const DemandHistory& history_;
  const Stopwatch& stopwatch_;
  std::vector<Work> queue_;
  std::vector<std::vector<Reason>> reasons_;  // By the position of the planned pool.
  std::vector<int> claimed_;                  // Likewise.
  Plan plan_;
};

// An application keeps the room of its last run for the next.
void keep_for_application(const Turnover::Leaver& leaver, ClusterView& cluster) {
  const PoolSpec& spec = *leaver.compiled->spec;
  Reservation& kept = cluster.reservations[{Purpose::kUpgrade, spec.application}];
  kept.pool = kept.holder = spec.application;
  kept.purpose = Purpose::kUpgrade;
  kept.role = spec.role;
  kept.agents.push_back(leaver.worker.agent->id);
  kept.amounts.push_back({leaver.size, std::vector(leaver.worker.ports.size(), 0)});
}

// Mesos offers a role its reservations even where they are past its limit.
void credit_quota(const Turnover::Leaver& leaver, bool may_be_reserved, std::span<Quota> quotas) {
  for (Quota& quota : quotas) {
    if (quota.role != leaver.compiled->spec->role) continue;
    for (const auto& [resource, limit] : quota.limits) {
      if (may_be_reserved) quota.used.add(resource, std::min<Milli>(0, limit - quota.used.get(resource)));
    }
    quota.used -= leaver.size;
  }
}

// A rollout or an upgrade stops workers before it starts their successors.
void turn_over(const Turnover& turnover, ClusterView& cluster) {
  auto rows = std::make_shared<std::vector<AgentRow>>(*cluster.agents);
  for (AgentRow& row : *rows) {
    if (row.agent->hostname == turnover.closed_host && row.block == Block::kNone)
      row.block = Block::kCordoned;
  }
  for (const Turnover::Leaver& leaver : turnover.leaving) {
    const WorkerRecord& worker = leaver.worker;
    if (!leaver.compiled->spec->application.empty()) keep_for_application(leaver, cluster);
    if (!worker.moving)
      cluster.allowances.accounts[worker.owner].launched.add(Use::of(worker.size(), worker.preemptible), -1);
    const auto row = std::partition_point(
        rows->begin(), rows->end(), [&](const AgentRow& one) { return one.agent->id < worker.agent->id; });
    if (row == rows->end() || row->agent->id != worker.agent->id) continue;
    const bool has_reservations = row->total && row->total->has_reservations();
    // What was reserved for its role may be closed to the next.
    if (has_reservations && leaver.changes_role) continue;
    credit_quota(leaver, has_reservations, cluster.quotas);
    Resources freed = resources_of(worker);
    if (leaver.size.disk > 0) freed.push_back({"disk", Value::of_scalar(leaver.size.disk)});
    for (const auto& [name, amount] : leaver.size.custom) freed.push_back({name, Value::of_scalar(amount)});
    row->free = std::make_shared<const Aggregate>(row->free->plus(freed));
  }
  cluster.agents = std::move(rows);
  // Their successors cost the guarantees about what they give back.
  cluster.allowances.ledger = nullptr;
}

Plan plan_free_room(Planner planner, const ClusterView& cluster, const Tenancy* tenancy = nullptr) {
  const std::vector<std::string> roles = planner.roles_by_urgency();
  std::map<const AgentRow*, Resources> taken;
  for (const std::string& role : roles) {
    std::deque<Aggregate> left;
    const auto list_agents = [&] {
      NodeList list(role);
      for (const AgentRow& row : *cluster.agents) {
        const auto some = taken.find(&row);
        list.add_known(row,
                       some == taken.end() ? *row.free : left.emplace_back(row.free->minus(some->second)));
      }
      list.heed(cluster.reservations, cluster.quotas);
      return list;
    };
    planner.plan_role(role, list_agents, [&](const AgentRow& row, const Resources& pieces) {
      if (role != roles.back() || tenancy != nullptr)
        taken[&row].insert(taken[&row].end(), pieces.begin(), pieces.end());
    });
    if (tenancy != nullptr) planner.plan_claims(list_agents(), *tenancy);
  }
  return std::move(planner).finish();
}

}  // namespace

Plan dry_run(PlanningView view, std::span<const CompiledSpecPtr> pools, const PlacementPolicy& policy,
             const Stopwatch& stopwatch, std::span<const std::string> owners) {
  std::set<std::string_view> ids;
  for (const CompiledSpecPtr& pool : pools) {
    ids.insert(pool->spec->id);
    view.history.record(pool->sizing.request, pool->rules, pool->spec->count.value_or(1));
  }
  // A planned pool stands in for the one that has its id.
  std::erase_if(view.waiting, [&](const Work& work) { return ids.contains(work.pool()); });
  std::erase_if(view.cluster.reservations,
                [&](const auto& entry) { return ids.contains(entry.second.pool); });
  if (!view.turnover.leaving.empty()) turn_over(view.turnover, view.cluster);
  Planner planner(view.cluster, std::move(view.waiting), pools, policy, view.history, stopwatch, owners,
                  view.turnover);
  planner.screen();
  Plan plan = plan_free_room(std::move(planner), view.cluster, view.tenancy.get());
  if (view.cluster.link.state == LinkState::kSubscribed) return plan;
  for (Plan::Waiting& waiting : plan.waiting)
    waiting.reasons.insert(
        waiting.reasons.begin(),
        describe(Wait{Wait::Cause::kDisconnected}, *pools.front(), view.cluster, nullptr).at(0));
  return plan;
}

Plan plan_on_view(const ClusterView& cluster, std::span<const CompiledSpecPtr> pools,
                  const PlacementPolicy& policy, const DemandHistory& history, const Stopwatch& stopwatch) {
  return plan_free_room(Planner(cluster, {}, pools, policy, history, stopwatch), cluster);
}

Plan plan_on_offers(std::vector<Offer> offers, std::span<const CompiledSpecPtr> pools,
                    const SchedulerSettings& settings, Time now, const Stopwatch& stopwatch) {
  const int64_t began = stopwatch();
  const ClosedHosts none;
  OfferBook book(settings, none, now);
  std::vector<std::string> roles;
  for (Offer& offer : offers) {
    if (!contains(roles, offer.role)) roles.push_back(offer.role);
    book.add(std::move(offer));
  }
  const int64_t aggregating = stopwatch() - began;

  const ClusterView no_view;
  const DemandHistory no_history;
  Planner planner(no_view, {}, pools, settings.placement, no_history, stopwatch);
  for (const std::string& role : roles) {
    const auto list_agents = [&] {
      NodeList list(role);
      for (const auto& [id, row] : book.rows()) {
        // A file of offers does not say where the master is.
        if (const HeldOffers* holding = row.holding(role)) list.add(row, *holding->sum).remote = false;
      }
      return list;
    };
    planner.plan_role(role, list_agents, [](const AgentRow&, const Resources&) {});
  }
  Plan plan = std::move(planner).finish();
  plan.match_microseconds += aggregating;
  return plan;
}

}  // namespace offergate
