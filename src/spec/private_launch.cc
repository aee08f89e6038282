#include "private_launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "offergate/spec/file_keys.h"
#include "offergate/spec/shell_words.h"

namespace offergate {
namespace {

constexpr const char* kVariablesFile = "offergate.env";
constexpr size_t kKeyLength = 32;

std::string key_for(const LaunchSettings& settings, std::string_view kind, const std::string& salt,
                    const std::string& subject) {
  return settings.sign(fmt::format("{}\n{}\n{}", kind, salt, subject)).substr(0, kKeyLength);
}

bool is_http(std::string_view url) { return url.starts_with("http://") || url.starts_with("https://"); }

// What stands between the scheme and the host.
std::string_view user_in(std::string_view url) {
  const size_t scheme = url.find("://");
  if (scheme == std::string_view::npos) return {};
  const std::string_view rest = url.substr(scheme + 3);
  const size_t at = rest.substr(0, rest.find('/')).rfind('@');
  return at == std::string_view::npos ? std::string_view() : rest.substr(0, at);
}

// Mesos makes a query part of the file's name, and then takes no archive for one. Its cache does the same
// whatever the output file is.
Uri without_query_in_name(Uri uri) {
  const std::string place = place_in_sandbox({.value = uri.value});
  if (place.empty() || uri.value.ends_with("/" + place) || uri.value == place) return uri;
  uri.output_file = place_in_sandbox(uri);
  uri.cache = uri.cache && (!uri.extract || uri.executable);
  return uri;
}

std::string in_single_quotes(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string_view(R"('\'')") : std::string_view(&c, 1);
  return quoted + "'";
}

// Where /bin/sh is bash, setting one of these ends the shell.
bool is_settable(const std::string& name) {
  return is_shell_name(name) &&
         !contains({"UID", "EUID", "PPID", "OPTIND", "SHELLOPTS", "BASHOPTS", "BASH_VERSINFO"}, name);
}

// They choose GPUs before the worker starts, and the agent's own choice must be able to replace them.
bool is_for_agent(const std::string& name) {
  return contains({"CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES", "NVIDIA_DRIVER_CAPABILITIES"}, name);
}

// A shell cannot set every name, so `env` sets the others.
std::string shell_lines(const TextMap& variables) {
  std::string lines;
  std::string others;
  for (const auto& [name, value] : variables) {
    const std::string word = in_single_quotes(name + "=" + value);
    if (is_settable(name)) {
      lines += "export " + word + "\n";
    } else {
      others += " " + word;
    }
  }
  return others.empty() ? lines : lines + "set -- /usr/bin/env --" + others + " \"$@\"\n";
}

std::vector<std::string> with_private_variables(std::vector<std::string> argv) {
  const std::string script = fmt::format(R"(. "${{MESOS_SANDBOX:-.}}/{}"; exec "$@")", kVariablesFile);
  argv.insert(argv.begin(), {"/bin/sh", "-c", script, "offergate"});
  return argv;
}

}  // namespace

bool has_credentials(std::string_view url) {
  return !user_in(url).empty() || url.find('?', url.find("://")) != std::string_view::npos;
}

// Over HTTP a user alone can be a token. In Azure's container@account it is none.
bool has_password(std::string_view url) {
  return is_http(url) ? !user_in(url).empty() : user_in(url).find(':') != std::string_view::npos;
}

// Mesos's fetcher takes a redirect only to HTTP and HTTPS, and its curl drops a password on the way.
bool is_redirected(const Uri& uri, const LaunchSettings& settings) {
  return !settings.variables_in_tasks && is_http(uri.value) && has_credentials(uri.value) &&
         !has_password(uri.value);
}

std::string worker_files_key(const LaunchSettings& settings, const LaunchTarget& target) {
  return key_for(settings, "worker", target.salt, target.worker_id);
}

std::map<std::string, PoolFile> pool_files(const PoolSpec& spec, const LaunchSettings& settings,
                                           const std::string& salt) {
  std::map<std::string, PoolFile> files;
  for (const Uri& uri : spec.uris) {
    if (is_redirected(uri, settings)) files[key_for(settings, "pool", salt, uri.value)].location = uri.value;
  }
  for (const std::string& name : spec.files) {
    if (const auto found = settings.named_files.find(name); found != settings.named_files.end())
      files[key_for(settings, "pool", salt, found->second.value)].served = found->second.value;
  }
  return files;
}

std::vector<Uri> downloads_of(const PoolSpec& spec, const LaunchSettings& settings, const std::string& salt) {
  const auto behind_key = [&](Uri uri) {
    // Mesos's cache reads an archive's kind from this name. An escaped slash in it would match no route.
    std::string name = place_in_sandbox({.value = uri.value});
    if (has_credentials(uri.value)) std::ranges::replace(name, '%', '_');
    uri.output_file = place_in_sandbox(uri);
    uri.value = fmt::format("{}/pools/{}/{}/{}", settings.files_url, spec.id,
                            key_for(settings, "pool", salt, uri.value), name.empty() ? "file" : name);
    return uri;
  };
  std::vector<Uri> downloads;
  downloads.reserve(spec.uris.size() + spec.files.size());
  for (const Uri& uri : spec.uris)
    downloads.push_back(is_redirected(uri, settings) ? behind_key(uri) : without_query_in_name(uri));
  for (const std::string& name : spec.files) {
    if (const auto found = settings.named_files.find(name); found != settings.named_files.end())
      downloads.push_back(behind_key(found->second));
  }
  return downloads;
}

void move_to_file(const TextMap& variables, const PoolSpec& spec, LaunchCommand& command) {
  // The image's entry point runs first, so Docker itself must set them. Its file has a line for each.
  const bool is_for_docker = !spec.flink && spec.container && spec.container->docker;
  TextMap moved;
  for (const auto& [name, value] : variables) {
    const auto given = command.env.find(name);
    if (given == command.env.end() || given->second != value || is_for_agent(name)) continue;
    if (!is_for_docker || is_one_line(value)) moved.insert(command.env.extract(given));
  }
  if (moved.empty()) return;
  std::string& file = command.private_files[kVariablesFile];
  if (is_for_docker) {
    for (const auto& [name, value] : moved) file += fmt::format("{}={}\n", name, value);
    command.container.value().parameters.emplace_back("env-file", kVariablesFile);
    return;
  }
  file = shell_lines(moved);
  command.argv = with_private_variables(std::move(command.argv));
  if (spec.health_check && spec.health_check->kind == HealthCheck::Kind::kCommand)
    command.check.value().argv = with_private_variables(std::move(command.check.value().argv));
}

void add_downloads_of_private_files(const LaunchSettings& settings, const LaunchTarget& target,
                                    LaunchCommand& command) {
  if (command.private_files.empty()) return;
  const std::string folder = fmt::format("{}/workers/{}/{}/", settings.files_url, target.worker_id,
                                         worker_files_key(settings, target));
  for (const auto& [place, text] : command.private_files) {
    command.uris.push_back({.value = folder + std::filesystem::path(place).filename().string(),
                            .output_file = place,
                            .extract = false});
  }
}

}  // namespace offergate
