#include "wait.h"

#include <fmt/core.h>

namespace offergate {
namespace {

using enum Wait::Cause;

std::string rounded_up(Duration duration) {
  return format_duration(std::chrono::ceil<std::chrono::seconds>(duration));
}

std::string amount_of(const std::string& resource, Milli amount) {
  if (resource != "mem" && resource != "disk") return format_milli(amount) + " " + resource;
  return (amount < kUnit ? "0" : format_size(amount / kUnit * kMiB)) +
         (resource == "mem" ? " of memory" : " of disk");
}

std::string describe_quota(const Wait& wait, const CompiledSpec& compiled) {
  const QuotaLimit& limit = *wait.limit;
  const Milli needed =
      compiled.sizing.request.scalars.get(limit.resource) * (compiled.rules.gang ? wait.count : 1);
  const std::string claimed = limit.claimed == 0 ? ""
                                                 : fmt::format(" and {} claimed by pre-emption",
                                                               amount_of(limit.resource, limit.claimed));
  return fmt::format("{} needs {}, and Mesos's quota limits role {} to {}, with {} left{}",
                     compiled.rules.gang ? "the gang" : "a worker", amount_of(limit.resource, needed),
                     quote(limit.role), amount_of(limit.resource, limit.limit),
                     amount_of(limit.resource, limit.left), claimed);
}

std::string describe_owner_limit(const Wait& wait, const CompiledSpec& compiled) {
  const OwnerLimit& limit = wait.owner_limit;
  const auto number = [&](Milli amount) {
    return limit.part == &Use::mem ? format_size(amount / kUnit * kMiB) : format_milli(amount);
  };
  const Milli needed =
      Use::of(compiled.sizing.request.scalars, false).*limit.part * (compiled.rules.gang ? wait.count : 1);
  const std::string unit =
      limit.part == &Use::mem
          ? "of memory"
          : fmt::format("{}{}", limit.part == &Use::cpus ? "CPU" : "GPU", needed == kUnit ? "" : "s");
  const bool is_cap = std::string_view(limit.name) == "gpu_cap";
  std::string text = fmt::format("{} needs {} {}, and {}{} holds {} of its {} of {}{}",
                                 compiled.rules.gang ? "the gang" : "a worker", number(needed), unit,
                                 is_cap ? "" : "team ", quote(wait.owner),
                                 number(wait.account.launched.*limit.part + wait.account.claimed.*limit.part),
                                 is_cap ? "GPU cap" : limit.name, number(limit.most),
                                 limit.is_guarantee() ? " for work that is not preemptible" : "");
  if (wait.ahead && wait.ahead->need.*limit.part > 0)
    text += fmt::format(", and {} must be left for {}, which is next", number(wait.ahead->need.*limit.part),
                        quote(wait.ahead->holder));
  return text + (limit.is_guarantee()
                     ? R"(; set "preemptible": true to borrow idle GPUs, or stop other work of the team)"
                 : is_cap ? "; stop other work under that name, or ask the operator"
                          : "; stop other work of the team, or ask the operator");
}

std::string describe_no_offers(const Wait& wait, const std::string& role, const ClusterView& cluster) {
  const auto last = cluster.last_offer_by_role.find(role);
  if (last == cluster.last_offer_by_role.end())
    return role.empty() ? "no agent is on offer" : "no agent is on offer to role " + quote(role);
  return fmt::format(
      "{}the master has offered nothing that fits to role {} (last offer: {}); if this lasts, the role's "
      "quota may be used up, another framework may hold the offers, or no agent is registered",
      wait.agents == 0 ? "" : fmt::format("{} of the agents have room, but ", wait.agents), quote(role),
      last->second == Time() ? "never" : rounded_up(cluster.now - last->second) + " ago");
}

Reason headline(const Wait& wait, const CompiledSpec& compiled, const ClusterView& cluster,
                const PoolRecord* pool) {
  const auto reason = [&](const char* name, std::string message) {
    return Reason{name, wait.agents, std::move(message)};
  };
  const std::string& role = compiled.spec->role;
  switch (wait.cause) {
    case kInvalid:
      return reason("invalid",
                    "this release cannot launch the stored spec, so PUT a corrected one: " + compiled.fault);
    case kDisconnected:
      return reason(cluster.link.lacks_storage ? "storage" : "disconnected", cluster.link.problem);
    case kRole:
      return reason("role", fmt::format("the gateway no longer subscribes to role {}; give the pool another",
                                        quote(role)));
    case kBackoff:
      return reason("backoff",
                    fmt::format("the next try is in {}, after {} in a row ended early; the last: {}",
                                rounded_up(wait.until - cluster.now), pool->failures, pool->last_failure));
    case kLastRunStopping:
      return reason("gang", "the gang restarts together, once all its last workers have stopped");
    case kVictimsStopping:
      return reason("preempted", "its workers were pre-empted, and are replaced once they have stopped");
    case kOwnerLimit: return reason(wait.owner_limit.name, describe_owner_limit(wait, compiled));
    case kLaunchSize:
      return reason(
          "launch_size",
          fmt::format("its launches are large, and at most {} of an owner's launches are under way at once",
                      format_size(kLaunchBudget)));
    case kQuota:
      return reason("quota",
                    describe_quota(wait, compiled) + "; raise the quota, or stop other work of the role");
    case kQuotaCutsOffers:
      return reason("quota",
                    describe_quota(wait, compiled) +
                        "; offers of whole agents use that up, so the gang must gather them one by one; "
                        "if this lasts, raise the quota");
    case kGangTooLarge:
      return reason(
          "gang",
          fmt::format("a gang starts all {} workers or none, and even the empty cluster has room for only {}",
                      wait.count, wait.room_for));
    case kPatience:
      return reason("patience", fmt::format("waiting up to {} more for a better agent that is free",
                                            rounded_up(wait.until - cluster.now)));
    case kGathering: return reason("gang", "gathering offers until all workers can start together");
    case kGangNotOffered:
      return reason("gang",
                    "there is room, but it has not been offered all at once; the gang will gather again");
    default: return reason("no_offers", describe_no_offers(wait, role, cluster));
  }
}

}  // namespace

std::vector<Reason> describe(const Wait& wait, const CompiledSpec& compiled, const ClusterView& cluster,
                             const PoolRecord* pool) {
  const std::span<const Obstacle> obstacles = wait.obstacles ? *wait.obstacles : std::span<const Obstacle>();
  const Request& request = compiled.sizing.request;
  if (wait.cause == kGangLacksRoom)
    return describe_gang(obstacles, request, compiled.rules, wait.count, wait.room_for, wait.agents);
  std::vector<Reason> reasons = describe(obstacles, request, compiled.rules);
  if (wait.cause != kNoRoom) reasons.insert(reasons.begin(), headline(wait, compiled, cluster, pool));
  return reasons;
}

void describe_rivals(const PoolView& pool, const Wait& wait, std::vector<Reason>& reasons) {
  const bool lacks_room = (wait.cause == kNoRoom || wait.cause == kGangLacksRoom) && wait.obstacles &&
                          !wait.obstacles->empty() && !wait.obstacles->front().lasts;
  if (lacks_room && !pool.taken_on.empty()) {
    reasons.insert(reasons.begin(),
                   {"other_framework", 0,
                    fmt::format("its room on {} has gone to another framework{}{}", pool.taken_on,
                                pool.rival_warning.empty() ? "" : "; ", pool.rival_warning)});
  } else if (!pool.rival_warning.empty() && (lacks_room || pool.record.failed_claims > 0)) {
    reasons.push_back({"other_framework", 0, pool.rival_warning});
  }
}

void describe_claims(const PoolView& pool, Time now, std::vector<Reason>& reasons) {
  const PoolRecord& record = pool.record;
  const auto lead_with = [&](const char* name, std::string message) {
    reasons.insert(reasons.begin(), {name, static_cast<int>(record.claim.places.size()), std::move(message)});
  };
  const std::string failures = fmt::format(
      "workers were pre-empted for it, and their room did not come ({} in a row); another framework may have "
      "taken it",
      record.failed_claims);
  if (!record.claim.places.empty()) {
    lead_with("preemption",
              fmt::format("it has claimed room for {} of its workers, and waits {}", record.claim.workers(),
                          pool.claim_awaits > 0 ? fmt::format("for {} to stop", pool.claim_awaits)
                                                : "for Mesos to offer that room"));
  } else if (!pool.may_claim_again) {
    lead_with("preemption_backoff", fmt::format("{}; it pre-empts no more until DELETE /v1/pools/{}/backoff",
                                                failures, record.spec->id));
  } else if (record.claims_rest_until == Time::max()) {
    lead_with("preemption_backoff",
              fmt::format("{}; it pre-empts no more until Mesos keeps room for its role, or until DELETE "
                          "/v1/pools/{}/backoff",
                          failures, record.spec->id));
  } else if (record.failed_claims > 0 && record.claims_rest_until > now) {
    lead_with("preemption_backoff", fmt::format("{}; it pre-empts again in {}", failures,
                                                rounded_up(record.claims_rest_until - now)));
  } else if (pool.wasted_evictions_until > now) {
    lead_with("preemption_backoff",
              fmt::format("workers were pre-empted for it, and its own then failed; it pre-empts again in {}",
                          rounded_up(pool.wasted_evictions_until - now)));
  } else if (pool.finds_no_victims) {
    reasons.push_back({"no_victims", 0,
                       "it is within its team's guarantee, but no set of borrowers would make room for it, "
                       "so none is stopped"});
  }
}

}  // namespace offergate
