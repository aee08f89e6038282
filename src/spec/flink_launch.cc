#include "flink_launch.h"

#include <fmt/core.h>

#include <array>

#include "flink_options.h"
#include "jvm_options.h"
#include "offergate/spec/flink_conf.h"
#include "offergate/spec/shell_words.h"

namespace offergate {
namespace {

constexpr const char* kStartScript =
#include "start-flink.sh.inc"
    ;
constexpr const char* kCheckScript =
#include "check-taskmanager.sh.inc"
    ;

constexpr const char* kJobManagerCheckScript =
#include "check-jobmanager.sh.inc"
    ;

constexpr const char* kConfigFile = "conf/config.yaml";
constexpr const char* kJvmOptions = "OFFERGATE_JVM_OPTIONS";

constexpr Duration kCheckInterval = 2s;
// Mesos reports no failure for this long. A JVM seldom needs more.
constexpr Duration kStartGrace = 30s;
constexpr Duration kDefaultPatience = 90s;
// Flink's own default. A driver's next JobManager adopts the workers, and the lease bounds their wait.
constexpr Duration kPatienceUnderOwner = 5min;
constexpr Duration kJobManagerGrace = 10min;

// Flink's launch scripts would take these from the stock configuration; real jobs need them on Java 17.
constexpr std::array kExported{"java.base/sun.net.util",
                               "java.rmi/sun.rmi.registry",
                               "jdk.compiler/com.sun.tools.javac.api",
                               "jdk.compiler/com.sun.tools.javac.file",
                               "jdk.compiler/com.sun.tools.javac.parser",
                               "jdk.compiler/com.sun.tools.javac.tree",
                               "jdk.compiler/com.sun.tools.javac.util",
                               "java.security.jgss/sun.security.krb5"};
constexpr std::array kOpened{"java.lang",
                             "java.net",
                             "java.io",
                             "java.nio",
                             "sun.nio.ch",
                             "java.lang.reflect",
                             "java.text",
                             "java.time",
                             "java.util",
                             "java.util.concurrent",
                             "java.util.concurrent.atomic",
                             "java.util.concurrent.locks"};

std::string yaml_string(std::string_view text) {
  std::string escaped;
  for (char c : text) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return '"' + printable(escaped) + '"';
}

std::string yaml_line(std::string_view key, std::string_view value) {
  return yaml_string(key) + ": " + yaml_string(value) + "\n";
}

bool uses_served_flink(const WorkerSpec& spec, const LaunchSettings& settings) {
  return spec.flink->home.empty() && !settings.flink_files.empty();
}

std::string flink_home(const WorkerSpec& spec, const LaunchSettings& settings) {
  if (uses_served_flink(spec, settings)) return "flink";
  return spec.flink->home.empty() ? settings.flink_home : spec.flink->home;
}

// The variables that Flink's scripts, or flink-mesos, make of keys.
TextMap variables_of(const TextMap& conf, const FlinkSpec& flink) {
  const std::string_view prefix = flink.is_jobmanager ? "containerized.master.env." : kVariablePrefix;
  TextMap variables;
  for (auto entry = conf.lower_bound(prefix); entry != conf.end() && entry->first.starts_with(prefix);
       ++entry)
    variables[entry->first.substr(prefix.size())] = entry->second;
  variables.erase("");
  for (const auto& [key, name] :
       {std::pair("env.hadoop.conf.dir", "HADOOP_CONF_DIR"), std::pair("env.yarn.conf.dir", "YARN_CONF_DIR"),
        std::pair("env.hbase.conf.dir", "HBASE_CONF_DIR"), std::pair("env.log.level", "ROOT_LOG_LEVEL"),
        std::pair("env.log.max", "MAX_LOG_FILE_NUMBER")}) {
    if (conf.contains(key)) variables.emplace(name, conf.at(key));
  }
  return variables;
}

std::string java_home_of(const FlinkSpec& flink) {
  return flink.java_home.empty() ? value_of(flink.conf, "env.java.home") : flink.java_home;
}

const char* main_class_of(const PoolSpec& spec) {
  if (spec.flink->is_jobmanager) return "org.offergate.flink.SupervisedEntrypoint";
  return spec.application.empty() ? "org.apache.flink.runtime.taskexecutor.TaskManagerRunner"
                                  : "org.offergate.flink.TaskManagerRunner";
}

std::vector<std::string> java_arguments(const PoolSpec& spec, const TextMap& conf, const Sizing& sizing,
                                        const TextMap& options) {
  std::vector<std::string> arguments =
      sizing.jobmanager ? sizing.jobmanager->jvm_args() : sizing.process->jvm_args();
  arguments.emplace_back("-XX:+IgnoreUnrecognizedVMOptions");
  for (const char* package : kExported)
    arguments.push_back(fmt::format("--add-exports={}=ALL-UNNAMED", package));
  for (const char* package : kOpened)
    arguments.push_back(fmt::format("--add-opens=java.base/{}=ALL-UNNAMED", package));
  // Flink itself reads the key only under YARN and Kubernetes.
  const std::string named = value_of(conf, "security.kerberos.krb5-conf.path");
  const std::string fetched = fetched_copy(spec, named.empty() ? "krb5.conf" : named);
  if (!fetched.empty() || !named.empty())
    arguments.push_back("-Djava.security.krb5.conf=" + (fetched.empty() ? named : fetched));
  arguments.insert(arguments.end(),
                   {"@conf/jvm.options", "@conf/log.options", main_class_of(spec), "--configDir", "conf"});
  for (const auto& [key, value] : options) arguments.push_back(fmt::format("-D{}={}", key, value));
  return arguments;
}

void add_variables(const PoolSpec& spec, const LaunchSettings& settings, TextMap& env) {
  // What the gateway has set so far wins.
  for (auto& [name, value] : flink_variables(spec)) {
    if (name == kJvmOptions || !env.contains(name)) env[name] = std::move(value);
  }
  // A pool's `env` overrides the operator's defaults, but not the pool's own fields.
  const auto set_if_given = [&](const char* name, const std::string& value, const std::string& fallback) {
    if (!value.empty()) env[name] = value;
    if (!fallback.empty()) env.emplace(name, fallback);
  };
  set_if_given("FLINK_HOME", spec.flink->home, flink_home(spec, settings));
  set_if_given("JAVA_HOME", java_home_of(*spec.flink), settings.java_home);
}

// What flink.file_conf says beside its keys: JVM options and variables.
void add_files_of_file_conf(const WorkerSpec& spec, TextMap& files) {
  if (spec.flink->file_conf.empty()) return;
  std::string& yaml = files[kConfigFile];
  for (const auto& [key, value] : spec.flink->file_conf) {
    if (!spec.flink->conf.contains(key)) yaml += yaml_line(key, value);
  }
  TextMap own = with_current_names(spec.flink->file_conf);
  for (const auto& [key, value] : with_current_names(spec.flink->conf)) own.erase(key);
  TextMap variables = variables_of(own, *spec.flink);
  // A JobManager passes its own on, which an agent need not have. So it counts only where it exists.
  if (own.contains("env.java.home") && spec.flink->java_home.empty())
    variables["OFFERGATE_JAVA_HOME"] = own.at("env.java.home");
  for (const auto& [name, value] : variables) {
    if (is_shell_name(name)) files["conf/variables"] += fmt::format("{}={}\n", name, printable(value));
  }
  if (std::string lines = jvm_option_lines_beside(own, spec.env, spec.flink->is_jobmanager); !lines.empty())
    files["conf/jvm.options"] = std::move(lines);
}

// Arguments show in `ps`, and any key may hold a credential. So those of the pool go into Flink's file, and
// the arguments keep what the gateway has worked out.
void move_own_keys_to_file(const PoolSpec& spec, const LaunchSettings& settings, TextMap& options,
                           LaunchCommand& command) {
  std::string yaml;
  for (const auto& [key, value] : spec.flink->conf) {
    const auto option = options.find(key);
    if (option == options.end() || option->second != value) continue;
    yaml += yaml_line(key, value);
    options.erase(option);
  }
  if (yaml.empty()) return;
  (settings.variables_in_tasks ? command.env["OFFERGATE_CONF"] : command.private_files[kConfigFile]) += yaml;
}

// The one certificate that a process trusts is its own, which all of the cluster share.
void add_cluster_key(const TextMap& conf, const LaunchSettings& settings, const LaunchTarget& target,
                     TextMap& options, LaunchCommand& command) {
  // The sandbox's mode guards the file. Java opens none without a password.
  constexpr const char* kPassword = "offergate";
  constexpr const char* kKeyStore = "conf/internal.p12";
  command.private_files[kKeyStore] =
      settings.key_store_of(settings.sign("tls\n" + target.tls_cluster), kPassword);
  options["security.ssl.internal.enabled"] = "true";
  options["security.ssl.internal.key-password"] = kPassword;
  for (const std::string store : {"security.ssl.internal.keystore", "security.ssl.internal.truststore"}) {
    options[store] = kKeyStore;
    options[store + "-password"] = kPassword;
    options[store + "-type"] = "PKCS12";
  }
  // The REST port has the same list, and may have a user's RSA certificate. The last is for TLS 1.3.
  const std::string given = value_of(conf, "security.ssl.algorithms");
  options["security.ssl.algorithms"] =
      (given.empty() ? "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_RSA_WITH_AES_128_CBC_SHA" : given) +
      ",TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_AES_128_GCM_SHA256";
}

// What a process of an application needs to talk to the gateway.
void add_driver(const LaunchSettings& settings, const LaunchTarget& target, TextMap& options,
                LaunchCommand& command) {
  constexpr const char* kCredential = "conf/credential";
  std::string& urls = options["offergate.url"] = settings.driver_url;
  for (const std::string& url : settings.standby_urls ? settings.standby_urls() : std::vector<std::string>())
    urls += "," + url + "/driver";
  options["offergate.token-file"] = kCredential;
  command.private_files[kCredential] = settings.credential_of(target.worker_id);
  if (settings.driver) command.uris.push_back(*settings.driver);
}

// A task has one health check, so the pool's own becomes a command that follows ours.
std::vector<std::string> as_command(const LaunchCheck& check, std::string host) {
  if (check.kind == HealthCheck::Kind::kCommand) return check.argv;
  if (host.empty() || host == "0.0.0.0") host = "127.0.0.1";
  const std::string port = std::to_string(check.port_number);
  if (check.kind == HealthCheck::Kind::kTcp)
    return {"bash", "-c", R"(: <"/dev/tcp/$1/$2")", "check", host, port};
  if (host.find(':') != std::string::npos) host = "[" + host + "]";
  return {"curl", "-fsSLkg", "-o", "/dev/null", fmt::format("http://{}:{}{}", host, port, check.path)};
}

void add_own_check(const LaunchCheck& own, const std::string& host, LaunchCheck& check) {
  for (std::string& argument : as_command(own, host)) check.argv.push_back(std::move(argument));
}

LaunchCheck registration_check(const PoolSpec& spec, const TextMap& conf, const TextMap& options,
                               const std::optional<LaunchCheck>& own) {
  const auto duration_at = [&](const char* key, Duration otherwise) {
    return parse_flink_duration(value_of(conf, key)).value_or(otherwise);
  };
  const Duration silence = duration_at("heartbeat.timeout", 50s);
  const Duration patience = duration_at("taskmanager.registration.timeout",
                                        spec.owner_managed ? kPatienceUnderOwner : kDefaultPatience);
  LaunchCheck check =
      own.value_or(LaunchCheck{{.interval = kCheckInterval,
                                .grace = std::min(kStartGrace, patience / 2),
                                .failures = static_cast<int>(patience / kCheckInterval) + 1}});
  check.kind = HealthCheck::Kind::kCommand;
  check.argv = {"/bin/sh", "-c", kCheckScript, "offergate-check", std::to_string(silence / 1s + 1)};
  if (own) add_own_check(*own, value_of(options, "taskmanager.bind-host"), check);
  return check;
}

// The JobManager touches a file whenever Flink answers it. Its start waits for the gateway and for the state.
LaunchCheck jobmanager_check(const TextMap& conf, const TextMap& options,
                             const std::optional<LaunchCheck>& own) {
  const Duration silence = parse_flink_duration(value_of(conf, "heartbeat.timeout")).value_or(50s);
  LaunchCheck check = own.value_or(LaunchCheck{{.interval = kCheckInterval, .grace = kJobManagerGrace}});
  check.kind = HealthCheck::Kind::kCommand;
  check.argv = {"/bin/sh", "-c", kJobManagerCheckScript, "offergate-check", std::to_string(silence / 1s + 1)};
  if (own) add_own_check(*own, value_of(options, "rest.bind-address"), check);
  if (own && own->kind == HealthCheck::Kind::kHttp && own->port == "rest.port" &&
      options.contains(kRestGuardKey))
    check.argv.insert(check.argv.end(), {"-H", "@conf/rest-header"});
  return check;
}

}  // namespace

TextMap flink_variables(const PoolSpec& spec) {
  const TextMap conf = with_current_names(spec.flink->conf);
  TextMap variables = spec.env;
  variables.merge(variables_of(conf, *spec.flink));
  // Free-form options would show in `ps` as arguments, so the script writes them to a file.
  if (std::string lines = jvm_option_lines(conf, variables, spec.flink->is_jobmanager); !lines.empty())
    variables[kJvmOptions] = std::move(lines);
  return variables;
}

void add_flink(const PoolSpec& spec, const Sizing& sizing, const LaunchSettings& settings,
               const LaunchTarget& target, LaunchCommand& command) {
  const TextMap conf = merged_conf(*spec.flink);
  TextMap options = sizing.jobmanager ? jobmanager_options(spec, conf, sizing, settings, target)
                                      : taskmanager_options(spec, conf, sizing, target);
  if (!target.tls_cluster.empty()) add_cluster_key(conf, settings, target, options, command);
  if (!spec.application.empty()) add_driver(settings, target, options, command);
  if (sizing.jobmanager) {
    command.check = jobmanager_check(conf, options, command.check);
  } else {
    command.check = registration_check(spec, conf, options, command.check);
    if (advertises_task_name(*spec.flink)) command.task_name = dns_label(target.worker_id);
  }
  add_files_of_file_conf(spec, command.private_files);
  move_own_keys_to_file(spec, settings, options, command);
  command.argv = {"/bin/sh", "-c", kStartScript,
                  sizing.jobmanager ? "offergate-jobmanager" : "offergate-taskmanager"};
  for (std::string& argument : java_arguments(spec, conf, sizing, options))
    command.argv.push_back(std::move(argument));
  add_variables(spec, settings, command.env);
  if (uses_served_flink(spec, settings))
    command.uris.insert(command.uris.end(), settings.flink_files.begin(), settings.flink_files.end());
}

bool fetches_flink_files(const PoolSpec& spec, const LaunchSettings& settings) {
  return !spec.application.empty() || !spec.flink->file_conf.empty() || uses_served_flink(spec, settings) ||
         (!settings.variables_in_tasks && !spec.flink->conf.empty());
}

bool decides_on_tls(const FlinkSpec& flink) {
  const TextMap conf = merged_conf(flink);
  return conf.contains("security.ssl.internal.enabled") || conf.contains("security.ssl.enabled");
}

bool guards_rest_port(const FlinkSpec& flink, const LaunchSettings& settings) {
  const TextMap conf = merged_conf(flink);
  const bool asks_for_certificates =
      serves_rest_over_tls(conf) &&
      lower(value_of(conf, "security.ssl.rest.authentication-enabled")) == "true";
  return settings.closes_flink_ports && !asks_for_certificates;
}

std::string explain_start_failure(const WorkerSpec& spec, const LaunchSettings& settings, int status) {
  const std::string home = flink_home(spec, settings);
  const std::string flink = quote(home.empty() ? "/opt/flink" : home);
  const std::string own_java = java_home_of(*spec.flink);
  const std::string java = own_java.empty() ? settings.java_home : own_java;
  const std::string where = java.empty() ? "" : fmt::format(" (it is {} now)", quote(java));
  switch (status) {
    case 77: return "its user cannot write to the sandbox; remove user from container.parameters";
    case 78:
      return fmt::format(
          "the agent has no Flink in {}; set flink.home, or start the gateway with --flink-home", flink);
    case 79: return "the agent has no java; install it or set flink.java_home" + where;
    case 80: return "the agent's Java is older than 11; install a newer one and set flink.java_home" + where;
    case 81: return fmt::format("the lib folder of {} holds more than one flink-dist jar; keep one", flink);
    case 82: return spec.flink->is_jobmanager ? std::string(kPortIsTaken) : "";
    default: return "";
  }
}

}  // namespace offergate
