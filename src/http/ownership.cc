#include "ownership.h"

namespace offergate::http {
namespace {

using Kind = Refusal::Kind;

std::optional<std::string> named_owner(const Field& body) {
  if (!body.json().is_object() || body.json().value("owner", Json()).is_null()) return std::nullopt;
  return Field(body.json().at("owner"), body.path().empty() ? "owner" : body.path() + ".owner").name();
}

// Work that went to a mistyped name would be under no team's limits.
void check_known(const Exchange& exchange, const std::string& owner) {
  const std::vector<std::string> known = exchange.services.guard.owners();
  if (owner == exchange.caller.name || contains(known, owner)) return;
  reject("owner: there is no team or token {}; {}", quote(owner),
         known.empty() ? "list it under teams in the settings" : suggest(owner, known));
}

}  // namespace

Ownership::Ownership(const Exchange& exchange)
    : exchange_(exchange),
      teams_(exchange.services.guard.teams()),
      team_names_(exchange.services.guard.team_names()),
      is_limited_(exchange.caller.scope == Scope::kTeam),
      owner_(is_limited_ ? exchange.caller.teams.at(0) : exchange.caller.name),
      is_demanded_(is_limited_) {}

Ownership::Ownership(const Exchange& exchange, const Field& body) : Ownership(exchange) {
  const std::optional<std::string> named = named_owner(body);
  if (!named) return;
  if (!exchange.caller.acts_for(*named))
    refuse(Kind::kForbidden, "owner: {} makes work only for its own team; remove this, or ask the operator",
           quote(exchange.caller.name));
  check_known(exchange, *named);
  std::tie(owner_, is_demanded_) = std::pair(*named, true);
}

Ownership::Ownership(const Exchange& exchange, const Field& body, std::string present) : Ownership(exchange) {
  owner_ = std::move(present);
  if (named_owner(body).value_or(owner_) == owner_) return;
  refuse(
      is_limited_ ? Kind::kForbidden : Kind::kConflict,
      R"(owner: a PUT keeps the owner, which is {}; the operator hands work over with PATCH and {{"owner": NAME}})",
      quote(owner_));
}

Ownership Ownership::for_plan(const Exchange& exchange, const Field& body) {
  Ownership ownership(exchange);
  ownership.is_plan_ = true;
  if (const std::optional<std::string> named = named_owner(body)) {
    check_known(exchange, *named);
    ownership.owner_ = *named;
  }
  return ownership;
}

TeamRules Ownership::rules() const {
  return {*teams_, team_names_, owner_, exchange_.services.settings.admission.shared_users};
}

void Ownership::apply_to(PoolSpec& spec, const std::string& field_prefix) const {
  if (const Team* team = find_team(*teams_, owner_)) team->fill_defaults(spec);
  if (!is_limited_) return;
  rules().check(spec, field_prefix);
  if (is_plan_) return;
  const auto stored = exchange_.read([&](Core& core) { return core.pool_of_owner(spec.id, owner_); });
  if (!stored || stored->user != spec.user) rules().check_user("user", spec.user);
}

void Ownership::apply_to(ApplicationSpec& spec) const {
  if (const Team* team = find_team(*teams_, owner_)) {
    team->fill_defaults(spec.jobmanager);
    team->fill_defaults(spec.taskmanager);
  }
  if (!is_limited_) return;
  rules().check(spec);
  const auto stored = exchange_.read([&](Core& core) { return core.versions_of_owner(spec.id, owner_); });
  if (!stored || stored->wanted.spec->jobmanager.user != spec.jobmanager.user)
    rules().check_user("jobmanager.user", spec.jobmanager.user);
  if (!stored || stored->wanted.spec->taskmanager.user != spec.taskmanager.user)
    rules().check_user("taskmanager.user", spec.taskmanager.user);
  const std::string savepoint = first_savepoint(spec);
  const auto names_it = [&](const auto& version) { return first_savepoint(*version->spec) == savepoint; };
  if (!stored || std::ranges::none_of(stored->history, names_it)) check_origin("conf", savepoint);
}

void Ownership::check_origin(const std::string& field, const std::string& path) const {
  if (!is_limited_ || path.empty()) return;
  rules().check_path(field, path);
  const std::string uri = state_uri(path);
  const std::optional<std::string> other =
      exchange_.read([&](Core& core) { return core.owner_of_state(uri); });
  if (other && !exchange_.caller.acts_for(*other))
    refuse(Kind::kForbidden,
           "{}: that lies in the state_dir of another owner; ask the operator to start from it", field);
}

std::optional<std::string> read_next_owner(const Exchange& exchange, const Field& body) {
  std::optional<std::string> owner = named_owner(body);
  if (!owner) return owner;
  if (exchange.caller.scope != Scope::kWrite)
    refuse(Kind::kForbidden, "owner: only the operator hands work over; ask the operator");
  if (body.json().size() > 1)
    reject("owner: a hand-over changes nothing else; send the other fields in a request of their own");
  check_known(exchange, *owner);
  return owner;
}

}  // namespace offergate::http
