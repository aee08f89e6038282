#include "offergate/spec/application_spec.h"

#include <algorithm>

#include "offergate/base/error.h"
#include "offergate/spec/flink_conf.h"
#include "offergate/spec/sizing.h"

namespace offergate {
namespace {

constexpr const char* kFetchedJar = "job/job.jar";
constexpr std::array kFirstSavepointKeys{"execution.state-recovery.path", "execution.savepoint.path"};
constexpr std::array kStateFolderKeys{"execution.checkpointing.dir", "state.checkpoints.dir",
                                      "execution.checkpointing.savepoint-dir", "state.savepoints.dir"};

// With an image, file:// names a file of the host, which only the fetcher can see.
std::string path_in_place(const ApplicationVersion& version) {
  const std::string& jar = version.jar;
  const bool has_image = version.jobmanager.container && !version.jobmanager.container->image.empty();
  const size_t colon = jar.find(":/");
  if (colon == std::string::npos) return jar;
  const std::string scheme = lower(jar.substr(0, colon));
  if (scheme != "local" && (scheme != "file" || has_image)) return "";
  return "/" + jar.substr(std::min(jar.find_first_not_of('/', colon + 1), jar.size()));
}

bool has_key_of(const TextMap& conf, std::initializer_list<const char*> keys) {
  return std::any_of(keys.begin(), keys.end(), [&](const char* key) { return conf.contains(key); });
}

// The pool's own keys win over the application's, and those over ours.
PoolSpec pool_of(const ApplicationSpec& application, PoolSpec pool, TextMap defaults) {
  pool.application = application.id;
  pool.owner_managed = true;
  pool.preemptible = application.preemptible;
  FlinkSpec& flink = pool.flink.value();
  for (const auto& [key, value] : application.conf) {
    if (!flink.file_conf.contains(key)) flink.conf.emplace(key, value);
  }
  const TextMap given = merged_conf(flink);
  if (application.is_session() && !application.state_dir.empty()) {
    defaults["execution.checkpointing.dir"] = application.state_dir + "/checkpoints";
    defaults["execution.checkpointing.savepoint-dir"] = application.state_dir + "/savepoints";
  }
  for (auto& [key, value] : defaults) {
    if (!given.contains(key)) flink.conf[key] = std::move(value);
  }
  return pool;
}

// One spelling for the many that reach a folder, with a final slash.
std::string canonical_folder(std::string_view uri) {
  static const TextMap same_store{
      {"s3a", "s3"}, {"s3n", "s3"}, {"s3p", "s3"}, {"wasbs", "wasb"}, {"abfss", "abfs"}};
  const size_t colon = uri.find(':');
  const std::string scheme = lower(uri.substr(0, colon));
  const auto alias = same_store.find(scheme);
  const std::filesystem::path rest = fmt::format("/{}/", uri.substr(colon + 1));
  return (alias == same_store.end() ? scheme : alias->second) + ":" + rest.lexically_normal().string();
}

void check_keys(const ApplicationSpec& application, const std::string& field, const TextMap& conf,
                std::vector<std::string>& faults) {
  const bool recovers_by_itself =
      is_highly_available(with_current_names(application.conf)) || application.is_session();
  for (const auto& [key, value] : conf) {
    const auto fault = [&, &name = key](std::string_view cause) {
      faults.push_back(fmt::format("{}: {} {}", field, quote(name), cause));
    };
    if (key.starts_with("offergate.") && key != "offergate.ca-file")
      fault("is for a JobManager that you start yourself; use the fields of taskmanager");
    if (key.starts_with("mesos.")) fault("describes a TaskManager; move it to taskmanager.flink.conf");
    if (key.starts_with("kubernetes.operator."))
      fault(key.find("savepoint") == std::string::npos
                ? "is for Flink's Kubernetes operator; remove it, and see upgrade, stable_after and retries"
                : "is for Flink's Kubernetes operator; use the field savepoints, with interval and keep");
    if ((key == "high-availability.type" || key == "high-availability") &&
        lower(value).find("kubernetes") != std::string::npos)
      fault(
          "needs Kubernetes; remove the high-availability keys, since the gateway recovers a job from its "
          "state_dir");
    const bool names_savepoint =
        std::find(kFirstSavepointKeys.begin(), kFirstSavepointKeys.end(), key) != kFirstSavepointKeys.end();
    if (names_savepoint && (field != "conf" || !application.keeps_state()))
      fault("counts only in the conf of an application with a jar and a state_dir; put it there");
    if (names_savepoint && trim(value).empty()) fault("is empty; name the savepoint, or remove the key");
    if (std::find(kStateFolderKeys.begin(), kStateFolderKeys.end(), key) == kStateFolderKeys.end()) continue;
    if (!application.state_dir.empty()) {
      fault("follows from state_dir; remove it");
    } else if (!recovers_by_itself) {
      fault("names a folder in which the next JobManager would not look; set state_dir in its place");
    }
  }
}

}  // namespace

PoolSpec taskmanager_pool(const ApplicationSpec& application) {
  // A TaskManager may be up before its JobManager, and Flink would then wait 10 or 30 s.
  PoolSpec pool = pool_of(application, application.taskmanager,
                          {{"cluster.registration.error-delay", "200"},
                           {"cluster.registration.refused-registration-delay", "1000"}});
  pool.id = taskmanager_pool_id(application.id);
  const FlinkSpec& flink = pool.flink.value();
  if (!flink.worker && !pool.memory &&
      !has_key_of(flink.conf, {"taskmanager.memory.process.size", "taskmanager.memory.flink.size",
                               "taskmanager.memory.task.heap.size", "taskmanager.heap.size"}))
    pool.memory = 1728 * kMiB;
  return pool;
}

PoolSpec jobmanager_pool(const ApplicationSpec& application) {
  TextMap defaults;
  if (!application.is_session()) defaults["web.cancel.enable"] = "false";
  if (application.keeps_state()) defaults["execution.checkpointing.interval"] = "1 min";
  // Flink would fail a job that has waited five minutes to get its GPUs back.
  if (application.preemptible) defaults["slot.request.timeout"] = "30 d";
  PoolSpec pool = pool_of(application, application.jobmanager, std::move(defaults));
  pool.id = application.id;
  FlinkSpec& flink = pool.flink.value();
  flink.is_jobmanager = true;
  if (!pool.memory &&
      !has_key_of(flink.conf, {"jobmanager.memory.process.size", "jobmanager.memory.flink.size",
                               "jobmanager.memory.heap.size", "jobmanager.heap.size"}))
    pool.memory = 1600 * kMiB;

  // Flink drops a TaskManager that differs from what it asked for.
  std::erase_if(flink.conf, [](const auto& entry) { return entry.first.starts_with("taskmanager.memory."); });
  for (const auto& [key, value] :
       size_worker(taskmanager_pool(application), {}).process.value().dynamic_configs())
    std::erase(flink.conf[key] = value, '"');
  if (application.is_session()) return pool;
  flink.conf["web.submit.enable"] = "false";
  if (path_in_place(application).empty())
    pool.uris.push_back({.value = application.jar, .output_file = kFetchedJar, .extract = false});
  return pool;
}

void name_cluster(PoolSpec& pool, const std::string& name) {
  constexpr const char* kKey = "high-availability.cluster-id";
  const TextMap given = merged_conf(pool.flink.value());
  if (is_highly_available(given) && !given.contains(kKey)) pool.flink->conf[kKey] = name;
}

std::string jar_on_agent(const ApplicationVersion& version) {
  const std::string path = path_in_place(version);
  return path.empty() && !version.is_session() ? kFetchedJar : path;
}

std::string first_savepoint(const ApplicationVersion& version) {
  for (const char* key : kFirstSavepointKeys) {
    if (version.conf.contains(key)) return version.conf.at(key);
  }
  return "";
}

std::vector<std::string> folders_in_conf(const ApplicationSpec& application) {
  std::vector<std::string> folders;
  for (const PoolSpec* process : {&application.jobmanager, &application.taskmanager}) {
    const PoolSpec pool = pool_of(application, *process, {});
    for (const auto& [key, value] : pool.flink.value().conf) {
      if (std::ranges::count(kStateFolderKeys, key) > 0 || key == "high-availability.storageDir")
        folders.push_back(value);
    }
  }
  return folders;
}

std::string state_uri(std::string_view text) {
  text = trim(text);
  std::string uri = (text.starts_with('/') ? "file://" : "") + std::string(text);
  const size_t colon = uri.find(":/");
  if (colon != std::string::npos) uri.erase(uri.find_last_not_of('/') + 1);
  const std::string scheme = lower(uri.substr(0, colon));
  if (colon == std::string::npos || colon == 0 || uri.size() <= colon + 1 ||
      scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-.") != std::string::npos)
    reject(
        "{} is neither a URI nor a full path; write it like s3://bucket/clicks or file:///mnt/flink/clicks",
        quote(text));
  if (scheme != "file") return uri;
  if (uri.compare(colon, 3, "://") == 0 && uri.at(colon + 3) != '/')
    reject("{} has two slashes, so Flink takes its first folder for a host; write file:///", quote(text));
  return "file://" + std::filesystem::path(uri.substr(colon + 1)).lexically_normal().string();
}

bool lies_in(std::string_view uri, std::string_view folder) {
  return !uri.empty() && !folder.empty() && canonical_folder(uri).starts_with(canonical_folder(folder));
}

void check_application(const ApplicationSpec& application) {
  std::vector<std::string> faults;
  const auto need = [&](bool is_given, const char* field, const char* what) {
    if (is_given) faults.push_back(fmt::format("{}: this needs {}; add that, or remove this", field, what));
  };
  if (application.is_session()) {
    need(!application.main_class.empty(), "class", "a jar");
    need(!application.args.empty(), "args", "a jar");
  }
  if (!application.keeps_state()) {
    const char* lacking = application.is_session() ? "a jar and a state_dir" : "a state_dir";
    need(application.upgrade != Upgrade::kStateless, "upgrade", lacking);
    need(application.savepoints.interval.has_value(), "savepoints.interval", lacking);
  }
  if (application.upgrade_timeout <= application.stable_after)
    faults.emplace_back(
        "upgrade_timeout: no version could be stable in time; make it longer than stable_after");
  check_keys(application, "conf", application.conf, faults);
  check_keys(application, "jobmanager.flink.conf", merged_conf(application.jobmanager.flink.value()), faults);
  if (!faults.empty()) throw Refusal(std::move(faults));
}

}  // namespace offergate
