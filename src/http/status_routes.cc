#include <array>
#include <limits>

#include "exchange.h"
#include "offergate/codec/fields.h"
#include "offergate/net/secrets.h"
#include "previews.h"
#include "routes.h"
#include "view_json.h"
#include "viewer.h"

// The gateway and its framework as a whole.
namespace offergate::http {
namespace {

constexpr std::array kLinkStateNames{"connecting", "subscribed", "removed", "superseded"};

StatusView read_status(const Exchange& exchange) {
  return exchange.read([](Core& core) { return core.status(); });
}

// Empty when the gateway can launch.
std::string problem_of(const Exchange& exchange, const LinkView& link) {
  const std::string store_problem = exchange.services.core.store_problem();
  return store_problem.empty() ? link.problem : store_problem;
}

Json render_own_status(const Exchange& exchange, const std::string& problem) {
  const Services& services = exchange.services;
  const Scope scope = exchange.caller.scope;
  Json caller{{"name", exchange.caller.name},
              {"scope", scope == Scope::kWrite  ? "write"
                        : scope == Scope::kTeam ? "team"
                                                : "read"}};
  if (scope == Scope::kTeam) caller["teams"] = exchange.caller.teams;
  const std::string store_problem = services.core.store_problem();
  return {{"version", services.version},
          {"leader", false},
          {"storage", {{"writable", store_problem.empty()}, {"problem", store_problem}}},
          {"ready", problem.empty()},
          {"problem", problem},
          {"roles", services.settings.admission.roles},
          {"caller", caller}};
}

net::Response change_framework(const Exchange& exchange, const Command& command) {
  if (exchange.is_dry_run()) return rehearse(exchange, command);
  exchange.write([&](Core& core) { command(core, exchange.intent()); });
  return get_status(exchange);
}

}  // namespace

net::Response status_without_leader(const Exchange& exchange, const std::string& problem) {
  return json_response(render_own_status(exchange, problem));
}

net::Response get_status(const Exchange& exchange) {
  const Services& services = exchange.services;
  const StatusView status = read_status(exchange);
  const LinkView& link = status.link;
  const Json master{{"address", services.master},
                    {"url", link.master_url},
                    {"version", link.master_version},
                    {"state", kLinkStateNames.at(static_cast<size_t>(link.state))},
                    {"since", format_time(link.since)},
                    {"connected", link.state == LinkState::kSubscribed},
                    {"built_in", services.has_built_in_master}};
  Json reply = render_own_status(exchange, problem_of(exchange, link));
  reply.update({{"leader", !exchange.is_forwarded && !services.core.remembers()},
                {"framework_id", link.framework_id},
                {"master", master},
                {"pools", status.pools},
                {"workers", state_counts_to_json(status.workers)},
                {"orphans", status.orphans},
                {"gpus_in_use", json_number(from_milli(status.gpus_in_use))}});
  if (const std::optional<Staleness> staleness = services.core.staleness())
    reply["stale"] = {{"source", staleness->name()}, {"age_seconds", staleness->age / 1s}};
  return json_response(reply);
}

net::Response get_health(const Exchange& exchange) {
  // A core that hangs makes the probe time out.
  try {
    exchange.read([](Core&) {});
  } catch (const NotLeading&) {
    // A standby has none, and is well.
  }
  return json_response({{"status", "ok"}});
}

net::Response get_readiness(const Exchange& exchange) {
  const std::string problem = problem_of(exchange, read_status(exchange).link);
  return problem.empty() ? json_response({{"status", "ready"}}) : error_response(503, {problem});
}

net::Response list_events(const Exchange& exchange) {
  const std::optional<uint64_t> after =
      exchange.query_integer("after", 0, std::numeric_limits<int64_t>::max());
  const size_t limit = exchange.page().limit;
  EventFilter filter{.worker = exchange.query("worker")};
  // An application's events go by its id, which is also that of its JobManagers' pool.
  if (const std::string id = exchange.query("application"); !id.empty())
    filter.pools = {id, taskmanager_pool_id(id)};
  if (const std::string id = exchange.query("pool"); !id.empty()) filter.pools = {id};
  const EventPage page = exchange.read([&](Core& core) { return core.events(after, limit, filter); });
  Json reply = page_to_json("events", page, [&](const EventRecord& event) {
    const bool is_about_work = !event.pool.empty();
    return Json{
        {"id", event.number},
        {"time", format_time(event.time)},
        {"type", event.type},
        {"pool", event.pool},
        {"worker", event.worker},
        {"message", is_about_work ? Viewer(exchange, event.owner).text(event.message) : event.message},
        {"actor", event.actor}};
  });
  reply["last"] = page.last;
  reply["truncated"] = page.truncated;
  return json_response(reply);
}

net::Response register_framework(const Exchange& exchange) {
  return change_framework(exchange, [](Core& core, const Intent& intent) { core.register_again(intent); });
}

net::Response tear_down_framework(const Exchange& exchange) {
  const Json body = exchange.body();
  const Field whole(body, "");
  std::string framework_id;
  Fields(whole).on("framework_id", [&](const Field& field) { framework_id = field.name(); }).finish();
  return change_framework(exchange,
                          [&](Core& core, const Intent& intent) { core.tear_down(framework_id, intent); });
}

net::Response rotate_key(const Exchange& exchange) {
  const std::string key = net::random_hex(16);
  return change_framework(exchange,
                          [&](Core& core, const Intent& intent) { core.rotate_access_key(key, intent); });
}

}  // namespace offergate::http
