#include "offergate/spec/launch_command.h"

#include <fmt/core.h>

#include <algorithm>

#include "flink_launch.h"
#include "flink_options.h"
#include "offergate/spec/shell_words.h"
#include "private_launch.h"

namespace offergate {
namespace {

constexpr const char* kBecomeOwnerScript =
#include "become-sandbox-owner.sh.inc"
    ;
// Mesos's default for --sandbox_directory.
constexpr const char* kSandboxInImage = "/mnt/mesos/sandbox";
constexpr int kNotFoundStatus = 127;
constexpr int kKilledStatus = 137;

bool has_image(const WorkerSpec& spec) { return spec.container && !spec.container->image.empty(); }
bool under_docker(const WorkerSpec& spec) { return spec.container && spec.container->docker; }

// Puts a fixed script in front, which takes `arguments` and then runs the rest.
void run_through(const char* script, LaunchCommand& command, const std::vector<std::string>& arguments = {}) {
  command.argv.insert(command.argv.begin(), arguments.begin(), arguments.end());
  command.argv.insert(command.argv.begin(), {"/bin/sh", "-c", script, "offergate"});
}

// Mesos has no volume without a source, so a folder in the sandbox becomes one.
void give_volumes_a_source(Container& container, LaunchCommand& command) {
  std::vector<Volume> volumes;
  for (Volume& volume : container.volumes) {
    if (volume.host_path.empty() && volume.container_path.starts_with('/')) {
      volume.host_path = fmt::format("volume-{}", volumes.size());
    } else if (volume.host_path.empty() && container.image.empty()) {
      run_through(R"(/bin/mkdir -p -- "$1" && shift && exec "$@")", command, {volume.container_path});
      continue;
    } else if (volume.host_path.empty()) {
      volume.host_path = volume.container_path;
      volume.container_path = fmt::format("{}/{}", kSandboxInImage, volume.host_path);
    }
    volumes.push_back(std::move(volume));
  }
  container.volumes = std::move(volumes);
}

// Flink's image has an entry point that turns into user 9999, who may not enter the sandbox.
void take_over_docker_image(Container& container, LaunchCommand& command) {
  const auto add_unless_given = [&](const char* key, const char* value) {
    const bool given = std::any_of(container.parameters.begin(), container.parameters.end(),
                                   [&](const auto& parameter) { return parameter.first == key; });
    if (!given) container.parameters.emplace_back(key, value);
    return !given;
  };
  add_unless_given("entrypoint", "");
  if (!add_unless_given("user", "0")) return;
  run_through(kBecomeOwnerScript, command);
  // Docker sets HOME to root's, so the script cannot tell the pool's own from it.
  if (command.env.contains("HOME")) command.env["OFFERGATE_HOME"] = command.env.at("HOME");
}

// Only the agent knows a sandbox's path. Docker sets a HOME itself, and so does a TaskManager's start script.
void add_home(const WorkerSpec& spec, LaunchCommand& command) {
  if (spec.flink || under_docker(spec)) return;
  const auto is_kept_by_shell = [](const auto& variable) { return is_shell_name(variable.first); };
  if (has_image(spec)) {
    command.env["HOME"] = kSandboxInImage;
  } else if (std::all_of(command.env.begin(), command.env.end(), is_kept_by_shell)) {
    run_through(R"(export HOME="${HOME:-$PWD}"; exec "$@")", command);
  } else {
    command.env["HOME"] = "/proc/self/cwd";
  }
}

TextMap own_variables(const PoolSpec& spec) { return spec.flink ? flink_variables(spec) : spec.env; }

// From "Command exited with status 3", or -1.
int exit_status_in(std::string_view message) {
  constexpr std::string_view kBefore = "exited with status ";
  const size_t at = message.find(kBefore);
  return at == std::string_view::npos
             ? -1
             : static_cast<int>(to_integer(message.substr(at + kBefore.size())).value_or(-1));
}

}  // namespace

std::string address_on(const AgentInfo& agent, int port) {
  const std::string& host = host_of(agent);
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

LaunchCommand build_command(const PoolSpec& spec, const Sizing& sizing, const LaunchSettings& settings,
                            const LaunchTarget& target) {
  LaunchCommand command{.argv = spec.argv, .env = spec.env, .container = spec.container};
  command.env["OFFERGATE_WORKER_ID"] = target.worker_id;
  command.env["OFFERGATE_POOL"] = spec.id;
  for (size_t i = 0; i < spec.ports.size(); ++i)
    command.env[fmt::format("PORT{}", i)] = std::to_string(target.ports[i]);
  if (target.gang_variables) {
    for (const auto& [name, value] : *target.gang_variables) command.env[name] = value;
    command.env["OFFERGATE_RANK"] = std::to_string(target.rank);
  }
  command.uris = downloads_of(spec, settings, target.salt);
  if (spec.health_check) {
    const std::optional<size_t> port = sizing.find_port(spec.health_check->port);
    command.check = {*spec.health_check, port ? target.ports[*port] : 0};
  }
  if (spec.flink) add_flink(spec, sizing, settings, target, command);
  const bool has_own_home = command.env.contains("HOME");
  if (!settings.variables_in_tasks) move_to_file(own_variables(spec), spec, command);
  add_downloads_of_private_files(settings, target, command);
  if (!has_own_home) add_home(spec, command);
  if (command.container) give_volumes_a_source(*command.container, command);
  if (spec.flink && under_docker(spec)) take_over_docker_image(*command.container, command);
  return command;
}

bool fetches_from_gateway(const PoolSpec& spec, const LaunchSettings& settings) {
  if (!spec.files.empty() || (spec.flink && fetches_flink_files(spec, settings))) return true;
  return (!settings.variables_in_tasks && !spec.env.empty()) ||
         std::ranges::any_of(spec.uris, [&](const Uri& uri) { return is_redirected(uri, settings); });
}

std::string explain_exit(const WorkerSpec& spec, const LaunchSettings& settings, std::string_view message) {
  const int status = exit_status_in(message);
  std::string cause = spec.flink ? explain_start_failure(spec, settings, status) : "";
  if (!spec.flink && status == kNotFoundStatus) {
    cause =
        fmt::format("the program {} was not found, or one that it runs; install it, or give its full path",
                    quote(spec.argv.front()));
  } else if (under_docker(spec) && status == kKilledStatus) {
    cause = "it was killed, as Docker does at the memory limit";
  }
  return cause.empty() ? "" : ": " + cause;
}

bool lacked_port(std::string_view message) { return message.find(kPortIsTaken) != std::string_view::npos; }

}  // namespace offergate
