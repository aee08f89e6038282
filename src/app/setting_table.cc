#include <arpa/inet.h>

#include <array>

#include "offergate/app/settings.h"
#include "offergate/base/error.h"
#include "offergate/mesos/masters.h"
#include "offergate/store/store.h"
#include "setting_values.h"

namespace offergate::app {
namespace {

using Shape = Setting::Shape;

std::string path_from(const RawValue& raw, const std::string& text) {
  if (text.starts_with('~'))
    reject("{} begins with '~', which only a shell expands; write the whole path", quote(text));
  return text.empty() ? "" : std::filesystem::absolute(raw.base / text).lexically_normal().string();
}

Milli cpu_count(const std::string& text) {
  const double number = to_number(text).value_or(0);
  if (number <= 0 || number > 100'000) reject("{} is not a number of CPUs; write it like 0.5", quote(text));
  return to_milli_up(number);
}

double fraction(const std::string& text) {
  const double number = to_number(text).value_or(-1);
  if (number < 0 || number > 1)
    reject("{} is out of range; use a number from 0 to 1, like 0.75", quote(text));
  return number;
}

int64_t whole_mib(const std::string& text) {
  const int64_t bytes = parse_size(text);
  if (bytes == 0 || bytes % kMiB != 0)
    reject("{} is not a whole number of MiB above 0; write it like 256m", quote(text));
  return bytes / kMiB;
}

std::string one_of(const std::string& text, const std::vector<std::string>& choices) {
  if (!contains(choices, lower(text))) reject("unknown value {}; {}", quote(text), suggest(text, choices));
  return lower(text);
}

std::string checked_role(const std::string& role) {
  for (const std::string& part : split(role, '/')) {
    const bool odd =
        part.empty() || part == "." || part == ".." || part.starts_with('-') || (part == "*" && role != "*");
    if (odd || role.find(' ') != std::string::npos || has_control_characters(role))
      reject("{} is not a Mesos role; write it like flink or eng/ml", quote(role));
  }
  return role;
}

// In the spelling in which the server reports a peer.
std::string checked_address(const std::string& text) {
  const int family = text.find(':') == std::string::npos ? AF_INET : AF_INET6;
  in6_addr address{};
  std::array<char, INET6_ADDRSTRLEN> spelled{};
  if (inet_pton(family, text.c_str(), &address) != 1)
    reject("{} is not an IP address; list each proxy like 127.0.0.1", quote(text));
  return inet_ntop(family, &address, spelled.data(), spelled.size());
}

std::string checked_listen(const std::string& text) {
  parse_host_port(text, 8470);
  if (to_integer(text)) reject("{} is only a port; write it like 127.0.0.1:{}", quote(text), text);
  return text;
}

std::string checked_master(const std::string& text) {
  if (text != "local" && !text.starts_with("file://")) static_cast<void>(mesos::Masters(text, false));
  return text;
}

std::string checked_url(std::string text) {
  if (!text.empty()) net::parse_url(text);
  while (text.ends_with('/')) text.pop_back();
  return text;
}

std::string checked_database(const std::string& text) {
  if (!text.empty()) check_database_url(text);
  return text;
}

std::string checked_peer_url(const std::string& text) {
  std::string url = checked_url(text);
  if (!url.empty() && !net::parse_url(url).path.empty())
    reject("{} has a path; name this gateway itself, like http://gateway-1.example.org:8470", quote(text));
  return url;
}

std::string checked_host_path(const std::string& text) {
  if (!text.starts_with('/')) reject("{} is not an absolute path; begin it with '/'", quote(text));
  return text;
}

std::string as_is(const std::string& text) { return text; }

class Table {
 public:
  template <typename Target, typename Parse>
  void plain(const char* key, Target& target, Parse parse, const char* help, Shape shape = Shape::kPlain) {
    entries.push_back(
        {key, shape, [&target, parse](const RawValue& raw) { target = parse(raw.items.at(0)); }, help});
  }

  void text(const char* key, std::string& target, const char* help) { plain(key, target, as_is, help); }

  void path(const char* key, std::string& target, const char* help) {
    entries.push_back({key, Shape::kPlain,
                       [&target](const RawValue& raw) { target = path_from(raw, raw.items.at(0)); }, help});
  }

  template <typename Target>
  void toggle(const char* key, Target& target, const char* help) {
    const auto parse = [](const std::string& text) {
      if (contains({"false", "no", "off", "0"}, lower(text))) return false;
      if (!contains({"true", "yes", "on", "1"}, lower(text)))
        reject("{} is neither true nor false", quote(text));
      return true;
    };
    plain(key, target, parse, help, Shape::kSwitch);
  }

  void duration(const char* key, Duration& target, Duration least, const char* help) {
    const auto parse = [least](const std::string& text) {
      if (parse_duration(text) < least)
        reject("{} is too short; use at least {}", quote(text), format_duration(least));
      return parse_duration(text);
    };
    plain(key, target, parse, help);
  }

  void count(const char* key, int& target, const char* help) {
    plain(
        key, target, [](const std::string& text) { return whole_number(text, 1); }, help);
  }

  template <typename Parse>
  void list(const char* key, std::vector<std::string>& target, Parse parse, const char* help) {
    const auto apply = [&target, parse](const RawValue& raw) {
      target.clear();
      for (const std::string& item : raw.items) {
        if (!item.empty() && !contains(target, parse(item))) target.push_back(parse(item));
      }
    };
    entries.push_back({key, Shape::kList, apply, help});
  }

  template <typename Map, typename Parse>
  void map(const char* key, Map& target, Parse parse, const char* help) {
    const auto apply = [&target, parse](const RawValue& raw) {
      target.clear();
      for (const auto& [name, text] : raw.entries) target[name] = parse(raw, text);
    };
    entries.push_back({key, Shape::kMap, apply, help});
  }

  std::vector<Setting> entries;
};

void add_basics(Table& table, Settings& to) {
  table.plain("master", to.master, checked_master, "local, HOST:PORT,..., a URL, zk://... or file://...");
  table.plain("listen", to.listen, checked_listen, "HOST:PORT of the API and the dashboard");
  table.path("data_dir", to.data_dir, "The folder of the database");
  table.plain("database", to.database, checked_database,
              "A PostgreSQL URL, in place of SQLite; gateways may share it");
  table.plain("peer_url", to.peer_url, checked_peer_url,
              "Where the other gateways on that database reach this one");
  table.duration("leader_lease", to.leader_lease, 1s, "How long the others wait for a silent leader");
  table.list("role", to.scheduler.admission.roles, checked_role,
             "Mesos roles; the first is a pool's default");
  table.path("agents", to.agents_file, "A JSON file of agents for the built-in master");
  table.path("token_file", to.token_file, "Lines of NAME SCOPE TOKEN");
  table.plain("advertise_url", to.advertise_url, checked_url, "Where agents reach the gateway");
  table.list("allowed_hosts", to.guard.allowed_hosts, net::host_of,
             "Host names under which clients reach the gateway");
  table.map(
      "gpu_caps", to.scheduler.gpu_caps,
      [](const RawValue&, const std::string& text) { return whole_number(text, 0); },
      "The most GPUs for each token name");
  table.path("web_dir", to.web_dir, "Serve the dashboard from this folder, to work on it");
  table.text("flink.home", to.scheduler.launch.flink_home, "Where Flink is on the agents");
  table.text("flink.java_home", to.scheduler.launch.java_home, "Where Java is on the agents");
  table.path("artifacts.flink", to.served_flink, "A Flink distribution to serve to the agents");
  table.path("artifacts.driver", to.driver, "The offergate-flink.jar that applications get");
  table.map("artifacts.files", to.served_files, path_from, "Files to serve, by their place in a sandbox");
  table.path("tls.certificate", to.server.certificate_file, "A PEM certificate chain, to serve HTTPS");
  table.path("tls.key", to.server.key_file, "Its PEM key");
  table.list("proxy.trusted", to.guard.trusted_proxies, checked_address,
             "Addresses whose forwarded headers count");
  table.toggle("proxy.authenticates", to.guard.proxy_authenticates,
               "The proxy admits only known users, so no token is needed");
  table.plain("proxy.team_header", to.guard.team_header, lower,
              "The header in which the proxy lists a user's teams");
  table.list("proxy.operator_groups", to.guard.operator_groups, as_is,
             "Names in that header that give the write scope");
  table.toggle("allow.open_flink_ports", to.opens_flink_ports,
               "Let anyone who reaches an application's ports use them");
  table.toggle("allow.variables_in_tasks", to.scheduler.launch.variables_in_tasks,
               "Send variables and Flink keys through Mesos, which shows them");
  table.duration("usage.keep", to.scheduler.usage_kept_for, 1h, "How long usage is kept");
  table.plain(
      "log.level", to.log_level,
      [](const std::string& text) {
        return one_of(text, {"debug", "info", "warn", "error"});
      },
      "debug, info, warn or error");
  table.plain(
      "log.format", to.json_logs,
      [](const std::string& text) {
        return one_of(text, {"text", "json"}) == "json";
      },
      "text or json");
  table.count("limits.pools", to.scheduler.most_pools, "The most pools");
  table.count("limits.workers", to.scheduler.most_workers, "The most workers over all pools");
  table.plain(
      "limits.specs", to.scheduler.most_spec_bytes,
      [](const std::string& text) { return whole_mib(text) * kMiB; },
      "The most memory for the specs of all pools");
  table.plain(
      "limits.body", to.server.largest_body, [](const std::string& text) { return whole_mib(text) * kMiB; },
      "The largest request body");
}

void add_mesos(Table& table, Settings& to) {
  mesos::FrameworkInfo& framework = to.link.framework;
  table.text("mesos.name", framework.name, "The framework's name in Mesos");
  table.text("mesos.user", framework.user, "The Unix user that workers run as");
  table.text("mesos.principal", framework.principal, "The framework's identity");
  table.path("mesos.secret_file", to.secret_file, "A file with the principal's password");
  table.toggle("mesos.tls", to.master_tls, "Use HTTPS for masters given without a scheme");
  table.path("mesos.ca_file", to.link.ca_file, "Authorities for the master's certificate");
  table.path("mesos.authorization_file", to.link.authorization_file,
             "A file with the Authorization header's value, for a master behind a token");
  table.path("mesos.certificate", to.link.certificate_file,
             "A PEM certificate to show to masters and agents");
  table.path("mesos.key", to.link.key_file, "Its PEM key");
  table.toggle("mesos.agent_tls", to.agent_tls,
               "Use HTTPS to read logs from agents; by default, as for the master");
  table.text("mesos.agent_principal", to.agent_principal, "The identity for agents that ask for another");
  table.path("mesos.agent_secret_file", to.agent_secret_file, "A file with its password");
  table.duration("mesos.failover_timeout", framework.failover_timeout, 0s,
                 "How long workers outlive an absent gateway");
  table.toggle("mesos.region_aware", framework.region_aware, "Receive offers from other regions");
  table.text("mesos.framework_id", to.framework_id, "Take over this framework with an empty database");
  table.count("mesos.missed_heartbeats", to.link.missed_heartbeats,
              "Silent heartbeats before subscribing again");
  table.duration("mesos.call_timeout", to.link.call_timeout, 100ms, "How long a call may go unanswered");
}

void add_scheduling(Table& table, SchedulerSettings& to) {
  table.duration("offers.hold", to.hold, 0s, "How long an offer is kept as a candidate");
  table.duration("offers.gang_hold", to.gang_hold, 100ms, "How long a gang gathers offers");
  table.duration("offers.idle_hold", to.idle_hold, 0s,
                 "How long offers are kept with no work, on a dedicated cluster");
  table.duration("placement.patience", to.patience, 0s,
                 "How long a costly placement waits for a better agent");
  table.duration("placement.starvation_after", to.starvation_after, 0s,
                 "When a blocked worker earmarks an agent");
  table.duration("placement.upgrade_hold", to.upgrade_hold, 0s,
                 "The longest that an application's room is kept while it starts again");
  table.plain("placement.guaranteed_share", to.placement.guaranteed_share, fraction,
              "The part of a GPU's CPUs and memory that a guarantee covers");
  table.text("placement.gpu_model_attribute", to.placement.gpu_model_attribute,
             "The attribute that names an agent's GPU model");
  table.toggle("placement.cpu_work_on_gpu_agents", to.placement.cpu_work_on_gpu_agents,
               "Allow it as a last resort");
  table.duration("preemption.max_grace", to.preemption_grace, 0s,
                 "The longest kill_grace of a preemptible worker");
  table.duration("preemption.offer_wait", to.preemption_offer_wait, 1s,
                 "How long freed room is kept for the work that claimed it");
  table.duration("preemption.backoff", to.preemption_backoff, 0s,
                 "The pause after a pre-emption whose room did not come");
  table.count("preemption.tries", to.preemption_tries, "How many of those in a row a pool gets");
  table.duration("workers.backoff_initial", to.backoff_initial, 1ms,
                 "The pause after a pool's first failure");
  table.duration("workers.backoff_max", to.backoff_max, 1ms, "The longest such pause");
  table.duration("workers.stable_after", to.stable_after, 0s,
                 "A worker that ran this long resets the back-off");
  table.duration("workers.rollout_settle", to.rollout_settle, 0s,
                 "How long new workers run before a rollout goes on");
  table.duration("workers.launch_timeout", to.launch_timeout, 1s, "How long a launch may stay in staging");
  table.count("workers.avoid_after_failures", to.avoid_after_failures,
              "Failures on an agent before a pool avoids it");
  table.duration("workers.avoid_for", to.avoid_for, 0s, "How long it does");
  table.duration("workers.maintenance_lead", to.maintenance_lead, 0s,
                 "How long before a window its agent is emptied");
  table.duration("workers.reconcile_interval", to.reconcile_interval, 1s,
                 "How often all workers are checked with the master");
}

void add_admission(Table& table, Admission& to) {
  table.plain("containers.memory.min", to.steps.memory_mib.min, whole_mib,
              "The smallest reservation of memory");
  table.plain("containers.memory.step", to.steps.memory_mib.step, whole_mib,
              "Memory is rounded up to a multiple of this");
  table.plain("containers.memory.max", to.steps.memory_mib.max, whole_mib,
              "The largest reservation of memory");
  table.plain("containers.cpus.min", to.steps.cpus.min, cpu_count, "The smallest reservation of CPUs");
  table.plain("containers.cpus.step", to.steps.cpus.step, cpu_count,
              "CPUs are rounded up to a multiple of this");
  table.plain("containers.cpus.max", to.steps.cpus.max, cpu_count, "The largest reservation of CPUs");
  table.toggle("containers.match_cpus", to.steps.match_cpus,
               "Whether a look-up by container size compares CPUs");
  table.list("allow.users", to.users, as_is, "Unix users that a pool may name, besides mesos.user");
  table.toggle("allow.shared_users", to.shared_users, "Whether several teams may run as one Unix user");
  table.list("allow.host_paths", to.host_paths, checked_host_path, "Host folders that a pool may mount");
  table.list("allow.docker_parameters", to.docker_parameters, as_is,
             "Options of `docker run` that a pool may set");
}

}  // namespace

std::vector<Setting> setting_table(Settings& settings) {
  Table table;
  add_basics(table, settings);
  add_mesos(table, settings);
  add_scheduling(table, settings.scheduler);
  add_admission(table, settings.scheduler.admission);
  return std::move(table.entries);
}

}  // namespace offergate::app
