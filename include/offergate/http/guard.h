#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "offergate/net/message.h"
#include "offergate/spec/team.h"

namespace offergate::http {

// No token has kJobManager, which is the scope of a JobManager's credential.
enum class Scope { kNone, kRead, kWrite, kJobManager, kTeam };

struct Token {
  std::string name;
  Scope scope = Scope::kRead;
  std::string secret;
};

// Reads lines of "NAME SCOPE TOKEN". A refusal names the line, and never quotes it.
std::vector<Token> parse_tokens(std::string_view text);

struct GuardSettings {
  bool listens_on_loopback = true;
  std::vector<std::string> own_hosts;        // From `listen` and `advertise_url`.
  std::vector<std::string> allowed_hosts;    // Further names that clients use.
  std::vector<std::string> trusted_proxies;  // IP addresses.
  bool proxy_authenticates = false;
  std::string team_header;                   // In lower case. The proxy lists the user's groups in it.
  std::vector<std::string> operator_groups;  // Those that get the write scope.
};

struct Caller {
  std::string name;  // Empty when the gateway has no tokens and no proxy names the user.
  Scope scope = Scope::kNone;
  std::string address;
  std::vector<std::string> teams;  // Those that it acts for, with the team scope. The first is the default.
  bool is_signed_in = false;       // By a proxy, and not by a token.

  // Whether it may change that owner's work, and see its logs and hidden values.
  bool acts_for(std::string_view owner) const { return scope == Scope::kWrite || contains(teams, owner); }
};

// The credential of an application's JobManager. It opens only the routes under /driver/.
std::string jobmanager_credential(std::string_view key, const std::string& worker_id);
// Refuses any other token. The caller's name is the worker's id.
Caller identify_jobmanager(std::string_view key, const net::Request& request);

// What the REST port of an application's JobManager asks of its clients.
std::string rest_credential(std::string_view key, const std::string& access_salt);

// Decides who is calling. Any thread may use it.
class Guard {
 public:
  // Refuses settings that would leave the gateway open to the network.
  Guard(GuardSettings settings, std::vector<Token> tokens, Teams teams = {});

  // Whether it tells callers apart, by tokens or by a proxy's word.
  bool knows_callers() const { return has_tokens_ || settings_.proxy_authenticates; }
  void replace_tokens(std::vector<Token> tokens);
  void replace_teams(std::shared_ptr<const Teams> teams);
  std::shared_ptr<const Teams> teams() const;
  // The names of the teams and the tokens.
  std::vector<std::string> owners() const;
  // Likewise, without the tokens of other scopes.
  std::vector<std::string> team_names() const;
  // Refuses a request that a foreign web page or an unannounced proxy may have sent.
  void check_source(const net::Request& request, bool is_probe) const;
  // Refuses a caller with less than `needed`. The write scope includes the team scope.
  Caller identify(const net::Request& request, Scope needed) const;
  // The same for a request that a standby has admitted as `admitted`. Only the standby could see a proxy's
  // word, but a token must be good here too.
  Caller identify_forwarded(const net::Request& request, Caller admitted, Scope needed) const;

 private:
  std::shared_ptr<const std::vector<Token>> tokens() const;
  Caller identify_by_proxy(const net::Request& request) const;
  Caller identify_by_token(const net::Request& request) const;
  std::string forwarded(const net::Request& request, std::string_view header) const;

  GuardSettings settings_;
  bool has_tokens_;
  mutable std::mutex mutex_;
  std::shared_ptr<const std::vector<Token>> tokens_;
  std::shared_ptr<const Teams> teams_;
};

}  // namespace offergate::http
