#pragma once

#include <string>
#include <vector>

#include "offergate/spec/sizing.h"

namespace offergate {

// What the operator lets a pool ask for.
struct Admission {
  std::vector<std::string> roles{"*"};  // The first is the default.
  std::vector<std::string> users;
  std::vector<std::string> host_paths;  // Each covers everything beneath it.
  std::vector<std::string> docker_parameters;
  std::vector<std::string> files;  // The names of the files that the gateway serves.
  SizeSteps steps;
  bool shared_users = false;        // Several teams may run as one Unix user.
  bool variables_in_tasks = false;  // As in LaunchSettings.

  // Refuses a spec that the operator forbids or that could not be launched, with every cause.
  void check(const WorkerSpec& spec, const Sizing& sizing) const;
};

// Whether the path is one of the folders, or within one.
bool is_beneath(const std::string& path, const std::vector<std::string>& roots);
bool leaves_sandbox(const Volume& volume);

// Refuses a TaskManager that would not find its JobManager. A dry run does without this check.
void check_jobmanager(const WorkerSpec& spec);

struct HostPort {
  std::string host;
  int port = 0;
};
// Reads "host", "host:port" or "[v6]:port".
HostPort parse_host_port(std::string_view text, int default_port);

}  // namespace offergate
