#include "offergate/spec/admission.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "offergate/base/error.h"
#include "offergate/spec/flink_conf.h"
#include "private_launch.h"

namespace offergate {
namespace {

using Faults = std::vector<std::string>;

bool climbs(const std::filesystem::path& path) {
  return std::find(path.begin(), path.end(), "..") != path.end();
}

std::string host_path_fault(std::string_view field, const std::string& path) {
  return fmt::format("{}: the host path {} is not allowed; ask the operator to list it in allow.host_paths",
                     field, quote(path));
}

void check_container(const Admission& admission, const Container& container, const Sizing& sizing,
                     Faults& faults) {
  if (container.docker && sizing.request.scalars.gpus > 0) {
    faults.emplace_back(
        "container.type: Mesos gives GPUs only to its own containerizer; use \"mesos\", which also runs "
        "Docker images");
  }
  if (container.docker && container.image.empty())
    faults.emplace_back("container.image: the Docker containerizer needs an image");
  if (!container.docker && !container.parameters.empty()) {
    faults.emplace_back(
        "container.parameters: these are options of `docker run`; set container.type to \"docker\" or remove "
        "them");
  }
  for (const auto& [key, value] : container.parameters) {
    if (contains(admission.docker_parameters, key)) continue;
    faults.push_back(fmt::format(
        "container.parameters: {} is not allowed; ask the operator to list it in allow.docker_parameters",
        quote(key)));
  }
  for (const Volume& volume : container.volumes) {
    if (leaves_sandbox(volume) && !is_beneath(volume.host_path, admission.host_paths)) {
      faults.push_back(host_path_fault("container.volumes", volume.host_path));
    }
    if (volume.container_path.empty() || climbs(volume.container_path)) {
      faults.emplace_back("container.volumes: container_path must be a path without '..'");
    }
    if (!volume.host_path.empty() && !volume.host_path.starts_with('/') &&
        !volume.container_path.starts_with('/')) {
      faults.emplace_back(
          "container.volumes: Mesos mounts no part of the sandbox on another; make container_path absolute");
    }
    // `docker run -v` splits at colons, so one could smuggle in another host path.
    if (container.docker && (volume.host_path + volume.container_path).find(':') != std::string::npos) {
      faults.emplace_back("container.volumes: Docker cannot mount a path that holds ':'; rename it");
    }
  }
}

// They reach a command through Docker's --env-file.
void check_variables_for_docker(const WorkerSpec& spec, Faults& faults) {
  if (spec.flink || !spec.container || !spec.container->docker) return;
  for (const auto& [name, value] : spec.env) {
    if (!is_one_line(value))
      faults.push_back(
          fmt::format("env: {} has a line break, which Docker takes only as an argument that `ps` shows; "
                      "encode it, as with base64",
                      quote(name)));
  }
}

// The keys of flink.conf arrive in the first file, which Flink 1.20 ignores beside the second.
void check_fetched_conf(const WorkerSpec& spec, Faults& faults) {
  if (!spec.flink || spec.flink->conf.empty()) return;
  for (const char* place : {"conf/config.yaml", "conf/flink-conf.yaml"}) {
    const auto lands_there = [&](const Uri& uri) { return place_in_sandbox(uri) == place; };
    const bool is_named = contains(spec.files, place);
    if (is_named || std::ranges::any_of(spec.uris, lands_there))
      faults.push_back(
          fmt::format("{}: {} collides with the file that holds flink.conf; move its keys to flink.file_conf",
                      is_named ? "files" : "uris", place));
  }
}

void check_passwords_in_uris(const WorkerSpec& spec, Faults& faults) {
  for (const Uri& uri : spec.uris) {
    if (has_password(uri.value))
      faults.push_back(
          fmt::format("uris: the URL for {} has a password, which Mesos would show; use a signed URL or a "
                      "file that the gateway serves, or ask the operator for allow.variables_in_tasks",
                      quote(place_in_sandbox(uri))));
  }
}

void check_uris(const WorkerSpec& spec, Faults& faults) {
  for (const Uri& uri : spec.uris) {
    if (uri.value.empty() || uri.value.starts_with('-') || has_control_characters(uri.value)) {
      faults.push_back(
          fmt::format("uris: {} is not a URI; write it like https://host/file.tgz", quote(uri.value)));
    }
    if (uri.output_file.starts_with('/') || climbs(uri.output_file)) {
      faults.emplace_back("uris: output_file must stay inside the sandbox; use a relative path without '..'");
    }
  }
}

void check_ports(const WorkerSpec& spec, const Sizing& sizing, Faults& faults) {
  std::set<std::string> names;
  std::set<int> numbers;
  for (const PortSpec& port : spec.ports) {
    if (!port.name.empty() && !names.insert(port.name).second) {
      faults.push_back(
          fmt::format("ports: the name {} appears twice; give each port its own", quote(port.name)));
    }
    if (port.port != 0 && !numbers.insert(port.port).second) {
      faults.push_back(fmt::format("ports: port {} appears twice; name it once", port.port));
    }
  }
  if (!spec.flink) return;
  for (const std::string& name : sizing.port_names) {
    if (!spec.flink->conf.contains(name)) continue;
    faults.push_back(
        fmt::format("flink.conf: {} comes from the offer; remove it, and to fix the number put "
                    "{{\"name\": \"{}\", \"port\": N}} in ports",
                    name, name));
  }
  if (spec.flink->conf.contains("taskmanager.resource-id")) {
    faults.emplace_back("flink.conf: taskmanager.resource-id is always the worker's id; remove it");
  }
}

void check_health_check(const HealthCheck& check, const Sizing& sizing, Faults& faults) {
  if (check.kind == HealthCheck::Kind::kCommand || sizing.find_port(check.port)) return;
  std::vector<std::string> names = sizing.port_names;
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) names[i] = fmt::format("PORT{}", i);
  }
  faults.push_back(
      fmt::format(R"(health_check.{}.port: the pool has no port {}; add {{"name": "{}"}} to ports{})",
                  check.kind == HealthCheck::Kind::kHttp ? "http" : "tcp", quote(check.port), check.port,
                  names.empty() ? "" : ", or use one of: " + join(names, ", ")));
}

}  // namespace

bool is_beneath(const std::string& path, const std::vector<std::string>& roots) {
  return !climbs(path) && std::any_of(roots.begin(), roots.end(), [&](const std::string& root) {
    const auto relative = std::filesystem::path(path).lexically_relative(root);
    return !relative.empty() && !climbs(relative);
  });
}

bool leaves_sandbox(const Volume& volume) {
  return volume.host_path.starts_with('/') || climbs(volume.host_path);
}

void Admission::check(const WorkerSpec& spec, const Sizing& sizing) const {
  Faults faults;
  try {
    steps.check(sizing.container);
  } catch (const Refusal& too_large) {
    faults = too_large.messages();
  }
  if (!spec.role.empty() && !roles.empty() && !contains(roles, spec.role)) {
    faults.push_back(fmt::format("role: the gateway does not subscribe to {}; use one of: {}",
                                 quote(spec.role), join(roles, ", ")));
  }
  if (!spec.user.empty() && !contains(users, spec.user)) {
    faults.push_back(
        fmt::format("user: {} is not allowed; ask the operator to list it in allow.users", quote(spec.user)));
  }
  for (const std::string& name : spec.files) {
    if (!contains(files, name)) {
      faults.push_back(fmt::format("files: the gateway's artifacts.files setting has no {}; {}", quote(name),
                                   suggest(name, files)));
    }
  }
  if (spec.container) check_container(*this, *spec.container, sizing, faults);
  if (!variables_in_tasks) {
    check_variables_for_docker(spec, faults);
    check_fetched_conf(spec, faults);
    check_passwords_in_uris(spec, faults);
  }
  check_uris(spec, faults);
  check_ports(spec, sizing, faults);
  if (spec.health_check) check_health_check(*spec.health_check, sizing, faults);
  if (!faults.empty()) throw Refusal(std::move(faults));
}

void check_jobmanager(const WorkerSpec& spec) {
  if (!spec.flink || !spec.flink->jobmanager.empty()) return;
  for (const auto& [key, value] : merged_conf(*spec.flink)) {
    if (key.starts_with("high-availability") || key == "jobmanager.rpc.address") return;
  }
  reject(
      "flink.jobmanager: a TaskManager needs its JobManager; give \"host:6123\", or high-availability.* keys "
      "in flink.conf");
}

HostPort parse_host_port(std::string_view text, int default_port) {
  text = trim(text);
  const size_t colon = text.ends_with(']') ? std::string_view::npos : text.rfind(':');
  const int64_t port =
      colon == std::string_view::npos ? default_port : to_integer(text.substr(colon + 1)).value_or(-1);
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const bool well_formed = std::all_of(host.begin(), host.end(), [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '.' || c == '_' ||
           (bracketed && c == ':');
  });
  if (host.empty() || !well_formed || port < 0 || port > 65535) {
    reject("{} is not an address; write it as host:port, like example.org:{}", quote(text), default_port);
  }
  return {std::string(host), static_cast<int>(port)};
}

}  // namespace offergate
