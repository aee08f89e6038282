#include "tenancy_survey.h"

#include "application_facts.h"
#include "claims.h"

namespace offergate {
namespace {

class Survey {
 public:
  explicit Survey(const State& state) : state_(state) {}

  Tenancy run() && {
    agents_.reserve(state_.records.by_agent().size());
    for (const auto& [id, workers] : state_.records.by_agent()) add_agent(id, workers);
    for (const auto& [serial, worker] : state_.records.in_state(WorkerState::kStopping))
      add_stopping(*worker);
    for (const auto& [id, pool] : state_.records.pools()) {
      if (pool.spec->preemptible && pool.spec->application.empty() && !pool.placed.empty()) add_pool(pool);
    }
    for (const auto& [id, application] : state_.applications.all()) {
      if (jobmanagers_of(state_, application).spec->preemptible) add_application(application);
    }
    return std::move(tenancy_);
  }

 private:
  static Amounts size_of(const Worker& worker) { return {worker.cpus, worker.mem, 0, worker.gpus}; }

  size_t agent_of(const Worker& worker) const { return agents_.at(worker.agent->id); }

  void add_agent(const std::string& id, const WorkerSet& workers) {
    agents_.emplace(id, tenancy_.agents.size());
    Tenancy::Agent& agent = tenancy_.agents.emplace_back(Tenancy::Agent{workers.begin()->second->agent});
    for (const auto& [serial, worker] : workers) agent.staying += size_of(*worker);
  }

  // A worker's record has no disk and no custom resource, so those count only while its spec is known.
  Tenancy::Tenant tenant_of(const Worker& worker, const Pool* pool) {
    Tenancy::Tenant tenant{worker.id,
                           agent_of(worker),
                           {size_of(worker)},
                           worker.launched_at,
                           worker.state != WorkerState::kUnreachable};
    if (pool != nullptr && pool->revision == worker.revision) {
      const Amounts& asked = pool->compiled->sizing.request.scalars;
      std::tie(tenant.size.scalars.disk, tenant.size.scalars.custom) = std::tie(asked.disk, asked.custom);
    }
    for (const auto& [name, port] : worker.ports) tenant.size.ports.push_back(port);
    return tenant;
  }

  void add_leaver(const Worker& worker, const Pool* pool) {
    tenancy_.leavers.push_back(
        {tenant_of(worker, pool), worker.owner, pool == nullptr ? "" : pool->spec->role});
    tenancy_.agents[agent_of(worker)].staying -= size_of(worker);
  }

  void add_stopping(const Worker& worker) {
    tenancy_.departing[worker.owner] += worker.gpus;
    if (is_leaving(state_, worker)) add_leaver(worker, state_.records.pool_of(worker));
    tenancy_.agents[agent_of(worker)].is_stuck |=
        worker.reason == EndReason::kPreempted && is_overdue(state_, worker);
  }

  void begin_unit() { tenancy_.units.push_back({tenancy_.leases.size() - 1, tenancy_.tenants.size()}); }
  void add_to_unit(const Worker& worker, const Pool& pool) {
    tenancy_.tenants.push_back(tenant_of(worker, &pool));
    ++tenancy_.units.back().count;
  }

  void add_pool(const Pool& pool) {
    const bool is_gang = pool.compiled->rules.gang;
    tenancy_.leases.push_back({pool.id(), pool.owner, pool.spec->role, pool.spec->priority, is_gang});
    if (is_gang) begin_unit();
    for (const auto& [serial, worker] : pool.placed) {
      if (!is_gang && (worker->moving || worker->state == WorkerState::kUnreachable)) continue;
      if (!is_gang) begin_unit();
      add_to_unit(*worker, pool);
    }
  }

  void add_application(const Application& application) {
    const Pool& jobmanagers = jobmanagers_of(state_, application);
    const Pool& taskmanagers = taskmanagers_of(state_, application);
    if (jobmanagers.placed.empty()) return;
    const bool leaves = application.leaves_by != Time();
    if (!leaves) {
      tenancy_.leases.push_back({application.id(), application.owner, taskmanagers.spec->role,
                                 std::max(jobmanagers.spec->priority, taskmanagers.spec->priority), true,
                                 true, application.deployed->keeps_state()});
      begin_unit();
    }
    for (const Pool* pool : {&jobmanagers, &taskmanagers}) {
      for (const auto& [serial, worker] : pool->placed) {
        if (leaves) tenancy_.departing[worker->owner] += worker->gpus;
        leaves ? add_leaver(*worker, pool) : add_to_unit(*worker, *pool);
      }
    }
  }

  const State& state_;
  Tenancy tenancy_;
  std::unordered_map<std::string_view, size_t> agents_;
};

}  // namespace

Tenancy survey_tenancy(const State& state) { return Survey(state).run(); }

}  // namespace offergate
