#include "tenancy_survey.h"

#include "application_facts.h"
#include "claims.h"

namespace offergate {
namespace {

// It reads each worker once, agent by agent, since that is most of what a round of claims costs.
class Survey {
 public:
  explicit Survey(const State& state) : state_(state) {}

  Tenancy run() && {
    const auto launched = static_cast<size_t>(state_.records.preemptible_workers());
    tenancy_.tenants.reserve(launched);
    tenancy_.units.reserve(launched);
    tenancy_.agents.reserve(state_.records.by_agent().size());
    list_leases();
    for (const auto& [id, workers] : state_.records.by_agent()) {
      tenancy_.agents.push_back({workers.begin()->second->agent});
      for (const auto& [serial, worker] : workers) add(*worker);
    }
    for (auto& [lease, members] : groups_) {
      tenancy_.units.push_back({lease, tenancy_.tenants.size(), members.size()});
      std::move(members.begin(), members.end(), std::back_inserter(tenancy_.tenants));
    }
    return std::move(tenancy_);
  }

 private:
  struct Source {
    const Pool* pool = nullptr;
    std::optional<size_t> lease;  // Null for an application that is already leaving.
  };

  void list_leases() {
    sources_.reserve(state_.records.pools().size());
    for (const auto& [id, pool] : state_.records.pools()) {
      const PoolSpec& spec = *pool.spec;
      if (!spec.preemptible || !spec.application.empty() || pool.placed.empty()) continue;
      sources_[id] = {&pool, tenancy_.leases.size()};
      tenancy_.leases.push_back({id, pool.owner, spec.role, spec.priority, spec.placement.gang});
    }
    for (const auto& [id, application] : state_.applications.all()) {
      const Pool& jobmanagers = jobmanagers_of(state_, application);
      const Pool& taskmanagers = taskmanagers_of(state_, application);
      const auto lease =
          application.leaves_by == Time() ? std::optional(tenancy_.leases.size()) : std::nullopt;
      for (const Pool* pool : {&jobmanagers, &taskmanagers}) sources_[pool->id()] = {pool, lease};
      tenancy_.leases.push_back({id, application.owner, taskmanagers.spec->role,
                                 std::max(jobmanagers.spec->priority, taskmanagers.spec->priority), true,
                                 true, application.deployed->keeps_state()});
    }
  }

  static Amounts size_of(const Worker& worker) { return {worker.cpus, worker.mem, 0, worker.gpus}; }

  // A worker's record has no disk and no custom resource, so those count only while its spec is known.
  Tenancy::Tenant tenant_of(const Worker& worker, const Pool* pool) const {
    Tenancy::Tenant tenant{worker.id,
                           tenancy_.agents.size() - 1,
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

  void add(const Worker& worker) {
    Tenancy::Agent& agent = tenancy_.agents.back();
    const bool is_stopping = worker.state == WorkerState::kStopping;
    const Source source = worker.preemptible && !is_stopping ? sources_.at(worker.pool) : Source{};
    if (is_stopping || (source.pool != nullptr && !source.lease)) {
      tenancy_.departing[worker.owner] += worker.gpus;
      agent.is_stuck |= is_stopping && worker.reason == EndReason::kPreempted && is_overdue(state_, worker);
      if (is_leaving(state_, worker)) {
        const Pool* pool = state_.records.pool_of(worker);
        tenancy_.leavers.push_back(
            {tenant_of(worker, pool), worker.owner, pool == nullptr ? "" : pool->spec->role});
        return;
      }
    }
    agent.staying += size_of(worker);
    if (!source.lease) return;
    if (tenancy_.leases[*source.lease].is_group) {
      groups_[*source.lease].push_back(tenant_of(worker, source.pool));
    } else if (!worker.moving && worker.state != WorkerState::kUnreachable) {
      tenancy_.units.push_back({*source.lease, tenancy_.tenants.size(), 1});
      tenancy_.tenants.push_back(tenant_of(worker, source.pool));
    }
  }

  const State& state_;
  Tenancy tenancy_;
  std::unordered_map<std::string_view, Source> sources_;   // By pool.
  std::map<size_t, std::vector<Tenancy::Tenant>> groups_;  // By lease.
};

}  // namespace

Tenancy survey_tenancy(const State& state) { return Survey(state).run(); }

}  // namespace offergate
