#include "application_replies.h"
#include "offergate/net/secrets.h"
#include "routes.h"
#include "view_json.h"

// The credentials of applications' REST ports.
namespace offergate::http {
namespace {

constexpr Duration kLinkLasts = 12h;

// A cookie would go to every port of the agent, where other teams listen, so a browser's credential is a
// prefix of the path. Flink's pages name each other by relative paths.
std::string browser_path(const std::string& token, Time until) {
  const std::string seconds = std::to_string(until.time_since_epoch() / 1s);
  return fmt::format("/offergate-{}-{}/", seconds, net::keyed_digest(token, seconds));
}

}  // namespace

net::Response get_access(const Exchange& exchange) {
  const auto [application, salt, now] = exchange.read([&](Core& core) {
    return std::tuple(core.application(exchange.id()), core.access_salt_of(exchange.id()), core.now());
  });
  const std::string url = rest_url_of(application);
  if (url.empty())
    refuse(Refusal::Kind::kConflict,
           "Flink does not listen now, since the application is {}; try again once it runs",
           kPhaseNames.at(static_cast<size_t>(application.phase)));
  Json reply{{"rest_url", url}, {"browser_url", url + "/"}, {"token", ""}};
  if (application.record.run.guards_rest) {
    const std::string token = rest_credential(exchange.services.credential_key, salt);
    reply["token"] = token;
    reply["browser_url"] = url + browser_path(token, now + kLinkLasts);
    put_time(reply, "browser_url_expires_at", now + kLinkLasts);
  }
  return json_response(reply);
}

}  // namespace offergate::http
