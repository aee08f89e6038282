#include "exchange.h"

namespace offergate::http {
namespace {

constexpr int64_t kLargestPage = 10'000;

}  // namespace

std::string Exchange::party() const {
  switch (caller.scope) {
    case Scope::kTeam: return "team " + caller.teams.at(0);
    case Scope::kRead: return "reader " + caller.name;
    // A worker's id is that of its pool, with a suffix.
    case Scope::kJobManager: return "application " + caller.name.substr(0, caller.name.rfind('-'));
    default: return kOperatorParty;
  }
}

Json Exchange::body() const {
  return trim(request.body).empty() ? Json::object() : parse_user_json(request.body);
}

std::string Exchange::query(std::string_view name) const {
  const auto found = request.query.find(name);
  return found == request.query.end() ? "" : found->second;
}

std::optional<int64_t> Exchange::query_integer(std::string_view name, int64_t least, int64_t most) const {
  const std::string text = query(name);
  if (text.empty()) return std::nullopt;
  const std::optional<int64_t> number = to_integer(text);
  if (!number || *number < least || *number > most)
    reject("{}: {} is out of range; use a whole number from {} to {}", name, quote(text), least, most);
  return number;
}

DryRun Exchange::dry_run() const {
  const std::string value = request.query.contains("dry_run") ? query("dry_run") : "false";
  if (value == "false") return DryRun::kNo;
  if (value == "check") return DryRun::kCheck;
  if (value != "true" && !value.empty())
    reject("dry_run: unknown value {}; use true, check or false", quote(value));
  return DryRun::kFull;
}

bool Exchange::is_forced() const {
  const std::string value = request.query.contains("force") ? query("force") : "false";
  if (!contains({"true", "false", ""}, value))
    reject("force: unknown value {}; use true or false", quote(value));
  return value != "false";
}

std::pair<WorkerView, LinkView> Exchange::worker() const {
  return read([&](Core& core) { return std::pair(core.worker(id()), core.link()); });
}

void Exchange::confine(const Core& core) const {
  if (is_held_to_owner()) {
    const std::string& owner = subject == Subject::kPool     ? core.owner_of_pool(id())
                               : subject == Subject::kWorker ? core.owner_of_worker(id())
                                                             : core.owner_of_application(id());
    if (!caller.acts_for(owner))
      refuse(Refusal::Kind::kForbidden,
             "Authorization: {} belongs to {}, and not to team {}; ask its owner or the operator",
             quote(id()), owner.empty() ? "no team" : quote(owner), quote(caller.teams.at(0)));
  }
  if (caller.scope != Scope::kJobManager || request.path == "/driver/v1/drain") return;
  const std::string own = taskmanager_pool_id(core.application_of(caller.name));
  std::string pool = own;
  if (request.path.starts_with("/driver/v1/pools")) pool = id();
  if (request.path.starts_with("/driver/v1/workers"))
    pool = parameters.empty() ? query("pool") : core.worker(id()).record.pool;
  if (pool != own)
    refuse(Refusal::Kind::kForbidden,
           "Authorization: this credential is good for the workers of pool {} alone", quote(own));
}

void Exchange::check_if_match(std::string_view kind, const std::function<std::string()>& etag) const {
  const std::vector<std::string> given = split(request.header("if-match"), ',');
  if (given.empty()) return;
  const std::string current = etag();
  // A proxy that compresses marks the tag as weak.
  if (contains(given, "*") || contains(given, current) || contains(given, "W/" + current)) return;
  refuse(Refusal::Kind::kOutdated,
         "If-Match: {} {} has changed since it was read, and its ETag is now {}; read it again, and repeat "
         "the change",
         kind, quote(id()), current);
}

void Exchange::take_id(std::string& given) const {
  if (given.empty()) given = id();
  if (given != id())
    reject("id: the body says {} and the path says {}; make them agree", quote(given), quote(id()));
}

PageQuery Exchange::page(int64_t default_limit) const {
  return {query("after"),
          static_cast<size_t>(query_integer("limit", 1, kLargestPage).value_or(default_limit))};
}

net::Response json_response(const Json& body, int status) {
  return json_text_response(dump_json(body), status);
}

net::Response json_text_response(std::string body, int status) {
  return {status, std::move(body) + "\n", "application/json"};
}

net::Response error_response(int status, const std::vector<std::string>& messages) {
  net::Response response = json_response({{"errors", messages}}, status);
  if (status == 401) response.headers["WWW-Authenticate"] = "Bearer realm=\"offergate\"";
  if (status == 503) response.headers["Retry-After"] = "1";
  return response;
}

}  // namespace offergate::http
