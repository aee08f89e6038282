#include "tenancy_survey.h"

#include "application_facts.h"
#include "claims.h"

namespace offergate {
namespace {

// It reads each worker once and in the order of their making, since waiting for memory is most of its cost.
class Survey {
 public:
  explicit Survey(const State& state) : state_(state) {}

  Tenancy run() && {
    const auto launched = static_cast<size_t>(state_.records.preemptible_workers());
    tenancy_.tenants.reserve(launched);
    tenancy_.units.reserve(launched);
    agents_.reserve(state_.book.rows().size());
    list_leases();
    using enum WorkerState;
    for (WorkerState state : {kRunning, kLaunching, kUnreachable, kStopping}) {
      for (const auto& [serial, worker] : state_.records.in_state(state)) add(*worker);
    }
    for (auto& [lease, members] : groups_) {
      tenancy_.units.push_back({lease, tenancy_.tenants.size(), members.size()});
      std::move(members.begin(), members.end(), std::back_inserter(tenancy_.tenants));
    }
    return std::move(tenancy_);
  }

 private:
  // What is needed of a pool.
  struct Source {
    std::optional<size_t> lease;  // Null for an application that is already leaving.
    bool is_group = false;
    int revision = 0;
    const Amounts* extras = nullptr;  // Set where its workers have disk or a custom resource.
  };

  static Source source_of(const Pool& pool, std::optional<size_t> lease) {
    const Amounts& asked = pool.compiled->sizing.request.scalars;
    return {lease, pool.spec->placement.gang || !pool.spec->application.empty(), pool.revision,
            asked.disk > 0 || !asked.custom.empty() ? &asked : nullptr};
  }

  void list_leases() {
    sources_.reserve(state_.records.pools().size());
    tenancy_.leases.reserve(state_.records.pools().size());
    for (const auto& [id, pool] : state_.records.pools()) {
      const PoolSpec& spec = *pool.spec;
      if (!spec.preemptible || !spec.application.empty() || pool.placed.empty()) continue;
      sources_[id] = source_of(pool, tenancy_.leases.size());
      tenancy_.leases.push_back({id, pool.owner, spec.role, spec.priority, spec.placement.gang});
    }
    for (const auto& [id, application] : state_.applications.all()) {
      const Pool& jobmanagers = jobmanagers_of(state_, application);
      const Pool& taskmanagers = taskmanagers_of(state_, application);
      const auto lease =
          application.leaves_by == Time() ? std::optional(tenancy_.leases.size()) : std::nullopt;
      for (const Pool* pool : {&jobmanagers, &taskmanagers}) sources_[pool->id()] = source_of(*pool, lease);
      tenancy_.leases.push_back({id, application.owner, taskmanagers.spec->role,
                                 std::max(jobmanagers.spec->priority, taskmanagers.spec->priority), true,
                                 true, application.deployed->keeps_state(),
                                 gpus_lacking(state_, application)});
    }
  }

  static Amounts size_of(const Worker& worker) { return {worker.cpus, worker.mem, 0, worker.gpus}; }

  size_t agent_of(const Worker& worker) {
    // Most workers of an agent share its description.
    const auto [known, is_new] = agents_.try_emplace(worker.agent.get());
    if (!is_new) return known->second;
    known->second = agents_by_id_.try_emplace(worker.agent->id, tenancy_.agents.size()).first->second;
    if (known->second == tenancy_.agents.size()) tenancy_.agents.push_back({worker.agent});
    return known->second;
  }

  // A worker's record has no disk and no custom resource, so those count only while its spec is known.
  static Tenancy::Tenant tenant_of(const Worker& worker, size_t agent, const Source& source) {
    Tenancy::Tenant tenant{
        worker.id, agent, {size_of(worker)}, worker.launched_at, worker.state != WorkerState::kUnreachable};
    if (source.extras != nullptr && source.revision == worker.revision)
      std::tie(tenant.size.scalars.disk, tenant.size.scalars.custom) =
          std::tie(source.extras->disk, source.extras->custom);
    for (const auto& [name, port] : worker.ports) tenant.size.ports.push_back(port);
    return tenant;
  }

  void add_departing(const Worker& worker, size_t agent) {
    tenancy_.departing[worker.owner] += worker.gpus;
    tenancy_.agents[agent].is_stuck |= worker.reason == EndReason::kPreempted && is_overdue(state_, worker);
    if (!is_leaving(state_, worker)) return;
    const Pool* pool = state_.records.pool_of(worker);
    tenancy_.leavers.push_back({tenant_of(worker, agent, pool == nullptr ? Source{} : source_of(*pool, {})),
                                worker.owner, pool == nullptr ? "" : pool->spec->role});
    tenancy_.agents[agent].staying -= size_of(worker);
  }

  void add(const Worker& worker) {
    const size_t agent = agent_of(worker);
    tenancy_.agents[agent].staying += size_of(worker);
    if (worker.state == WorkerState::kStopping) return add_departing(worker, agent);
    if (!worker.preemptible) return;
    const Source& source = sources_.at(worker.pool);
    if (!source.lease) return add_departing(worker, agent);
    if (source.is_group) {
      groups_[*source.lease].push_back(tenant_of(worker, agent, source));
    } else if (!worker.moving && worker.state != WorkerState::kUnreachable) {
      tenancy_.units.push_back({*source.lease, tenancy_.tenants.size(), 1});
      tenancy_.tenants.push_back(tenant_of(worker, agent, source));
    }
  }

  const State& state_;
  Tenancy tenancy_;
  std::unordered_map<const AgentInfo*, size_t> agents_;
  std::unordered_map<std::string_view, size_t> agents_by_id_;
  std::unordered_map<std::string, Source> sources_;        // By pool.
  std::map<size_t, std::vector<Tenancy::Tenant>> groups_;  // By lease.
};

}  // namespace

Tenancy survey_tenancy(const State& state) { return Survey(state).run(); }

}  // namespace offergate
