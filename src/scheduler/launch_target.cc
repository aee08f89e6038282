#include "launch_target.h"

#include "application_facts.h"
#include "gang_ranks.h"

namespace offergate {

std::string access_salt(const State& state, const Pool& pool) {
  return pool.files_key + " " + state.records.framework().access_key + " " + pool.owner;
}

// A TaskManager follows its JobManager, which may date from other settings or an earlier release.
bool gets_cluster_key(const State& state, const Pool& pool) {
  const Application* application = state.applications.find(pool.spec->application);
  if (application == nullptr) return false;
  if (pool.id() != application->id()) {
    const Worker* jobmanager = state.records.find_worker(application->run.jobmanager);
    return jobmanager != nullptr && jobmanager->has_cluster_key;
  }
  return state.settings.launch.closes_flink_ports && !decides_on_tls(pool.spec->flink.value()) &&
         !decides_on_tls(taskmanagers_of(state, *application).spec->flink.value());
}

LaunchTarget common_target(const State& state, const Pool& pool) {
  LaunchTarget target{.salt = access_salt(state, pool)};
  if (pool.compiled->rules.gang)
    target.gang_variables = std::make_shared<const TextMap>(gang_variables(pool));
  target.jobmanager = address_of_jobmanager(state, pool.spec->application, "jobmanager.rpc.port");
  return target;
}

LaunchTarget target_of(const State& state, const Worker& worker, LaunchTarget common) {
  std::tie(common.worker_id, common.agent, common.rank) = std::tie(worker.id, worker.agent, worker.rank);
  for (const auto& [name, port] : worker.ports) common.ports.push_back(port);
  // Each JobManager has a key of its own, so no process of an earlier run can join it.
  if (worker.has_cluster_key)
    common.tls_cluster =
        state.applications.find(state.records.pool_of(worker)->spec->application)->run.jobmanager;
  return common;
}

}  // namespace offergate
