#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "offergate/base/units.h"

namespace offergate {

struct UsageQuery {
  Time since;
  Time until;  // Not after the present.
  std::optional<std::string> owner;
  bool by_pool = false;
  std::string gpu_model_attribute;
};

struct UsageKey {
  std::string owner;
  std::string pool;  // Empty unless the query is by pool.
  std::string gpu_model;
  bool operator==(const UsageKey&) const = default;
  bool operator<(const UsageKey& other) const {
    return std::tie(owner, pool, gpu_model) < std::tie(other.owner, other.pool, other.gpu_model);
  }
};

struct UsageHours {
  double cpus = 0;
  double memory_gib = 0;
  double gpus = 0;

  UsageHours& operator+=(const UsageHours& more) {
    cpus += more.cpus;
    memory_gib += more.memory_gib;
    gpus += more.gpus;
    return *this;
  }
};

// What workers have held, whether or not they have ended.
using Usage = std::map<UsageKey, UsageHours>;

}  // namespace offergate
