#include "tenancy_survey.h"

#include "application_facts.h"
#include "claims.h"

namespace offergate {
namespace {

// It reads each worker once and looks no pool up, since waiting for memory is most of its cost.
class Survey {
 public:
  explicit Survey(const State& state) : state_(state) {}

  Tenancy run() && {
    const auto launched = static_cast<size_t>(state_.records.preemptible_workers());
    tenancy_.tenants.reserve(launched);
    tenancy_.units.reserve(launched);
    tenancy_.leases.reserve(std::min(launched, state_.records.pools().size()));
    agents_.reserve(state_.book.rows().size());
    for (const auto& [id, pool] : state_.records.pools()) {
      if (!pool.placed.empty() && pool.spec->application.empty()) add_pool(pool);
    }
    for (const auto& [id, application] : state_.applications.all()) add_application(application);
    for (const auto& [serial, worker] : state_.records.in_state(WorkerState::kStopping))
      add_departing(*worker, state_.records.pool_of(*worker));
    return std::move(tenancy_);
  }

 private:
  size_t agent_of(const Worker& worker) {
    // Most workers of an agent share its description.
    const auto [known, is_new] = agents_.try_emplace(worker.agent.get());
    if (!is_new) return known->second;
    known->second = agents_by_id_.try_emplace(worker.agent->id, tenancy_.agents.size()).first->second;
    if (known->second == tenancy_.agents.size()) tenancy_.agents.push_back({worker.agent});
    return known->second;
  }

  size_t add_staying(const Worker& worker) {
    const size_t agent = agent_of(worker);
    tenancy_.agents[agent].staying += worker.size();
    return agent;
  }

  // A worker's record has no custom resource, so those count only while its spec is known.
  static Tenancy::Tenant tenant_of(const Worker& worker, size_t agent, const Pool* pool) {
    Tenancy::Tenant tenant{
        worker.id, agent, {worker.size()}, worker.launched_at, worker.state != WorkerState::kUnreachable};
    if (pool != nullptr && pool->revision == worker.revision)
      tenant.size.scalars.custom = pool->compiled->sizing.request.scalars.custom;
    for (const auto& [name, port] : worker.ports) tenant.size.ports.push_back(port);
    return tenant;
  }

  void add_departing(const Worker& worker, const Pool* pool) {
    tenancy_.departing[worker.owner] += worker.gpus;
    if (is_leaving(state_, worker)) {
      tenancy_.leavers.push_back(
          {tenant_of(worker, agent_of(worker), pool), worker.owner, pool == nullptr ? "" : pool->spec->role});
    } else {
      const size_t agent = add_staying(worker);
      tenancy_.agents[agent].is_stuck |= worker.reason == EndReason::kPreempted;
    }
  }

  void begin_unit() { tenancy_.units.push_back({tenancy_.leases.size() - 1, tenancy_.tenants.size()}); }

  // To the last lease. The workers of a group join its last unit.
  void add_workers(const Pool& pool, bool is_group) {
    for (const auto& [serial, worker] : pool.placed) {
      const size_t agent = add_staying(*worker);
      if (!worker->preemptible) continue;
      if (!is_group && (worker->moving || worker->state == WorkerState::kUnreachable)) continue;
      if (!is_group) begin_unit();
      tenancy_.tenants.push_back(tenant_of(*worker, agent, &pool));
      ++tenancy_.units.back().count;
    }
  }

  void add_pool(const Pool& pool) {
    const PoolSpec& spec = *pool.spec;
    if (spec.preemptible)
      tenancy_.leases.push_back({spec.id, pool.owner, spec.role, spec.priority, spec.placement.gang});
    if (spec.preemptible && spec.placement.gang) begin_unit();
    add_workers(pool, spec.placement.gang);
  }

  void add_application(const Application& application) {
    const Pool& jobmanagers = jobmanagers_of(state_, application);
    const Pool& taskmanagers = taskmanagers_of(state_, application);
    const bool leaves = application.is_being_preempted();
    if (jobmanagers.spec->preemptible && !leaves &&
        jobmanagers.placed.size() + taskmanagers.placed.size() > 0) {
      tenancy_.leases.push_back({application.id(), application.owner, taskmanagers.spec->role,
                                 std::max(jobmanagers.spec->priority, taskmanagers.spec->priority), true,
                                 true, application.deployed().keeps_state(),
                                 gpus_lacking(state_, application)});
      begin_unit();
    }
    for (const Pool* pool : {&jobmanagers, &taskmanagers}) {
      if (!leaves) add_workers(*pool, true);
      for (auto worker = pool->placed.begin(); leaves && worker != pool->placed.end(); ++worker)
        add_departing(*worker->second, pool);
    }
  }

  const State& state_;
  Tenancy tenancy_;
  std::unordered_map<const AgentInfo*, size_t> agents_;
  std::unordered_map<std::string_view, size_t> agents_by_id_;
};

}  // namespace

Tenancy survey_tenancy(const State& state) { return Survey(state).run(); }

}  // namespace offergate
