#include "offergate/spec/launch_command.h"

#include <fmt/core.h>

#include <array>

#include "offergate/spec/admission.h"

namespace offergate {
namespace {

// Fixed text. What a user typed arrives only through "$@" and variables, so the shell never parses it.
// GPU ordinals are 0..N-1 because a worker sees only its own devices, by isolation or CUDA_VISIBLE_DEVICES.
constexpr const char* kStartScript = R"sh(set -eu
cd "${MESOS_SANDBOX:-.}"
FLINK_HOME=${FLINK_HOME:-/opt/flink}
case $FLINK_HOME in /*) ;; *) FLINK_HOME=$PWD/$FLINK_HOME ;; esac
java=${JAVA_HOME:+$JAVA_HOME/bin/}java
ls "$FLINK_HOME"/lib/flink-dist*.jar >/dev/null || exit 78
command -v "$java" >/dev/null || exit 79
mkdir -p conf tmp
chmod 700 conf
printf '%s' "${OFFERGATE_SECRETS:-}" >>conf/config.yaml
printf '\n%s\n' "${OFFERGATE_JVM_OPTIONS:-}" >>conf/jvm.options
unset OFFERGATE_SECRETS OFFERGATE_JVM_OPTIONS
[ -e conf/log4j.properties ] || printf '%s\n' rootLogger.level=INFO rootLogger.appenderRef.out.ref=out \
  appender.out.name=out appender.out.type=Console appender.out.layout.type=PatternLayout \
  'appender.out.layout.pattern=%d %-5p %c{1} %m%n' >conf/log4j.properties
printf '%s\n' '#!/bin/sh' 'seq -s, 0 $(($1 - 1))' >conf/gpus.sh
chmod +x conf/gpus.sh
export FLINK_HOME FLINK_CONF_DIR="$PWD/conf" FLINK_PLUGINS_DIR="${FLINK_PLUGINS_DIR:-$FLINK_HOME/plugins}"
exec "$java" -cp "$FLINK_HOME/lib/*:lib/*${HADOOP_CLASSPATH:+:$HADOOP_CLASSPATH}" \
  -Djava.io.tmpdir="$PWD/tmp" -Dlog4j.configurationFile=conf/log4j.properties @conf/jvm.options "$@"
)sh";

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

bool is_jvm_options(std::string_view key) {
  return key.starts_with("env.java.") && key.find("opts") != std::string_view::npos;
}

std::string jvm_options(const TextMap& conf) {
  std::string options;
  for (const char* key : {"env.java.default-opts.all", "env.java.opts", "env.java.opts.all",
                          "env.java.default-opts.taskmanager", "env.java.opts.taskmanager"}) {
    if (const auto found = conf.find(key); found != conf.end()) options += found->second + "\n";
  }
  return options;
}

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

// Defaults, then the user's keys, then what must be exactly so.
TextMap flink_options(const PoolSpec& spec, const Sizing& sizing, const LaunchTarget& target) {
  TextMap options{{"taskmanager.host", target.agent.ip.empty() ? target.agent.hostname : target.agent.ip},
                  {"internal.taskmanager.node-id", target.agent.id}};
  if (target.agent.ip.starts_with("127.")) options["taskmanager.bind-host"] = target.agent.ip;
  if (sizing.request.scalars.gpus > 0) {
    options["external-resource.gpu.driver-factory.class"] =
        "org.apache.flink.externalresource.gpu.GPUDriverFactory";
    // Flink splits this path at spaces, and a sandbox's own path may hold some.
    options["external-resource.gpu.param.discovery-script.path"] = "/proc/self/cwd/conf/gpus.sh";
  }
  for (const auto& [key, value] : spec.flink->file_conf) options.erase(key);
  for (const auto& [key, value] : spec.flink->conf) {
    if (!is_secret_key(key) && !is_jvm_options(key)) options[key] = value;
  }
  if (const auto host = options.find("taskmanager.host"); host != options.end()) {
    if (const size_t at = host->second.find("_TASK_"); at != std::string::npos)
      host->second.replace(at, 6, target.worker_id);
  }
  if (!spec.flink->jobmanager.empty()) {
    const HostPort jobmanager = parse_host_port(spec.flink->jobmanager, 6123);
    options["jobmanager.rpc.address"] = jobmanager.host;
    options["jobmanager.rpc.port"] = std::to_string(jobmanager.port);
  }
  for (const auto& [key, value] : sizing.process->dynamic_configs()) options[key] = value;
  std::erase(options["external-resources"], '"');
  for (size_t i = 0; i < target.ports.size(); ++i) {
    if (!sizing.port_names[i].empty()) options[sizing.port_names[i]] = std::to_string(target.ports[i]);
  }
  options["taskmanager.resource-id"] = target.worker_id;
  return options;
}

void add_taskmanager(const PoolSpec& spec, const Sizing& sizing, const LaunchSettings& settings,
                     const LaunchTarget& target, LaunchCommand& command) {
  command.argv = {"/bin/sh", "-c", kStartScript, "offergate-taskmanager"};
  for (std::string& argument : sizing.process->jvm_args()) command.argv.push_back(std::move(argument));
  for (const char* package : kExported)
    command.argv.push_back(fmt::format("--add-exports={}=ALL-UNNAMED", package));
  for (const char* package : kOpened)
    command.argv.push_back(fmt::format("--add-opens=java.base/{}=ALL-UNNAMED", package));
  command.argv.insert(command.argv.end(),
                      {"org.apache.flink.runtime.taskexecutor.TaskManagerRunner", "--configDir", "conf"});
  for (const auto& [key, value] : flink_options(spec, sizing, target))
    command.argv.push_back(fmt::format("-D{}={}", key, value));

  // Arguments show in `ps`, so secrets and free-form JVM options go into files by way of the environment.
  std::string secrets;
  for (const auto& [key, value] : spec.flink->conf) {
    if (is_secret_key(key)) secrets += yaml_line(key, value);
  }
  // A pool's `env` overrides the operator's defaults, but not the pool's own fields.
  const auto set_if_given = [&](const char* name, const std::string& value,
                                const std::string& fallback = "") {
    if (!value.empty()) command.env[name] = value;
    if (!fallback.empty()) command.env.emplace(name, fallback);
  };
  set_if_given("OFFERGATE_SECRETS", secrets);
  set_if_given("OFFERGATE_JVM_OPTIONS", jvm_options(spec.flink->conf));
  set_if_given("FLINK_HOME", spec.flink->home, flink_home(spec, settings));
  set_if_given("JAVA_HOME", spec.flink->java_home, settings.java_home);

  if (uses_served_flink(spec, settings))
    command.uris.insert(command.uris.end(), settings.flink_files.begin(), settings.flink_files.end());
  if (spec.flink->file_conf.empty()) return;
  for (const char* name : {"config.yaml", "jvm.options"}) {
    command.uris.push_back({.value = fmt::format("{}/{}/{}", settings.files_url, target.files_key, name),
                            .output_file = fmt::format("conf/{}", name),
                            .extract = false});
  }
}

}  // namespace

LaunchCommand build_command(const PoolSpec& spec, const Sizing& sizing, const LaunchSettings& settings,
                            const LaunchTarget& target) {
  LaunchCommand command{spec.argv, spec.env, spec.uris};
  command.env["OFFERGATE_WORKER_ID"] = target.worker_id;
  command.env["OFFERGATE_POOL"] = spec.id;
  for (size_t i = 0; i < spec.ports.size(); ++i)
    command.env[fmt::format("PORT{}", i)] = std::to_string(target.ports[i]);
  for (const std::string& name : spec.files) {
    if (const auto found = settings.named_files.find(name); found != settings.named_files.end())
      command.uris.push_back(found->second);
  }
  if (spec.flink) add_taskmanager(spec, sizing, settings, target, command);
  return command;
}

TextMap pool_files(const WorkerSpec& spec) {
  if (!spec.flink || spec.flink->file_conf.empty()) return {};
  std::string yaml;
  for (const auto& [key, value] : spec.flink->file_conf) {
    if (!spec.flink->conf.contains(key)) yaml += yaml_line(key, value);
  }
  return {{"config.yaml", yaml + "\n"}, {"jvm.options", jvm_options(spec.flink->file_conf) + "\n"}};
}

std::string explain_exit(const WorkerSpec& spec, const LaunchSettings& settings, std::string_view message) {
  if (!spec.flink) return "";
  if (message.ends_with("status 78")) {
    const std::string home = flink_home(spec, settings);
    return fmt::format(
        ": the agent has no Flink in {}; set flink.home, or start the gateway with --flink-home",
        quote(home.empty() ? "/opt/flink" : home));
  }
  return message.ends_with("status 79") ? ": the agent has no java; install it or set flink.java_home" : "";
}

}  // namespace offergate
