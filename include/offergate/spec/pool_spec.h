#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "offergate/base/text.h"
#include "offergate/base/units.h"
#include "offergate/spec/flink_memory.h"

namespace offergate {

struct FlinkSpec {
  std::string jobmanager;  // host:port; may be empty under high availability.
  std::optional<int> slots;
  std::optional<WorkerSizes> worker;
  TextMap conf;
  TextMap file_conf;  // Reaches the TaskManager as a fetched file, and is never shown.
  std::string home;
  std::string java_home;
  bool is_jobmanager = false;  // Only in an application's own pool.
  bool operator==(const FlinkSpec&) const = default;
};

struct PortSpec {
  std::string name;
  int port = 0;  // 0 takes any offered port.
  bool operator==(const PortSpec&) const = default;
};

struct Uri {
  std::string value;
  std::string output_file;
  bool executable = false;
  bool extract = true;
  bool cache = false;
  bool operator==(const Uri&) const = default;
};

struct Volume {
  std::string host_path;  // Empty, or relative, for a folder inside the sandbox.
  std::string container_path;
  bool read_only = false;
  bool operator==(const Volume&) const = default;
};

struct Container {
  bool docker = false;  // The Docker containerizer in place of Mesos's own.
  std::string image;
  bool force_pull = false;
  std::vector<Volume> volumes;
  std::vector<std::pair<std::string, std::string>> parameters;
  bool operator==(const Container&) const = default;
};

struct PlacementSpec {
  std::string strategy = "gpu-aware";
  std::vector<std::vector<std::string>> constraints;  // Marathon's form.
  std::string constraint_text;                        // Spark's form.
  bool gang = false;
  bool restart_together = false;  // Only with `gang`.
  bool operator==(const PlacementSpec&) const = default;
};

// A check that the agent repeats for as long as the worker runs.
struct HealthCheck {
  enum class Kind { kHttp, kTcp, kCommand };

  Kind kind = Kind::kCommand;
  std::string port;  // The name of one of the worker's ports, for kHttp and kTcp.
  std::string path = "/";
  std::vector<std::string> argv;
  Duration interval = 5s;
  Duration timeout = 10s;
  Duration grace = 2min;  // Failures do not count for this long, unless the check has passed once.
  int failures = 3;       // In a row, before the worker is killed.
  bool operator==(const HealthCheck&) const = default;
};

// Everything that shapes a launched worker. A change to it rolls the pool.
struct WorkerSpec {
  std::string role;
  std::optional<double> cpus;
  std::optional<int> gpus;
  std::optional<int64_t> memory;
  int64_t disk = 0;
  std::map<std::string, double> resources;
  std::optional<FlinkSpec> flink;
  std::vector<std::string> argv;  // Set exactly when `flink` is not.
  std::vector<PortSpec> ports;
  PlacementSpec placement;
  TextMap env;
  TextMap labels;
  std::string user;
  std::vector<Uri> uris;
  std::vector<std::string> files;  // Names of files that the gateway serves.
  std::optional<Container> container;
  Duration kill_grace = 30s;
  std::optional<HealthCheck> health_check;
  bool operator==(const WorkerSpec&) const = default;
};

enum class Restart { kAlways, kOnFailure, kNever };

// A pool as its user declared it.
struct PoolSpec : WorkerSpec {
  std::string id;
  std::optional<int> count;
  int priority = 0;
  Restart restart = Restart::kAlways;
  bool owner_managed = false;
  std::optional<Duration> pending_timeout;
  Duration unreachable_grace = 5min;
  std::optional<Duration> lease;
  int rollout_batch = 0;     // 0 is a quarter of the count, at least one and at most ten.
  std::string application;   // The one that this pool is part of, if any.
  bool preemptible = false;  // It may borrow idle GPUs, and may be stopped to give them back.
  bool operator==(const PoolSpec&) const = default;
};

constexpr int kMostWorkersPerPool = 50'000;
// Each worker of a gang is told of all the others, in one variable.
constexpr int kLargestGang = 2048;
// Stands for a value that is not shown.
constexpr const char* kHidden = "(hidden)";

// Refuses a pool or worker id that Mesos, Flink, a URL or a folder name could not carry.
void check_id(std::string_view id);
// The file's name in the sandbox: `output_file`, or else the last part of the URI's path.
std::string place_in_sandbox(const Uri& uri);

}  // namespace offergate
