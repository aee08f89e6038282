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
    : teams_(exchange.services.guard.teams()),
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
  if (const std::optional<std::string> named = named_owner(body)) {
    check_known(exchange, *named);
    ownership.owner_ = *named;
  }
  return ownership;
}

void Ownership::apply_to(PoolSpec& spec, const std::string& field_prefix) const {
  const Team* team = find_team(*teams_, owner_);
  if (team == nullptr) return;
  team->fill_defaults(spec);
  if (is_limited_) team->check(owner_, spec, field_prefix);
}

void Ownership::apply_to(ApplicationSpec& spec) const {
  apply_to(spec.jobmanager, "jobmanager.");
  apply_to(spec.taskmanager, "taskmanager.");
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
