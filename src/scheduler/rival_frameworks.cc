#include "rival_frameworks.h"

#include <fmt/core.h>

#include <algorithm>

#include "application_facts.h"
#include "claims.h"
#include "offergate/base/text.h"

namespace offergate {
namespace {

using Scalars = std::map<std::string, Milli>;

const RoleStanding* standing_beside_rivals(const State& state, const std::string& role) {
  const RoleStanding* standing = state.reader.standing_of(role);
  return standing != nullptr && standing->has_rivals ? standing : nullptr;
}

std::string in_double_quotes(std::string_view name) {
  std::string text = "\"";
  for (const char c : name) text.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
  return text + '"';
}

std::string as_shell_word(std::string_view word) { return "'" + join(split(word, '\''), R"('\'')") + "'"; }

std::string quota_members(const Scalars& scalars) {
  std::vector<std::string> members;
  for (const auto& [name, amount] : scalars)
    members.push_back(fmt::format(R"({}:{{"value":{}}})", in_double_quotes(name), format_milli(amount)));
  return "{" + join(members, ",") + "}";
}

// UPDATE_QUOTA replaces the whole quota, so the command repeats what is there.
std::string guarantee_command(const State& state, const std::string& role, const Scalars& guarantees,
                              const Scalars& limits) {
  const std::string call = fmt::format(
      R"({{"type":"UPDATE_QUOTA","update_quota":{{"quota_configs":[{{"role":{},"guarantees":{}{}}}]}}}})",
      in_double_quotes(role), quota_members(guarantees),
      limits.empty() ? "" : R"(,"limits":)" + quota_members(limits));
  return fmt::format("curl -H 'Content-Type: application/json' {} -d {}",
                     as_shell_word(state.link.master_url + "/api/v1"), as_shell_word(call));
}

const Reservation* room_kept_for(const State& state, const Pool& pool) {
  return find_reservation(state.reservations.all(), Purpose::kUpgrade, pool.spec->application);
}

}  // namespace

std::optional<std::string> rival_warning(const State& state, const std::string& role, const Amounts& more) {
  const RoleStanding* standing = standing_beside_rivals(state, role);
  if (standing == nullptr) return std::nullopt;
  const std::string risk = "another framework can take the room that role " + quote(role) + " frees";
  if (role == "*" || standing->is_shared) {
    return fmt::format(
        "{}, as {}; give the gateway a role of its own with --role, and guarantee that a quota", risk,
        role == "*" ? "Mesos keeps nothing for that role" : "it has that role too");
  }
  Scalars limits;
  for (const Quota& quota : state.book.quotas()) {
    if (quota.role == role) limits = quota.limits;
  }
  const auto guaranteed = standing->guarantee.list();
  Scalars guarantees(guaranteed.begin(), guaranteed.end());
  bool is_exposed = false;
  for (auto [name, wanted] : (Amounts(standing->allocated) += more).list()) {
    // Mesos refuses a guarantee beyond these.
    wanted = std::min({wanted, standing->total.get(name), limits.contains(name) ? limits[name] : wanted});
    if (wanted <= standing->secured.get(name)) continue;
    is_exposed = true;
    guarantees[name] = std::max(guarantees[name], wanted);
  }
  if (!is_exposed) return std::nullopt;
  if (role.find('/') != std::string::npos) {
    return risk +
           ", and Mesos guarantees no quota to a nested role; use a top-level one, or reserve its resources "
           "on the agents with RESERVE_RESOURCES";
  }
  return fmt::format("{}; to prevent that, reserve resources for the role, or guarantee it a quota: {}", risk,
                     guarantee_command(state, role, guarantees, limits));
}

std::optional<std::string> rival_warning(const State& state, const Pool& pool) {
  Amounts more = pool.compiled->sizing.request.scalars.times(std::ssize(pool.pending));
  // An application asks for its TaskManagers only once its JobManager runs.
  if (const Reservation* kept = room_kept_for(state, pool)) {
    Amounts all;
    for (const Request& amounts : kept->amounts) all += amounts.scalars;
    for (const auto& [name, amount] : all.list()) more.add(name, std::max<Milli>(0, amount - more.get(name)));
  }
  return rival_warning(state, pool.spec->role, more);
}

std::string host_taken_from(const State& state, const Pool& pool) {
  const Reservation* kept = room_kept_for(state, pool);
  // Our own guaranteed work may have taken room that yields to it.
  if (kept == nullptr || kept->yields_to_guarantee || standing_beside_rivals(state, kept->role) == nullptr ||
      is_contested(state, *kept))
    return "";
  for (size_t i = 0; i < kept->agents.size(); ++i) {
    const BookRow* row = state.book.find(kept->agents[i]);
    // The view learns of freed disk only from the next reading.
    const Amounts& size = kept->amounts.at(i).scalars;
    if (row != nullptr && row->confirmed && row->total &&
        !row->free->scalars().covers({.cpus = size.cpus, .mem = size.mem, .gpus = size.gpus}))
      return row->agent->hostname;
  }
  return "";
}

bool is_contested(const State& state, const Reservation& reservation) {
  if (standing_beside_rivals(state, reservation.role) == nullptr) return false;
  if (reservation.purpose == Purpose::kClaim) {
    const Pool* pool = state.records.find_pool(reservation.pool);
    return pool != nullptr && count_awaited(state, pool->claim) > 0;
  }
  const Application* application = state.applications.find(reservation.pool);
  return reservation.purpose == Purpose::kUpgrade && application != nullptr &&
         has_predecessors(state, *application);
}

}  // namespace offergate
