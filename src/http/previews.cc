#include "previews.h"

#include <set>

#include "offergate/codec/disclosure.h"
#include "offergate/http/dry_run.h"

namespace offergate::http {
namespace {

constexpr std::array kActionNames{"create", "update", "none", "restart", "rollback", "delete"};

const Json& member_of(const Json& object, const std::string& key) {
  static const Json kAbsent;
  return object.contains(key) ? object.at(key) : kAbsent;
}

void add_differences(const Json& before, const Json& after, const std::string& path, Json& changes) {
  if (before == after) return;
  if (before.is_object() || after.is_object()) {
    std::set<std::string> keys;
    for (const Json* side : {&before, &after}) {
      for (const auto& member : side->items()) keys.insert(member.key());
    }
    for (const std::string& key : keys)
      add_differences(member_of(before, key), member_of(after, key), path.empty() ? key : path + "." + key,
                      changes);
    return;
  }
  Json& change = changes.emplace_back(Json{{"path", path}});
  if (!before.is_null()) change["from"] = disclosed(before, Audience::kOwnersLog, path);
  if (!after.is_null()) change["to"] = disclosed(after, Audience::kOwnersLog, path);
}

std::string workers_that(int count, std::string_view one_does, std::string_view several_do) {
  return count == 1 ? fmt::format("1 worker {}", one_does) : fmt::format("{} workers {}", count, several_do);
}

}  // namespace

Json differences_of(const SpecChange& change) {
  Json changes = Json::array();
  add_differences(change.before, change.after, "", changes);
  return changes;
}

std::vector<std::string> doubts_about(const Exchange& exchange, const ClusterView& cluster) {
  if (const std::string problem = exchange.services.core.store_problem(); !problem.empty()) return {problem};
  if (cluster.link.state != LinkState::kSubscribed)
    return {
        "nothing starts or moves while the Mesos master is away, and what is known of the agents may be "
        "old: " +
        cluster.link.problem};
  if (cluster.is_capacity) return {};
  return {"the master has not told its capacity, so only what it has offered lately is known"};
}

std::string describe_turnover(const Preview& preview) {
  if (preview.halts)
    return "not even the empty cluster has room for the gang, so the rollout halts and the old workers run "
           "on";
  std::vector<std::string> parts;
  if (preview.restarts > 0) {
    parts.push_back(workers_that(preview.restarts, "is replaced", "are replaced"));
    if (preview.restarts > 1)
      parts.back() += preview.batch == 0 || preview.batch >= preview.restarts
                          ? ", all at once"
                          : fmt::format(", {} at a time", preview.batch);
  }
  if (preview.starts > 0) parts.push_back(workers_that(preview.starts, "starts", "start"));
  if (preview.stops > 0) parts.push_back(workers_that(preview.stops, "stops", "stop"));
  return parts.empty() ? "no worker restarts" : join(parts, "; ");
}

net::Response preview_response(const Exchange& exchange, Preview preview, const SpecChange& change,
                               const std::string& effect) {
  const Services& services = exchange.services;
  Plan plan;
  std::vector<std::string> doubts;
  if (exchange.dry_run() == DryRun::kFull && !preview.pools.empty()) {
    // An idle gateway knows no agent until it looks.
    exchange.offer_view();
    const Turns::Turn turn = services.plans.take(exchange.party());
    Turns::Turn large_turn;
    if (preview.restarts + preview.starts > kLargePlanWorkers)
      large_turn = services.large_plans.take(exchange.party());
    PlanningView view = exchange.read([](Core& core) { return core.planning_view(); });
    view.turnover = std::move(preview.turnover);
    doubts = doubts_about(exchange, view.cluster);
    plan = dry_run(std::move(view), preview.pools, services.settings.placement, steady_microseconds,
                   std::vector(preview.pools.size(), preview.owner));
  }
  const bool is_change =
      preview.action != Preview::Action::kCreate && preview.action != Preview::Action::kNone;
  Json rest{{"id", change.after.at("id")},
            {"action", kActionNames.at(static_cast<size_t>(preview.action))},
            {"changes", is_change ? differences_of(change) : Json::array()},
            {"restarts", preview.restarts},
            {"starts", preview.starts},
            {"stops", preview.stops},
            {"effect", effect},
            {"doubts", doubts}};
  if (preview.application) rest["losses"] = preview.job.losses;
  if (plan.victims.empty()) rest["victims"] = Json::array();
  return {200, plan_to_text(plan, rest), "application/json"};
}

}  // namespace offergate::http
