#include "offergate/app/flink_import.h"

#include <algorithm>
#include <fstream>

#include "flink_upgrade.h"
#include "imported_application.h"
#include "offergate/base/error.h"
#include "offergate/codec/disclosure.h"
#include "offergate/codec/pool_json.h"
#include "offergate/mesos/masters.h"
#include "offergate/scheduler/blueprint.h"
#include "offergate/spec/flink_conf.h"
#include "offergate/spec/legacy_keys.h"
#include "yaml.h"

namespace offergate::app {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kManager = "mesos.resourcemanager.";
constexpr const char* kSecretKey = "mesos.resourcemanager.framework.secret";

std::string short_name(const std::string& key) {
  return key.starts_with(kManager) ? key.substr(kManager.size()) : key;
}

// Why an option of flink-mesos has no counterpart, and what to do instead. Null for any other.
const std::string* advice_for(const std::string& key) {
  static const TextMap advice{
      {"unused-offer-expiration",
       "the gateway declines an offer at once unless it is a candidate; offers.hold (5s) bounds that, and "
       "offers.idle_hold keeps offers on a dedicated cluster"},
      {"declined-offer-refuse-duration",
       "the refusal time follows from the reason for each decline, and new work revives offers at once; "
       "remove it"},
      {"artifactserver.port",
       "files are served on the API's own port; set listen, advertise_url and artifacts.flink"},
      {"artifactserver.ssl.enabled",
       "files are served as the API is; set tls.certificate and tls.key, or put a TLS proxy at "
       "advertise_url"},
      {"mesos.initial-tasks",
       "Flink 1.13 ignores it; set the pool's count, or let the driver request workers"},
      {"mesos.maximum-failed-tasks",
       "Flink 1.13 ignores it; failed workers are replaced with back-off, as the pool's restart says"}};
  const auto found = advice.find(short_name(key));
  return found == advice.end() ? nullptr : &found->second;
}

// A fault in one of these is a bad value. Any other task key has no counterpart at all.
bool has_pool_field(const std::string& key) {
  return contains({"mesos.constraints.hard.hostattribute", "tasks.cpus", "tasks.gpus", "tasks.disk",
                   "tasks.network.bandwidth", "tasks.port-assignments", "tasks.container.type",
                   "tasks.container.image.name", "tasks.container.volumes",
                   "tasks.container.docker.parameters", "tasks.container.docker.force-pull-image",
                   "tasks.uris", "tasks.hostname", "tasks.labels", "tasks.user"},
                  short_name(key));
}

bool is_for_jobmanager(const std::string& key) {
  for (const char* prefix :
       {"jobmanager.", "rest.", "web.", "historyserver.", "resourcemanager.", "blob.server."}) {
    if (key.starts_with(prefix)) return true;
  }
  return false;
}

// Why one of Flink's own options has no effect here, and what to do instead. Empty for most.
std::string why_without_effect(const std::string& key) {
  if (key.starts_with("jobmanager.memory.") || key.starts_with("containerized.master.") ||
      (key.starts_with("env.java.") && key.ends_with("opts.jobmanager")))
    return "only Flink's scripts apply it; put it on the command line that starts the JobManager";
  if (contains({"env.log.dir", "env.pid.dir", "env.ssh.opts", "env.stdout-err.redirect-to-file",
                "taskmanager.compute.numa"},
               key))
    return "it concerns Flink's scripts; a TaskManager runs in its sandbox and logs there";
  return "";
}

class Importer {
 public:
  Importer(const FlinkFile& file, bool writes_secret)
      : options_(file.options), warnings_(file.warnings), writes_secret_(writes_secret) {
    pool_.id = "flink";
    pool_.flink.emplace();
    jobmanager_["offergate.url"] = "http://127.0.0.1:8470";
    for (const auto& option : options_)
      within(printable(option.first), [&] { take(option.first, option.second); });
    allow_what_the_pool_names();
    try {
      check_jobmanager(*admit(pool_, admission_)->spec);
    } catch (const Refusal& refusal) {
      for (const std::string& message : refusal.messages())
        warnings_.push_back("the pool needs an edit: " + message);
    }
    if (!settings_.contains("master"))
      warnings_.emplace_back("the file has no mesos.master; set master, or the built-in one is used");
  }

  Json result() const {
    return {{"settings", settings_},
            {"pool", pool_to_json(pool_, Secrets::kStored)},
            {"jobmanager_config", jobmanager_},
            {"carried", carried_},
            {"not_carried", not_carried_},
            {"warnings", warnings_}};
  }

 private:
  struct Outcome {
    std::string target;
    std::string problem;  // Set when the key does not have its old effect.
  };

  void carried(const std::string& key, const std::string& target) {
    carried_.push_back({{"key", key}, {"to", target}});
  }
  void not_carried(const std::string& key, const std::string& reason) {
    not_carried_.push_back({{"key", key}, {"reason", reason}});
  }

  void set(const std::string& key, const std::string& setting, const std::string& value) {
    const std::vector<std::string> path = split(setting, '.');
    (path.size() == 1 ? settings_ : settings_[path.front()])[path.back()] = value;
    carried(key, "settings: " + setting);
  }

  void take(const std::string& key, const std::string& value) {
    if (const std::string* advice = advice_for(key)) return not_carried(key, *advice);
    if (is_legacy_task_key(key)) return take_task_key(key, value);
    if (key.starts_with("mesos.")) return take_framework_key(key, value);
    const Upgrade upgrade = upgrade_option(key, value, options_);
    std::string problem = upgrade.problem;
    std::vector<std::string> targets;
    for (const auto& [name, text] : upgrade.options) {
      const Outcome outcome = take_flink_key(name, text);
      if (problem.empty()) problem = outcome.problem;
      const std::string change = name != key ? ", as " + name : text != value ? ", as " + quote(text) : "";
      targets.push_back(outcome.target + change);
    }
    if (problem.empty()) return carried(key, join(targets, "; "));
    not_carried(key, problem);
  }

  void take_task_key(const std::string& key, const std::string& value) {
    try {
      carried(key, "pool: " + apply_legacy_key(key, value, options_, pool_));
      jobmanager_[key] = value;
    } catch (const Refusal& refusal) {
      if (has_pool_field(key)) throw;
      not_carried(key, refusal.what());
    }
  }

  void take_framework_key(const std::string& key, const std::string& value) {
    const std::string name = short_name(key);
    if (key == "mesos.master") {
      if (!value.starts_with("file://")) static_cast<void>(mesos::Masters(value, false));
      return set(key, "master", value);
    }
    if (key == "mesos.failover-timeout") {
      if (to_integer(value).value_or(-1) < 0) reject("{} is not a whole number of seconds", quote(value));
      return set(key, "mesos.failover_timeout", format_duration(parse_duration(value + "s")));
    }
    if (name == "framework.role") return set(key, "role", value);
    if (contains({"framework.name", "framework.principal", "framework.user"}, name))
      return set(key, "mesos" + name.substr(name.find('.')), value);
    if (key != kSecretKey) return not_carried(key, "flink-mesos 1.13 has no such option; remove it");
    if (!options_.contains("mesos.resourcemanager.framework.principal"))
      return not_carried(key, "Flink ignores a secret without a principal; remove it");
    if (writes_secret_) return set(key, "mesos.secret_file", "mesos.secret");
    not_carried(
        key, "a secret is never printed; put it in a file and set mesos.secret_file, or import with --out");
  }

  Outcome take_flink_key(const std::string& key, const std::string& value) {
    if (comes_from_offer(key) || (key == "taskmanager.bind-host" && value != "0.0.0.0" && value != "::")) {
      return {.problem =
                  "each TaskManager gets its address and ports from its offer; to fix a port's number, "
                  "list it in the pool's ports"};
    }
    // Flink 1.13's scripts took the quotes around JVM options off.
    const bool is_quoted = key.starts_with("env.java.") && value.size() > 1 && value.starts_with('"') &&
                           value.find('"', 1) == value.size() - 1;
    jobmanager_[key] = is_quoted ? value.substr(1, value.size() - 2) : value;
    warn_about(key, value);
    if (std::string problem = why_without_effect(key); !problem.empty())
      return {.problem = std::move(problem)};
    if (const std::string field = take_into_field(key, value); !field.empty()) return {"pool: " + field};
    if (is_for_jobmanager(key)) return {"the JobManager's config.yaml"};
    pool_.flink->conf[key] = value;
    return {"pool: flink.conf", how_to_serve(key, value)};
  }

  // Returns the field's name, or "" when the pool has none for the key.
  std::string take_into_field(const std::string& key, const std::string& value) {
    FlinkSpec& flink = *pool_.flink;
    if (key == "jobmanager.rpc.address") {
      const auto port = options_.find("jobmanager.rpc.port");
      const bool needs_brackets = value.find(':') != std::string::npos && !value.starts_with('[');
      flink.jobmanager = (needs_brackets ? "[" + value + "]" : value) + ":" +
                         (port == options_.end() ? "6123" : port->second);
      parse_host_port(flink.jobmanager, 6123);
      return "flink.jobmanager";
    }
    if (key == "jobmanager.rpc.port" && options_.contains("jobmanager.rpc.address"))
      return "flink.jobmanager";
    if (key == "taskmanager.memory.process.size") {
      pool_.memory = parse_flink_size(value);
      return "memory";
    }
    if (key == "taskmanager.numberOfTaskSlots") {
      const int64_t slots = to_integer(value).value_or(0);
      if (slots < 1 || slots > 100'000)
        reject("{} is not a number of slots; use a whole number from 1 up", quote(value));
      flink.slots = static_cast<int>(slots);
      return "flink.slots";
    }
    if (key == "env.java.home") {
      // The driver's own key insists on it, where Flink's falls back to the agent's Java.
      jobmanager_["offergate.java-home"] = flink.java_home = value;
      return "flink.java_home";
    }
    if (!key.starts_with(kVariablePrefix) || key.size() == kVariablePrefix.size()) return "";
    pool_.env[key.substr(kVariablePrefix.size())] = value;
    return "env";
  }

  // flink-mesos copied such a file from the JobManager's machine.
  std::string how_to_serve(const std::string& key, const std::string& path) {
    const std::string name = with_current_names({{key, ""}}).begin()->first;
    if (std::find(kKeysOfFiles.begin(), kKeysOfFiles.end(), name) == kKeysOfFiles.end()) return "";
    TextMap files{{fs::path(path).filename().string(), path}};
    if (name.ends_with("keytab") && !options_.contains("security.kerberos.krb5-conf.path"))
      files["krb5.conf"] = "/etc/krb5.conf";
    Json names = Json::array();
    for (const auto& [place, source] : files) names.push_back(place);
    warnings_.push_back(
        fmt::format("{}: flink-mesos copied this to its workers. Unless the agents have it, serve it: set "
                    "artifacts.files to {} "
                    "in the settings, and list {} in the pool's files or the JobManager's offergate.files",
                    key, dump_json(files), dump_json(names)));
    return "the key is kept, but nothing copies the file to the agents; a warning says how to serve it";
  }

  void warn_about(const std::string& key, const std::string& value) {
    if (contains({"jobmanager.rpc.address", "jobmanager.bind-host"}, key) && lower(value) == "localhost")
      warnings_.push_back(
          key + ": TaskManagers on other machines cannot reach localhost; name the JobManager's address");
    if (key.starts_with("env.java.") &&
        (value.find("$(") != std::string::npos || value.find('`') != std::string::npos))
      warnings_.push_back(key +
                          ": Flink's scripts ran the command in it, and offergate passes it on as text");
  }

  bool comes_from_offer(const std::string& key) const {
    const auto assigned = options_.find("mesos.resourcemanager.tasks.port-assignments");
    return (assigned != options_.end() && contains(split(assigned->second, ','), key)) ||
           contains({"taskmanager.rpc.port", "taskmanager.data.port", "metrics.internal.query-service.port",
                     "taskmanager.host", "taskmanager.resource-id"},
                    key);
  }

  void allow_what_the_pool_names() {
    if (!pool_.user.empty()) admission_.users.push_back(pool_.user);
    const Container container = pool_.container.value_or(Container());
    for (const Volume& volume : container.volumes) {
      if (volume.host_path.starts_with('/')) admission_.host_paths.push_back(volume.host_path);
    }
    for (const auto& [name, value] : container.parameters) {
      if (!contains(admission_.docker_parameters, name)) admission_.docker_parameters.push_back(name);
    }
    if (!admission_.users.empty()) settings_["allow"]["users"] = admission_.users;
    if (!admission_.host_paths.empty()) settings_["allow"]["host_paths"] = admission_.host_paths;
    if (!admission_.docker_parameters.empty())
      settings_["allow"]["docker_parameters"] = admission_.docker_parameters;
  }

  const TextMap& options_;
  std::vector<std::string> warnings_;
  bool writes_secret_;
  PoolSpec pool_;
  Admission admission_;
  TextMap jobmanager_;
  Json settings_ = Json::object();
  Json carried_ = Json::array();
  Json not_carried_ = Json::array();
};

// Flink's scripts also read this file line by line, so a value gets quotes only where YAML needs them.
std::string flink_yaml(const TextMap& options) {
  const auto spelled = [](const std::string& text) {
    const auto is_plain = [](char c) {
      return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
             std::string_view("._-/").find(c) != std::string_view::npos;
    };
    // YAML would make 010 a number, 1.10 another, and null nothing.
    const bool changes = text.empty() || text.starts_with('-') || lower(text) == "null" ||
                         (to_number(text) && std::to_string(to_integer(text).value_or(0)) != text);
    return std::all_of(text.begin(), text.end(), is_plain) && !changes ? text : dump_json(text);
  };
  std::string yaml;
  for (const auto& [key, value] : options) yaml += spelled(key) + ": " + spelled(value) + "\n";
  return yaml;
}

void write_new_files(const fs::path& folder, const TextMap& files) {
  for (const auto& [name, text] : files) {
    if (fs::exists(folder / name))
      reject("{} exists; remove it, or name another folder", (folder / name).string());
  }
  fs::create_directories(folder);
  for (const auto& [name, text] : files) {
    std::ofstream out(folder / name);
    // Any of them may hold a password.
    fs::permissions(folder / name, fs::perms::owner_read | fs::perms::owner_write);
    if (!(out << text << std::flush))
      reject("{} cannot be written; check the disk", (folder / name).string());
  }
}

}  // namespace

Json import_flink(const FlinkFile& file, const fs::path& out) {
  Json result = Importer(file, !out.empty()).result();
  if (!out.empty()) {
    const Json& settings = result.at("settings");
    const auto config = result.at("jobmanager_config").get<TextMap>();
    TextMap files{{"offergate.yaml", json_to_yaml(settings)},
                  {"pool.json", dump_json(result.at("pool"), 2) + "\n"},
                  {"application.json", dump_json(imported_application(result.at("pool"), config), 2) + "\n"},
                  {"config.yaml", flink_yaml(config)}};
    if (settings.contains("/mesos/secret_file"_json_pointer))
      files["mesos.secret"] = file.options.at(kSecretKey) + "\n";
    write_new_files(out, files);
  }
  for (const char* part : {"settings", "pool", "jobmanager_config"})
    result[part] = disclosed(result[part], Audience::kOwnersLog, part);
  return result;
}

}  // namespace offergate::app
