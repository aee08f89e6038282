#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "offergate/model/records.h"

namespace offergate {

// What a store holds, kept in memory by making the same commits.
struct StoredCopy {
  StoredCopy() = default;
  explicit StoredCopy(const StoredState& state);

  void commit(const Changes& changes);
  StoredState load() const;

  FrameworkRecord framework;
  std::map<std::string, PoolRecord> pools;
  std::map<std::string, WorkerRecord> workers;
  std::deque<EventRecord> events;
  std::vector<std::string> cordons;
  std::map<std::string, ApplicationRecord> applications;
  Drains drains;
};

}  // namespace offergate
