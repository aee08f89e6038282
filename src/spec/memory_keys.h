#pragma once

#include <limits>

#include "offergate/base/text.h"

// What the memory models of Flink's TaskManager and JobManager have in common.
namespace offergate {

constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();

// Rounded up, for a message.
std::string in_mib(int64_t bytes);

// A component that is a fraction of a total, within bounds.
struct Fraction {
  std::string_view prefix;
  std::string name;
  double fraction;
  int64_t min;
  int64_t max;

  int64_t share_of(int64_t total) const;
  int64_t on_top_of(int64_t rest) const;
  int64_t checked(int64_t remainder) const;
};

// The keys that begin with one prefix, such as "taskmanager.memory.".
class MemoryKeys {
 public:
  MemoryKeys(const TextMap& conf, std::string_view prefix) : conf_(conf), prefix_(prefix) {}

  bool has(std::string_view name) const { return conf_.contains(key(name)); }
  int64_t size(std::string_view name, int64_t fallback = 0) const;
  int64_t metaspace() const;
  Fraction managed() const;
  Fraction network() const;
  Fraction overhead() const;
  // The JVM's overhead around Flink's memory and the metaspace, which take `inner` together.
  int64_t overhead_around(int64_t inner) const;

 private:
  std::string key(std::string_view name) const { return std::string(prefix_).append(name); }
  int64_t bound(std::string_view name, int64_t fallback) const;
  double fraction(std::string_view name, float fallback) const;
  Fraction bounded(const std::string& name, int64_t min, int64_t max) const;

  const TextMap& conf_;
  std::string_view prefix_;
};

}  // namespace offergate
