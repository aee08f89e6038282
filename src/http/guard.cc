#include "offergate/http/guard.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <set>
#include <sstream>

#include "offergate/base/error.h"
#include "offergate/net/secrets.h"

namespace offergate::http {
namespace {

using Kind = Refusal::Kind;

bool is_proxied(const net::Request& request) {
  return std::any_of(request.headers.begin(), request.headers.end(), [](const auto& header) {
    const std::string& name = header.first;
    return name.starts_with("x-forwarded-") || name == "forwarded" || name == "x-real-ip" || name == "via";
  });
}

std::string authority_of(const std::string& origin) {
  const size_t scheme = origin.find("://");
  return lower(scheme == std::string::npos ? origin : origin.substr(scheme + 3));
}

Token parse_token(const std::string& line) {
  std::istringstream stream(line);
  const std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
  if (words.size() < 3 || (words.size() > 3 && !words[3].starts_with('#'))) {
    reject("it has {} words; write NAME SCOPE TOKEN, with spaces between them", words.size());
  }
  const std::string scope = lower(words[1]);
  static const std::map<std::string, Scope> scopes{
      {"read", Scope::kRead}, {"team", Scope::kTeam}, {"write", Scope::kWrite}};
  if (!scopes.contains(scope)) reject("the second word is the scope; use read, team or write");
  const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
  // The HTTP library percent-decodes headers, so a token with '%' could never match.
  if (!std::all_of(words[2].begin(), words[2].end(), is_visible) || words[2].find('%') != std::string::npos) {
    reject("a token is visible ASCII without '%'; make one with `openssl rand -hex 24`");
  }
  return {printable(words[0]), scopes.at(scope), words[2]};
}

constexpr std::string_view kBearer = "bearer ";

bool has_bearer_token(const net::Request& request) {
  return lower(request.header("authorization")).starts_with(kBearer);
}

std::string bearer_token(const net::Request& request) {
  const std::string header = request.header("authorization");
  if (!has_bearer_token(request)) {
    refuse(Kind::kUnauthenticated, "Authorization: a token is needed; send \"Authorization: Bearer TOKEN\"");
  }
  return std::string(trim(std::string_view(header).substr(kBearer.size())));
}

std::vector<std::string> names_of(const Teams& teams, const std::vector<Token>& tokens,
                                  bool with_all_tokens) {
  std::set<std::string> names;
  for (const auto& [name, team] : teams) names.insert(name);
  for (const Token& token : tokens) {
    if (with_all_tokens || token.scope == Scope::kTeam) names.insert(token.name);
  }
  return {names.begin(), names.end()};
}

}  // namespace

std::string jobmanager_credential(std::string_view key, const std::string& worker_id) {
  return worker_id + ":" + net::keyed_digest(key, "jobmanager " + worker_id);
}

std::string rest_credential(std::string_view key, const std::string& access_salt) {
  return net::keyed_digest(key, "rest " + access_salt);
}

Caller identify_jobmanager(std::string_view key, const net::Request& request) {
  const std::string given = bearer_token(request);
  const std::string worker_id = given.substr(0, given.find(':'));
  if (key.empty() || !net::same_secret(given, jobmanager_credential(key, worker_id)))
    refuse(Kind::kUnauthenticated, "Authorization: only an application's own JobManager may call this route");
  return {worker_id, Scope::kJobManager, request.peer};
}

std::vector<Token> parse_tokens(std::string_view text) {
  std::vector<Token> tokens;
  int number = 0;
  for (const std::string& line : split(text, '\n')) {
    ++number;
    if (line.empty() || line.starts_with('#')) continue;
    within(fmt::format("line {}", number), [&] {
      const Token token = parse_token(line);
      for (const Token& other : tokens) {
        if (other.secret == token.secret)
          reject("{} has the same token; give each its own", quote(other.name));
      }
      tokens.push_back(token);
    });
  }
  if (tokens.empty()) reject("it holds no token; add a line of NAME SCOPE TOKEN");
  return tokens;
}

Guard::Guard(GuardSettings settings, std::vector<Token> tokens, Teams teams)
    : settings_(std::move(settings)),
      has_tokens_(!tokens.empty()),
      teams_(std::make_shared<const Teams>(std::move(teams))) {
  if (!settings_.team_header.empty() && !settings_.proxy_authenticates)
    reject(
        "proxy.team_header: only a proxy that signs users in can name their teams; set proxy.authenticates");
  if (!settings_.operator_groups.empty() && settings_.team_header.empty())
    reject("proxy.operator_groups: also set proxy.team_header, which names a user's groups");
  if (settings_.proxy_authenticates &&
      (settings_.trusted_proxies.empty() || settings_.allowed_hosts.empty())) {
    reject(
        "proxy.authenticates: also list the proxy's address in proxy.trusted and its host name in "
        "allowed_hosts");
  }
  if (!has_tokens_ && !settings_.listens_on_loopback && !settings_.proxy_authenticates) {
    reject(
        "listen: without tokens, anyone who reaches the gateway could run commands; listen on loopback, or "
        "set token_file");
  }
  replace_tokens(std::move(tokens));
}

void Guard::replace_tokens(std::vector<Token> tokens) {
  const std::lock_guard lock(mutex_);
  tokens_ = std::make_shared<const std::vector<Token>>(std::move(tokens));
}

std::shared_ptr<const std::vector<Token>> Guard::tokens() const {
  const std::lock_guard lock(mutex_);
  return tokens_;
}

void Guard::replace_teams(std::shared_ptr<const Teams> teams) {
  const std::lock_guard lock(mutex_);
  teams_ = std::move(teams);
}

std::shared_ptr<const Teams> Guard::teams() const {
  const std::lock_guard lock(mutex_);
  return teams_;
}

std::vector<std::string> Guard::owners() const { return names_of(*teams(), *tokens(), true); }
std::vector<std::string> Guard::team_names() const { return names_of(*teams(), *tokens(), false); }

// The last value is the one that our own proxy added.
std::string Guard::forwarded(const net::Request& request, std::string_view header) const {
  if (!contains(settings_.trusted_proxies, request.peer)) return "";
  const std::vector<std::string> values = split(request.header(header), ',');
  return values.empty() ? "" : values.back();
}

void Guard::check_source(const net::Request& request, bool is_probe) const {
  const bool proxied = is_proxied(request);
  const bool vouched_for = settings_.proxy_authenticates && contains(settings_.trusted_proxies, request.peer);
  if (!has_tokens_ && !vouched_for && (proxied || !net::is_loopback(request.peer))) {
    refuse(Kind::kForbidden,
           "the gateway has no tokens, so it refuses requests through a proxy or from another machine; "
           "set token_file, or proxy.authenticates and proxy.trusted");
  }
  std::string authority = forwarded(request, "x-forwarded-host");
  if (authority.empty()) authority = request.header("host");
  const std::string host = net::host_of(authority);
  // Names matter against DNS rebinding, which gains nothing where a token is needed anyway.
  const bool any_name =
      (is_probe && !settings_.listens_on_loopback) ||
      (has_tokens_ && settings_.allowed_hosts.empty() && (proxied || !settings_.listens_on_loopback));
  if (!any_name && !host.empty() && !net::is_loopback(host) && !contains(settings_.own_hosts, host) &&
      !contains(settings_.allowed_hosts, host)) {
    refuse(Kind::kForbidden, "Host: {} is not a name of this gateway; list it in allowed_hosts", quote(host));
  }
  const std::string origin = request.header("origin");
  // Some proxies pass the host without its port.
  const bool same_name = proxied && authority == host && net::host_of(origin) == host;
  if (!origin.empty() && authority_of(origin) != lower(authority) && !same_name) {
    refuse(Kind::kForbidden,
           "Origin: a page from {} may not call the gateway; a proxy must pass the Host header on",
           quote(origin));
  }
}

Caller Guard::identify_by_proxy(const net::Request& request) const {
  Caller caller{forwarded(request, "x-forwarded-user"), Scope::kRead};
  const auto listed = teams();
  for (const std::string& group : split(request.header(settings_.team_header), ',')) {
    if (contains(settings_.operator_groups, group)) return {caller.name, Scope::kWrite};
    if (listed->contains(group)) caller.teams.push_back(group);
  }
  if (!caller.teams.empty()) caller.scope = Scope::kTeam;
  return caller;
}

Caller Guard::identify_by_token(const net::Request& request) const {
  const std::string given = bearer_token(request);
  const auto known = tokens();
  Caller caller;
  for (const Token& token : *known) {
    if (net::same_secret(given, token.secret)) caller = {token.name, token.scope};
  }
  if (caller.scope == Scope::kNone)
    refuse(Kind::kUnauthenticated, "Authorization: this token is not known; ask the operator for one");
  if (caller.scope == Scope::kTeam) caller.teams = {caller.name};
  return caller;
}

Caller Guard::identify(const net::Request& request, Scope needed) const {
  // Without tokens, a proxy that forgets its headers must not make everyone an operator.
  const bool is_signed_in =
      !settings_.team_header.empty() && contains(settings_.trusted_proxies, request.peer) &&
      (!has_tokens_ || (!has_bearer_token(request) && !forwarded(request, "x-forwarded-user").empty()));
  Caller caller = needed == Scope::kNone ? Caller{}
                  : is_signed_in         ? identify_by_proxy(request)
                  : has_tokens_          ? identify_by_token(request)
                                         : Caller{forwarded(request, "x-forwarded-user"), Scope::kWrite};
  caller.is_signed_in = is_signed_in;
  caller.address = forwarded(request, "x-forwarded-for");
  if (caller.address.empty()) caller.address = request.peer;
  if (needed <= Scope::kRead || caller.scope == Scope::kWrite || caller.scope == needed) return caller;
  if (caller.scope == Scope::kTeam)
    refuse(Kind::kForbidden,
           "Authorization: this route is the operator's, and {} acts for a team; ask the operator",
           quote(caller.name));
  if (is_signed_in)
    refuse(Kind::kForbidden, "Authorization: {} is in no team, and may only read; ask the operator",
           quote(caller.name));
  refuse(Kind::kForbidden, "Authorization: the token of {} may only read; use one with the {} scope",
         quote(caller.name), needed == Scope::kTeam ? "team or the write" : "write");
}

Caller Guard::identify_forwarded(const net::Request& request, Caller admitted, Scope needed) const {
  if (!has_tokens_ || (admitted.is_signed_in && !settings_.team_header.empty())) return admitted;
  Caller caller = identify({.headers = {{"authorization", request.header("authorization")}}}, needed);
  caller.address = std::move(admitted.address);
  return caller;
}

}  // namespace offergate::http
