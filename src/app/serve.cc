#include "offergate/app/serve.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "advertised_url.h"
#include "core_loop.h"
#include "embedded.h"
#include "framework_claim.h"
#include "membership.h"
#include "offergate/app/process.h"
#include "offergate/base/error.h"
#include "offergate/http/api.h"
#include "offergate/net/secrets.h"
#include "setting_effects.h"
#include "yaml.h"

namespace offergate::app {
namespace {

namespace fs = std::filesystem;

std::vector<http::Token> read_tokens(const std::string& file) {
  if (file.empty()) return {};
  const std::string text = read_text_file(file);
  return within(file, [&] { return http::parse_tokens(text); });
}

// A cap whose name is mistyped limits nobody. Where a proxy names the users, any name may come.
std::vector<std::string> idle_caps(const Settings& settings, const std::vector<http::Token>& tokens) {
  std::vector<std::string> names;
  names.reserve(tokens.size());
  for (const http::Token& token : tokens) names.push_back(token.name);
  std::vector<std::string> faults;
  for (const auto& [name, cap] : settings.scheduler.gpu_caps) {
    if (contains(names, name) || (tokens.empty() && !settings.guard.trusted_proxies.empty())) continue;
    faults.push_back(fmt::format("gpu_caps: no token has the name {}, so its cap limits nobody; {}",
                                 quote(name), names.empty() ? "set token_file" : suggest(name, names)));
  }
  return faults;
}

// Such a token's work has no guarantee, no limit and no narrowing, which a mistyped name would hide.
void warn_of_unlisted_teams(const Teams& teams, const std::vector<http::Token>& tokens) {
  std::vector<std::string> names;
  for (const auto& [name, team] : teams) names.push_back(name);
  for (const http::Token& token : tokens) {
    if (token.scope == http::Scope::kTeam && !teams.empty() && !teams.contains(token.name))
      spdlog::warn("teams: {} has a team token but is not listed, so it has no limits; {}", quote(token.name),
                   suggest(token.name, names));
  }
}

// The core also keeps a share for the teams that only have a token.
Teams with_token_teams(Teams teams, const std::vector<http::Token>& tokens) {
  for (const http::Token& token : tokens) {
    if (token.scope == http::Scope::kTeam) teams.try_emplace(token.name, Team{.is_listed = false});
  }
  return teams;
}

// All or nothing, or a new team's token could come into force without its limits.
void reload(const Settings& settings, http::Guard& guard, CoreOwner& loop) {
  try {
    std::vector<http::Token> tokens = read_tokens(settings.token_file);
    const bool uses_teams =
        !guard.teams()->empty() || std::any_of(tokens.begin(), tokens.end(), [](const http::Token& token) {
          return token.scope == http::Scope::kTeam;
        });
    try {
      const auto teams =
          std::make_shared<const Teams>(load_settings(settings.file, settings.flags).scheduler.teams);
      warn_of_unlisted_teams(*teams, tokens);
      loop.set_teams(std::make_shared<const Teams>(with_token_teams(*teams, tokens)));
      guard.replace_teams(teams);
    } catch (const Refusal& refusal) {
      if (uses_teams) throw;
      spdlog::warn("no teams were read: {}", refusal.what());
    }
    if (!settings.token_file.empty()) guard.replace_tokens(std::move(tokens));
    spdlog::info("{}{}",
                 settings.token_file.empty() ? "there is no token_file to reload" : "reloaded the tokens",
                 guard.teams()->empty() ? "" : "; reloaded the teams");
  } catch (const Refusal& refusal) {
    spdlog::error("keeping the old tokens{}: {}", guard.teams()->empty() ? "" : " and teams",
                  join(refusal.messages(), "; "));
  }
}

std::string read_secret(const char* setting, const std::string& file) {
  if (file.empty()) return "";
  std::string secret(trim(read_text_file(file)));
  if (secret.empty() || has_control_characters(secret))
    reject("{}: {} must hold one line, the password", setting, file);
  return secret;
}

mesos::LinkSettings link_of(const Settings& settings) {
  mesos::LinkSettings link = settings.link;
  link.secret = read_secret("mesos.secret_file", settings.secret_file);
  within("mesos.authorization_file", [&] { return link.authorization(); });
  return link;
}

mesos::AgentAccess agent_access_of(const Settings& settings, mesos::LinkSettings link) {
  if (settings.has_built_in_master()) return {false, std::move(link)};
  if (!settings.agent_principal.empty()) {
    link.framework.principal = settings.agent_principal;
    link.secret = read_secret("mesos.agent_secret_file", settings.agent_secret_file);
    link.authorization_file.clear();
  }
  const mesos::Masters masters =
      within("master", [&] { return mesos::Masters(settings.master, settings.master_tls); });
  return {settings.agent_tls.value_or(masters.uses_tls()), std::move(link)};
}

// The build puts it beside the program, and an install into share/.
fs::path driver_of(const Settings& settings) {
  if (!settings.driver.empty()) return settings.driver;
  const fs::path own_folder = fs::read_symlink("/proc/self/exe").parent_path();
  for (const fs::path& folder : {own_folder, own_folder.parent_path() / "share/offergate"}) {
    if (fs::exists(folder / "offergate-flink.jar")) return folder / "offergate-flink.jar";
  }
  return {};
}

std::string without_credentials(std::string address) {
  const size_t scheme = address.find("://");
  const size_t at = address.rfind('@');
  return scheme == std::string::npos || at == std::string::npos || at < scheme
             ? address
             : address.erase(scheme + 3, at - scheme - 2);
}

std::optional<std::string> web_file(const std::string& web_dir, const std::string& name) {
  if (!web_dir.empty()) {
    const fs::path file = fs::path(web_dir) / name;
    return fs::is_regular_file(file) ? std::optional(read_text_file(file)) : std::nullopt;
  }
  const auto found = embedded_files().find("web/" + name);
  return found == embedded_files().end() ? std::nullopt : std::optional(std::string(found->second));
}

// Random credentials keep every other local program out.
std::unique_ptr<local::Master> start_built_in_master(const Settings& settings, mesos::LinkSettings& link) {
  if (link.framework.principal.empty()) link.framework.principal = "offergate";
  link.secret = net::random_hex(24);
  link.authorization_file.clear();
  return std::make_unique<local::Master>(local::MasterOptions{.data_dir = settings.data_dir,
                                                              .agents_file = settings.agents_file,
                                                              .principal = link.framework.principal,
                                                              .secret = link.secret});
}

void check_files(const Settings& settings) {
  const http::Guard guard(settings.guard, read_tokens(settings.token_file));
  const http::Artifacts artifacts(settings.served_flink, settings.served_files, driver_of(settings));
  agent_access_of(settings, link_of(settings));
  for (const std::string& file :
       {settings.server.certificate_file, settings.server.key_file, settings.link.ca_file,
        settings.link.certificate_file, settings.link.key_file}) {
    if (!file.empty()) read_text_file(file);
  }
  warn_of_unlisted_teams(settings.scheduler.teams, read_tokens(settings.token_file));
  if (!settings.agents_file.empty()) local::check_agents_file(settings.agents_file);
}

}  // namespace

std::vector<std::string> check_settings(const Settings& settings) {
  check_files(settings);
  const std::vector<http::Token> tokens = read_tokens(settings.token_file);
  if (std::vector<std::string> faults = idle_caps(settings, tokens); !faults.empty())
    throw Refusal(std::move(faults));
  return effects_on_stored_work(settings, http::Guard(settings.guard, tokens, settings.scheduler.teams));
}

void serve(Settings settings) {
  check_files(settings);
  const std::vector<http::Token> tokens = read_tokens(settings.token_file);
  // Only a warning, because the token may come with the next reload.
  for (const std::string& fault : idle_caps(settings, tokens)) spdlog::warn("{}", fault);
  http::Guard guard(settings.guard, tokens, settings.scheduler.teams);
  settings.scheduler.teams = with_token_teams(std::move(settings.scheduler.teams), tokens);
  http::Artifacts artifacts(settings.served_flink, settings.served_files, driver_of(settings));
  std::optional<Store> store;
  if (settings.database.empty()) store.emplace(settings.data_dir);
  settings.server.on_error = [](int status, const std::string& cause) {
    if (status == 500) spdlog::error("a request failed: {}", printable(cause));
    if (status == 413)
      return http::error_response(status, {cause + ", or ask the operator to raise limits.body"});
    return http::error_response(
        status, {status == 500 ? "the gateway failed on this request; its log has the cause" : cause});
  };
  // Declared before the server, because requests use them until it has stopped.
  std::optional<CoreLoop> sole_loop;
  std::optional<Membership> membership;
  std::optional<logs::Reader> logs;
  std::optional<logs::LastOutputs> last_outputs;
  std::optional<http::Services> services;
  net::Server server(settings.server);
  if (settings.advertise_url.empty())
    settings.advertise_url = url_towards_cluster(settings, server.endpoint());
  if (store) {
    claim_framework(*store, settings);
  } else {
    membership.emplace(settings, server.endpoint());
    settings.scheduler.launch.standby_urls = [&] { return membership->other_urls(); };
  }
  // It outlives a restart, so that the agents' caches stay good and JobManagers keep their credentials.
  const std::string secret = store ? store->secret(net::random_hex(32)) : membership->secret();
  artifacts.publish(store ? url_for_agents(settings, server.endpoint()) : membership->advertised_url(),
                    secret, settings.scheduler.launch, !store);
  LaunchSettings& launch = settings.scheduler.launch;
  launch.credential_of = [secret](const std::string& id) { return http::jobmanager_credential(secret, id); };
  launch.sign = [secret](const std::string& text) { return net::keyed_digest(secret, text); };
  launch.key_store_of = net::key_store_from_seed;
  launch.closes_flink_ports = guard.knows_callers() && !settings.opens_flink_ports;

  mesos::LinkSettings link = link_of(settings);
  link.launch = launch;
  if (!settings.names_user && !settings.has_built_in_master())
    spdlog::warn("mesos.user is not set, so workers run as {}; the agents must have that user",
                 link.framework.user);
  const auto master = settings.has_built_in_master() ? start_built_in_master(settings, link) : nullptr;
  const mesos::Masters masters(master ? master->endpoint().url() : settings.master, settings.master_tls);
  CoreOwner& loop =
      store ? sole_loop.emplace(settings.scheduler, *store, masters, link) : membership->start(masters, link);

  services.emplace(loop, guard, artifacts, settings.scheduler);
  if (membership) services->forwarder = &membership->forwarder();
  services->credential_key = secret;
  services->usage = [&](const UsageQuery& query) { return loop.usage(query); };
  services->version = OFFERGATE_VERSION;
  services->master = without_credentials(settings.master);
  services->openapi_json = dump_json(yaml_to_json(std::string(embedded_files().at("api/openapi.yaml"))));
  services->web_file = [&](const std::string& name) { return web_file(settings.web_dir, name); };
  services->has_built_in_master = master != nullptr;
  // The built-in master has a new port at each start, and keeps the sandboxes of the last.
  services->logs = &logs.emplace(agent_access_of(settings, link),
                                 master ? std::optional(master->endpoint()) : std::nullopt);
  services->last_outputs = &last_outputs.emplace(*logs);
  server.start([&](const net::Request& request) { return http::answer(*services, request); });
  spdlog::info("offergate {} is listening on {}", OFFERGATE_VERSION, server.endpoint().url());

  while (wait_for_signal() == Signal::kReload) reload(settings, guard, loop);
  spdlog::info("stopping");
  set_exit_deadline();
  loop.stop();
  if (membership) membership->check_end();
}

void run_local_master(const local::MasterOptions& options) {
  local::MasterOptions with_page = options;
  with_page.web_file = [](const std::string& name) { return web_file("", name); };
  const local::Master master(with_page);
  spdlog::info("the built-in master is listening on {}", master.endpoint().url());
  // There is nothing to reload, so a closed terminal ends it too.
  wait_for_signal();
  set_exit_deadline();
}

}  // namespace offergate::app
