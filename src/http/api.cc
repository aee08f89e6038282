#include <spdlog/spdlog.h>

#include "exchange.h"
#include "routes.h"
#include "standby.h"

// The table of routes, and the steps that every request goes through.
namespace offergate::http {
namespace {

// Who may call a route.
struct Access {
  Access(Scope needed, Subject owned = Subject::kNone) : scope(needed), subject(owned) {}

  Scope scope;
  Subject subject;
};

// The operator, and the team that owns what the path names.
Access own(Subject subject) { return {Scope::kTeam, subject}; }

struct Route {
  std::string method;
  std::string path;  // A part in braces matches any one part.
  Access access;
  Handler* handler;
  std::vector<std::string> query;

  bool changes() const {
    return method != "GET" && (access.scope == Scope::kWrite || access.scope == Scope::kTeam);
  }
};

const std::vector<Route>& routes() {
  using enum Scope;
  using Subject::kApplication, Subject::kPool, Subject::kWorker;
  static const std::vector<Route> table{
      {"GET", "/v1/status", kRead, get_status},
      {"GET", "/v1/pools", kRead, list_pools, {"limit", "after"}},
      {"POST", "/v1/pools", kTeam, create_pool},
      {"GET", "/v1/pools/{id}", kRead, get_pool},
      {"PUT", "/v1/pools/{id}", own(kPool), replace_pool},
      {"PATCH", "/v1/pools/{id}", own(kPool), scale_pool},
      {"DELETE", "/v1/pools/{id}", own(kPool), delete_pool},
      {"POST", "/v1/pools/{id}/workers", own(kPool), add_worker},
      {"POST", "/v1/pools/{id}/lease", own(kPool), renew_lease},
      {"DELETE", "/v1/pools/{id}/backoff", own(kPool), clear_backoff},
      {"GET", "/v1/workers", kRead, list_workers, {"pool", "state", "agent_id", "limit", "after"}},
      {"GET", "/v1/workers/{id}", kRead, get_worker},
      {"DELETE", "/v1/workers/{id}", own(kWorker), stop_worker},
      {"POST", "/v1/workers/{id}/restart", own(kWorker), restart_worker},
      // A worker may print its secrets.
      {"GET", "/v1/workers/{id}/logs", own(kWorker), get_logs, {"bytes", "stream", "offset", "before"}},
      {"GET", "/v1/applications", kRead, list_applications, {"limit", "after"}},
      {"POST", "/v1/applications", kTeam, create_application},
      {"GET", "/v1/applications/{id}", kRead, get_application},
      {"PUT", "/v1/applications/{id}", own(kApplication), replace_application},
      {"PATCH", "/v1/applications/{id}", own(kApplication), patch_application},
      {"DELETE", "/v1/applications/{id}", own(kApplication), delete_application},
      {"POST", "/v1/applications/{id}/savepoints", own(kApplication), take_savepoint},
      {"POST", "/v1/applications/{id}/restart", own(kApplication), restart_application},
      {"GET", "/v1/applications/{id}/versions", kRead, list_versions},
      {"POST", "/v1/applications/{id}/rollback", own(kApplication), roll_back_application},
      {"GET", "/v1/applications/{id}/access", own(kApplication), get_access},
      {"GET", "/v1/teams", kRead, list_teams},
      {"GET", "/v1/usage", kRead, get_usage, {"since", "until", "team", "by", "format"}},
      {"GET", "/v1/offers", kRead, list_offers, {"limit", "after"}},
      {"GET", "/v1/reservations", kRead, list_reservations},
      {"GET", "/v1/targets", kRead, list_targets, {"pool", "port"}},
      {"GET", "/v1/agents/{id}", kRead, get_agent},
      {"GET", "/v1/agents/{id}/drain", kRead, get_drain},
      {"PUT", "/v1/agents/{id}/drain", kWrite, start_drain},
      {"DELETE", "/v1/agents/{id}/drain", kWrite, end_drain},
      {"PUT", "/v1/agents/{id}/cordon", kWrite, cordon_agent},
      {"DELETE", "/v1/agents/{id}/cordon", kWrite, uncordon_agent},
      {"DELETE", "/v1/agents/{id}/avoidance", kWrite, clear_avoidance},
      {"GET", "/v1/orphans", kRead, list_orphans, {"limit", "after"}},
      {"POST", "/v1/orphans/{id}/adopt", kWrite, adopt_orphan},
      {"DELETE", "/v1/orphans/{id}", kWrite, kill_orphan},
      {"POST", "/v1/plan", kRead, plan_pools},
      {"POST", "/v1/specs/resolve", kRead, resolve_spec},
      {"GET", "/v1/container-sizes", kRead, list_container_sizes, {"memory", "cpus"}},
      {"GET", "/v1/events", kRead, list_events, {"pool", "application", "worker", "limit", "after"}},
      {"POST", "/v1/framework/register", kWrite, register_framework},
      {"POST", "/v1/framework/teardown", kWrite, tear_down_framework},
      {"POST", "/v1/framework/rotate-key", kWrite, rotate_key},
      {"GET", "/v1/openapi.json", kRead, get_openapi},
      {"GET", "/metrics", kRead, get_metrics},
      {"GET", "/healthz", kNone, get_health},
      {"GET", "/readyz", kNone, get_readiness},
      {"GET", "/", kNone, get_dashboard},
      {"GET", "/web/{name}", kNone, get_web_file},
      {"GET", "/files/workers/{id}/{key}/{name}", kNone, get_worker_file},
      {"GET", "/files/pools/{id}/{key}/{name}", kNone, get_pool_file},
      {"GET", "/files/static/{key}/{name}", kNone, get_artifact},
      // For any process of an application, about itself.
      {"GET", "/driver/v1/drain", kJobManager, get_own_drain},
      // For an application's JobManager. Exchange holds each to that application's TaskManagers.
      {"POST", "/driver/v1/report", kJobManager, take_report},
      {"GET", "/driver/v1/pools/{id}", kJobManager, get_pool},
      {"POST", "/driver/v1/pools/{id}/workers", kJobManager, add_worker},
      {"GET", "/driver/v1/workers", kJobManager, list_workers, {"pool", "state", "limit", "after"}},
      {"GET", "/driver/v1/workers/{id}", kJobManager, get_worker},
      {"DELETE", "/driver/v1/workers/{id}", kJobManager, stop_worker},
  };
  return table;
}

std::optional<std::vector<std::string>> parameters_of(std::string_view pattern, std::string_view path) {
  std::vector<std::string> parameters;
  for (size_t brace = pattern.find('{'); brace != std::string_view::npos; brace = pattern.find('{')) {
    if (!path.starts_with(pattern.substr(0, brace))) return std::nullopt;
    path.remove_prefix(brace);
    if (parameters.emplace_back(path.substr(0, path.find('/'))).empty()) return std::nullopt;
    path.remove_prefix(parameters.back().size());
    pattern.remove_prefix(pattern.find('}') + 1);
  }
  if (pattern != path) return std::nullopt;
  return parameters;
}

int status_of(Refusal::Kind kind) {
  switch (kind) {
    case Refusal::Kind::kInvalid: return 400;
    case Refusal::Kind::kUnauthenticated: return 401;
    case Refusal::Kind::kForbidden: return 403;
    case Refusal::Kind::kNotFound: return 404;
    case Refusal::Kind::kConflict: return 409;
    case Refusal::Kind::kGone: return 410;
    case Refusal::Kind::kOutdated: return 412;
    case Refusal::Kind::kPeerFailed: return 502;
    case Refusal::Kind::kInDoubt:
    case Refusal::Kind::kUnavailable: return 503;
  }
  return 500;
}

net::Response response_to(const Refusal& refusal) {
  if (refusal.kind() != Refusal::Kind::kInDoubt)
    return error_response(status_of(refusal.kind()), refusal.messages());
  net::Response response = error_response(
      503, {std::string(refusal.what()) +
            ", so the change may or may not have been made; read it back before you repeat it"});
  response.headers["Offergate-In-Doubt"] = "1";
  return response;
}

net::Response follow(const Route& route, const Exchange& exchange) {
  // Every job checks the owner again. This check comes before any answer about the request's form.
  if (exchange.is_held_to_owner()) exchange.read([](Core&) {});
  static const std::vector<std::string> kQueryOfChanges{"dry_run", "force"};
  const std::vector<std::string>& known = route.changes() ? kQueryOfChanges : route.query;
  for (const auto& [name, value] : exchange.request.query) {
    if (!route.path.starts_with("/v1/") || contains(known, name)) continue;
    reject("{}: unknown query parameter; {}", quote(name),
           known.empty() ? "this route takes none" : suggest(name, known));
  }
  net::Response response = route.handler(exchange);
  if (route.changes()) {
    const Caller& caller = exchange.caller;
    const bool is_routine = route.handler == renew_lease || exchange.is_dry_run();
    spdlog::log(is_routine ? spdlog::level::debug : spdlog::level::info, "{} {} by {} from {}", route.method,
                printable(exchange.request.path),
                caller.name.empty() ? "a local user" : printable(caller.name), printable(caller.address));
  }
  return response;
}

net::Response answer_within_share(const Route& route, const Exchange& exchange) {
  std::shared_ptr<void> slot;
  if (const std::string party = exchange.party(); party != kOperatorParty) {
    slot = exchange.services.requests.take(party);
    if (!slot)
      refuse(Refusal::Kind::kUnavailable, "too many of your requests are under way; send fewer at once");
  }
  return with_served_file(
      exchange, answer_or_forward(exchange, route.handler, [&] { return follow(route, exchange); }));
}

net::Response dispatch(const Services& services, const net::Request& request) {
  std::string_view path = request.path;
  if (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  const std::optional<Caller> admitted =
      services.forwarder == nullptr ? std::nullopt : services.forwarder->forwarded_caller(request);
  // An agent's fetcher and a JobManager come from anywhere, with credentials of their own.
  if (!admitted && !path.starts_with("/files/") && !path.starts_with("/driver/"))
    services.guard.check_source(request, path == "/healthz" || path == "/readyz");
  std::vector<std::string> methods;
  for (const Route& route : routes()) {
    auto parameters = parameters_of(route.path, path);
    if (!parameters) continue;
    if (route.method == request.method || (route.method == "GET" && request.method == "HEAD")) {
      const Scope scope = route.access.scope;
      Caller caller = scope == Scope::kJobManager ? identify_jobmanager(services.credential_key, request)
                      : admitted ? services.guard.identify_forwarded(request, *admitted, scope)
                                 : services.guard.identify(request, scope);
      const Exchange exchange{services,
                              request,
                              std::move(caller),
                              std::move(*parameters),
                              route.access.subject,
                              admitted.has_value()};
      return answer_within_share(route, exchange);
    }
    methods.push_back(route.method);
  }
  if (methods.empty())
    refuse(Refusal::Kind::kNotFound, "there is no route {}; /v1/openapi.json lists them", quote(path));
  net::Response response = error_response(
      405, {fmt::format("{} does not take {}; use {}", quote(path), request.method, join(methods, " or "))});
  response.headers["Allow"] = join(methods, ", ");
  return response;
}

}  // namespace

net::Response answer(const Services& services, const net::Request& request) {
  net::Response response;
  try {
    response = dispatch(services, request);
  } catch (const Refusal& refusal) {
    response = response_to(refusal);
  }
  // A browser logs every 4xx as an error, even that of a form which is only half typed.
  if (response.status >= 400 && request.header("offergate-errors") == "200") {
    response.headers["Offergate-Status"] = std::to_string(std::exchange(response.status, 200));
  }
  response.headers.emplace("Cache-Control", "no-store");
  response.headers.emplace("X-Content-Type-Options", "nosniff");
  return response;
}

}  // namespace offergate::http
