#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "offergate/model/records.h"

namespace offergate {

// Keeps what the SQLite store would, for tests that rebuild a Core many times.
struct MemoryStore {
  void commit(const Changes& changes) {
    if (changes.framework) framework = *changes.framework;
    for (const std::string& id : changes.removed_pools) pools.erase(id);
    for (const PoolRecord& pool : changes.pools) pools[pool.spec->id] = pool;
    for (const std::string& id : changes.removed_workers) workers.erase(id);
    for (const WorkerRecord& worker : changes.workers) workers[worker.id] = worker;
    events.insert(events.end(), changes.events.begin(), changes.events.end());
    for (const EventRecord& event : changes.revised_events) *find_event(event.number) = event;
    for (const uint64_t number : changes.removed_events) events.erase(find_event(number));
    for (const std::string& id : changes.removed_applications) applications.erase(id);
    for (const ApplicationRecord& application : changes.applications)
      applications[application.id()] = application;
    if (changes.cordons) cordons = *changes.cordons;
    if (changes.drains) drains = *changes.drains;
    stints.insert(stints.end(), changes.stints.begin(), changes.stints.end());
  }

  // As a shared database does, it takes only the present leader's.
  bool commit_in(int64_t writers_epoch, const Changes& changes) {
    if (writers_epoch == epoch) commit(changes);
    return writers_epoch == epoch;
  }

  StoredState load() const {
    StoredState state{.framework = framework,
                      .events = {events.begin(), events.end()},
                      .cordons = cordons,
                      .drains = drains};
    for (const auto& [id, pool] : pools) state.pools.push_back(pool);
    for (const auto& [id, worker] : workers) state.workers.push_back(worker);
    for (const auto& [id, application] : applications) state.applications.push_back(application);
    return state;
  }

  bool is_closed(const std::string& hostname) const {
    return contains(cordons, hostname) || drains.contains(hostname);
  }

  std::deque<EventRecord>::iterator find_event(uint64_t number) {
    return std::ranges::lower_bound(events, number, {}, &EventRecord::number);
  }

  FrameworkRecord framework;
  std::map<std::string, PoolRecord> pools;
  std::map<std::string, WorkerRecord> workers;
  std::deque<EventRecord> events;
  std::vector<std::string> cordons;
  std::map<std::string, ApplicationRecord> applications;
  std::vector<Stint> stints;
  Drains drains;
  int64_t epoch = 0;
};

}  // namespace offergate
