#include "offergate/app/settings.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "offergate/base/error.h"
#include "setting_values.h"
#include "team_settings.h"

namespace offergate::app {
namespace {

using Shape = Setting::Shape;

class FileReader {
 public:
  FileReader(const std::filesystem::path& file, const std::vector<Setting>& table, Faults& faults)
      : file_(file), table_(table), faults_(faults) {}

  void read_section(const document::Node& section, const std::string& prefix) {
    if (section.is_null()) return;
    if (section.kind != document::Node::Kind::kMap)
      reject("{}expected lines of NAME: VALUE, with a space after the colon",
             prefix.empty() ? fmt::format("line {}: ", section.line) : "");
    for (const auto& entry : section.members()) {
      const std::string key = prefix + entry.first.text;
      faults_.attempt_at(file_.string(), entry.first, key, [&] { read_entry(key, entry.second); });
    }
  }

 private:
  void read_entry(const std::string& key, const document::Node& value) {
    if (key == kTeamsKey) {
      if (!seen_.insert(key).second) reject("it is set twice; keep one");
      return;
    }
    std::vector<std::string> known{kTeamsKey};
    for (const Setting& setting : table_) {
      if (setting.key.starts_with(key + ".")) return read_section(value, key + ".");
      known.push_back(setting.key);
      if (setting.key != key) continue;
      if (!seen_.insert(key).second) reject("it is set twice; keep one");
      if (!value.is_null()) setting.apply(raw_value_of(value, setting.shape, file_.parent_path()));
      return;
    }
    if (is_team_key(key))
      reject("unknown setting; it belongs under a team's name in teams, so check the indentation");
    for (const std::string& name : known) {
      if (name.ends_with(key.substr(key.rfind('.') + 1)) && name.find('.') != std::string::npos)
        reject("unknown setting; did you mean {}? Check the indentation", name);
    }
    reject("unknown setting; {}", suggest(key, known));
  }

  std::filesystem::path file_;
  const std::vector<Setting>& table_;
  Faults& faults_;
  std::set<std::string> seen_;
};

void check_scale(const SizeSteps::Scale& scale, const char* name) {
  if (scale.max && scale.round_up(1) > *scale.max)
    reject("containers.{}.max: it is below the smallest size that min and step allow; raise it", name);
}

// Fills in what follows from other settings, and refuses those that contradict each other.
void complete(Settings& settings) {
  Admission& admission = settings.scheduler.admission;
  mesos::FrameworkInfo& framework = settings.link.framework;
  if (admission.roles.empty()) reject("role: name at least one, or \"*\"");
  if (settings.data_dir.empty()) reject("data_dir: name a folder");
  if (settings.server.certificate_file.empty() != settings.server.key_file.empty())
    reject("tls: set both tls.certificate and tls.key, or neither");
  if (!settings.agents_file.empty() && !settings.has_built_in_master())
    reject("agents: only the built-in master takes declared agents; remove it, or set master to local");
  if (!settings.secret_file.empty() && framework.principal.empty())
    reject("mesos.secret_file: also set mesos.principal");
  if (!settings.secret_file.empty() && !settings.link.authorization_file.empty())
    reject("mesos.authorization_file: it takes the place of mesos.secret_file; keep one");
  if (settings.link.certificate_file.empty() != settings.link.key_file.empty())
    reject("mesos.certificate: set both it and mesos.key, or neither");
  if (settings.agent_principal.empty() != settings.agent_secret_file.empty())
    reject("mesos.agent_principal: set both it and mesos.agent_secret_file, or neither");
  if (!settings.peer_url.empty() && settings.database.empty())
    reject("peer_url: only gateways that share a database have peers; set database, or remove this");
  check_scale(admission.steps.memory_mib, "memory");
  check_scale(admission.steps.cpus, "cpus");

  settings.names_user = !framework.user.empty();
  if (!settings.names_user) {
    const passwd* account = getpwuid(geteuid());
    if (account == nullptr) reject("mesos.user: this process's user has no name; set one");
    framework.user = account->pw_name;
  }
  admission.users.push_back(framework.user);
  admission.variables_in_tasks = settings.scheduler.launch.variables_in_tasks;
  framework.roles = admission.roles;
  framework.webui_url = settings.advertise_url;
  for (const auto& [name, file] : settings.served_files) admission.files.push_back(name);

  const HostPort listen = parse_host_port(settings.listen, 8470);
  settings.server.host = listen.host;
  settings.server.port = listen.port;
  settings.guard.listens_on_loopback = net::is_loopback(listen.host);
  settings.guard.own_hosts = {lower(listen.host), net::host_of(settings.advertise_url.substr(
                                                      0, settings.advertise_url.find('/', 8)))};

  // The built-in master's agents are this machine, so its paths mean what they mean here.
  if (!settings.has_built_in_master()) return;
  std::string& flink_home = settings.scheduler.launch.flink_home;
  if (const char* inherited = std::getenv("FLINK_HOME"); flink_home.empty() && inherited != nullptr)
    flink_home = inherited;
  if (!flink_home.empty() && std::filesystem::exists(flink_home))
    flink_home = std::filesystem::absolute(flink_home);
}

}  // namespace

std::string Setting::flag() const {
  std::string name = "--" + key;
  std::replace_if(
      name.begin(), name.end(), [](char c) { return c == '.' || c == '_'; }, '-');
  return name;
}

std::string Setting::variable() const {
  std::string name = "OFFERGATE_";
  for (char c : key) name += c == '.' ? '_' : static_cast<char>(std::toupper(c));
  return name;
}

void Setting::apply_text(const std::string& text) const {
  RawValue raw{shape == Shape::kList || shape == Shape::kMap ? split(text, ',') : std::vector{text}};
  for (const std::string& item : shape == Shape::kMap ? raw.items : std::vector<std::string>()) {
    const size_t equals = item.find('=');
    if (equals == std::string::npos) reject("{} is not NAME=VALUE", quote(item));
    raw.entries[item.substr(0, equals)] = item.substr(equals + 1);
  }
  apply(raw);
}

Settings load_settings(const std::string& file, const TextMap& flags) {
  Settings settings{.file = file, .flags = flags};
  const std::vector<Setting> table = setting_table(settings);
  Faults faults;
  document::Documents documents;
  const document::Node* root = nullptr;
  if (!file.empty()) {
    const std::string text = read_text_file(file);
    faults.attempt(file, [&] {
      root = &document::read_one_yaml(text, documents);
      FileReader(file, table, faults).read_section(*root, "");
    });
  }
  for (const Setting& setting : table) {
    if (const auto flag = flags.find(setting.key); flag != flags.end()) {
      faults.attempt(setting.flag(), [&] { setting.apply_text(flag->second); });
    } else if (const char* value = std::getenv(setting.variable().c_str());
               value != nullptr && *value != '\0') {
      faults.attempt(setting.variable(), [&] { setting.apply_text(value); });
    }
  }
  faults.finish();
  complete(settings);
  // Last, because a team narrows what the other settings allow.
  if (root != nullptr) settings.scheduler.teams = read_teams(file, *root, settings.scheduler.admission);
  return settings;
}

}  // namespace offergate::app
