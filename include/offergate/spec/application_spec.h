#pragma once

#include <array>

#include "offergate/spec/pool_spec.h"

namespace offergate {

// All that shapes a Flink cluster and its job. A change to it is an upgrade.
struct ApplicationVersion {
  std::string jar;  // Empty for a session cluster.
  std::string main_class;
  std::vector<std::string> args;
  std::optional<int> parallelism;
  std::string state_dir;  // A URI without a final slash.
  TextMap conf;
  PoolSpec jobmanager;  // Both have `flink` set.
  PoolSpec taskmanager;
  bool preemptible = false;  // For both, whose own field stays false.
  bool operator==(const ApplicationVersion&) const = default;

  bool is_session() const { return jar.empty(); }
  bool keeps_state() const { return !is_session() && !state_dir.empty(); }
};

// What the next version starts from.
enum class Upgrade { kSavepoint, kCheckpoint, kStateless };
constexpr std::array<std::string_view, 3> kUpgradeNames{"savepoint", "checkpoint", "stateless"};

struct SavepointPolicy {
  std::optional<Duration> interval;
  int keep = 3;  // Of those that the gateway took on its own.
  bool native = false;
  bool operator==(const SavepointPolicy&) const = default;
};

// An application as its user declared it.
struct ApplicationSpec : ApplicationVersion {
  std::string id;
  Upgrade upgrade = Upgrade::kStateless;
  bool suspended = false;
  Duration stable_after = 30s;
  Duration upgrade_timeout = 5min;
  SavepointPolicy savepoints;
  std::optional<int> retries;
  bool operator==(const ApplicationSpec&) const = default;
};

constexpr int kLargestParallelism = 32'768;

// An application's JobManagers are in the pool that has its own id, and its TaskManagers in this one.
inline std::string taskmanager_pool_id(const std::string& application) {
  return application + "-taskmanager";
}

// Both throw Refusal for sizes that Flink would refuse.
PoolSpec jobmanager_pool(const ApplicationSpec& application);
PoolSpec taskmanager_pool(const ApplicationSpec& application);
// Names the cluster for Flink's high availability, if that is on and the user has given no name.
void name_cluster(PoolSpec& pool, const std::string& name);

// The jar's path as the JobManager sees it.
std::string jar_on_agent(const ApplicationVersion& version);
// The savepoint that `conf` names for the very first run, or "".
std::string first_savepoint(const ApplicationVersion& version);
// Where Flink's own keys put state, in place of a state_dir or beside it.
std::vector<std::string> folders_in_conf(const ApplicationSpec& application);
// Turns a path or URI into a URI without a final slash. Refuses what is neither.
std::string state_uri(std::string_view text);
// Whether such a URI names that folder or something within it, as far as their text tells.
bool lies_in(std::string_view uri, std::string_view folder);
inline bool folders_overlap(std::string_view a, std::string_view b) { return lies_in(a, b) || lies_in(b, a); }
// Refuses fields that contradict each other, with every cause.
void check_application(const ApplicationSpec& application);

}  // namespace offergate
