#include "offergate/model/stored_copy.h"

#include <algorithm>

namespace offergate {
namespace {

std::deque<EventRecord>::iterator find_event(std::deque<EventRecord>& events, uint64_t number) {
  const auto found = std::ranges::lower_bound(events, number, {}, &EventRecord::number);
  return found != events.end() && found->number == number ? found : events.end();
}

}  // namespace

StoredCopy::StoredCopy(const StoredState& state)
    : framework(state.framework),
      events(state.events.begin(), state.events.end()),
      cordons(state.cordons),
      drains(state.drains) {
  for (const PoolRecord& pool : state.pools) pools[pool.spec->id] = pool;
  for (const WorkerRecord& worker : state.workers) workers[worker.id] = worker;
  for (const ApplicationRecord& application : state.applications)
    applications[application.id()] = application;
}

void StoredCopy::commit(const Changes& changes) {
  if (changes.framework) framework = *changes.framework;
  for (const std::string& id : changes.removed_pools) pools.erase(id);
  for (const PoolRecord& pool : changes.pools) pools[pool.spec->id] = pool;
  for (const std::string& id : changes.removed_workers) workers.erase(id);
  for (const WorkerRecord& worker : changes.workers) workers[worker.id] = worker;
  events.insert(events.end(), changes.events.begin(), changes.events.end());
  for (const EventRecord& event : changes.revised_events) {
    if (const auto found = find_event(events, event.number); found != events.end()) *found = event;
  }
  for (const uint64_t number : changes.removed_events) {
    if (const auto found = find_event(events, number); found != events.end()) events.erase(found);
  }
  for (const std::string& id : changes.removed_applications) applications.erase(id);
  for (const ApplicationRecord& application : changes.applications)
    applications[application.id()] = application;
  if (changes.cordons) cordons = *changes.cordons;
  if (changes.drains) drains = *changes.drains;
}

StoredState StoredCopy::load() const {
  StoredState state{
      .framework = framework, .events = {events.begin(), events.end()}, .cordons = cordons, .drains = drains};
  for (const auto& [id, pool] : pools) state.pools.push_back(pool);
  for (const auto& [id, worker] : workers) state.workers.push_back(worker);
  for (const auto& [id, application] : applications) state.applications.push_back(application);
  return state;
}

}  // namespace offergate
