#include "core_parts.h"
#include "foresight.h"
#include "launch_target.h"

// What agents may fetch, and the key that guards it. Mesos shows and logs the URLs, so each works only while
// the launch that needs it is under way.
namespace offergate {

std::optional<TaskLaunch> Core::launch_of(const std::string& worker_id) const {
  const State& state = parts_->state;
  const Worker* worker = state.records.find_worker(worker_id);
  if (worker == nullptr || worker->state != WorkerState::kLaunching) return std::nullopt;
  const Pool& pool = *state.records.pool_of(*worker);
  const int age = pool.revision - worker->revision;
  if (age > 1 || (age == 1 && !pool.previous)) return std::nullopt;
  const CompiledSpecPtr& compiled = age == 0 ? pool.compiled : pool.previous;
  return TaskLaunch{
      compiled->spec, {compiled, &compiled->sizing}, target_of(state, *worker, common_target(state, pool))};
}

LaunchingSpecs Core::launching_specs(const std::string& pool_id) const {
  const Pool* pool = parts_->state.records.find_pool(pool_id);
  if (pool == nullptr || pool->in_state(WorkerState::kLaunching) == 0) return {};
  LaunchingSpecs launching{{pool->spec}, access_salt(parts_->state, *pool)};
  if (pool->outdated > 0 && pool->previous) launching.specs.push_back(pool->previous->spec);
  return launching;
}

void Core::rotate_access_key(const std::string& key, const Intent& intent) {
  State& state = parts_->state;
  if (!goes_ahead(intent, true,
                  "the credentials and links of Flink's ports stop working, and launches that are fetching "
                  "their files fail and are repeated"))
    return;
  FrameworkRecord framework = state.records.framework();
  framework.access_key = key;
  state.records.set_framework(framework);
  state.events.add("framework.key_rotated", "", "", intent.actor);
}

}  // namespace offergate
