#include "previews.h"

#include <set>

#include "offergate/codec/disclosure.h"
#include "offergate/http/dry_run.h"

namespace offergate::http {
namespace {

constexpr size_t kMostWorkersNamed = 1000;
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

// Calls `use` with the view, in the caller's turn for a plan.
void with_planning_view(const Exchange& exchange, const Preview& preview,
                        const std::function<void(PlanningView)>& use) {
  const Services& services = exchange.services;
  // An idle gateway knows no agent until it looks.
  exchange.offer_view();
  const Turns::Turn turn = services.plans.take(exchange.party());
  Turns::Turn large_turn;
  if (preview.restarts + preview.starts > kLargePlanWorkers)
    large_turn = services.large_plans.take(exchange.party());
  use(exchange.read([](Core& core) { return core.planning_view(); }));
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
  if (parts.empty() && preview.gates.empty()) parts.emplace_back("no worker restarts");
  parts.insert(parts.end(), preview.remarks.begin(), preview.remarks.end());
  return join(parts, "; ");
}

void weigh_gates(const Exchange& exchange, Preview& preview) {
  if (preview.gates.empty()) return;
  with_planning_view(exchange, preview, [&](PlanningView view) {
    weigh_room(preview.gates, std::move(view), exchange.services.settings.placement);
  });
}

net::Response rehearse(const Exchange& exchange, const Command& command) {
  // Whether there is room is among the losses.
  if (exchange.dry_run() == DryRun::kFull) exchange.offer_view();
  Preview preview;
  exchange.read([&](Core& core) { command(core, exchange.intent(&preview)); });
  const std::string effect = describe_turnover(preview);
  const Json subject{{"id", exchange.parameters.empty() ? "" : exchange.id()}};
  return preview_response(exchange, std::move(preview), {subject, subject}, effect);
}

net::Response preview_response(const Exchange& exchange, Preview preview, const SpecChange& change,
                               const std::string& effect) {
  const PlacementPolicy& policy = exchange.services.settings.placement;
  Relaunch& relaunch = preview.relaunch;
  Plan plan;
  std::vector<std::string> doubts;
  if (exchange.dry_run() == DryRun::kFull && !(relaunch.pools.empty() && preview.gates.empty())) {
    with_planning_view(exchange, preview, [&](PlanningView view) {
      doubts = doubts_about(exchange, view.cluster);
      if (!preview.gates.empty()) weigh_room(preview.gates, view, policy);
      if (relaunch.pools.empty()) return;
      view.turnover = std::move(relaunch.turnover);
      plan = dry_run(std::move(view), relaunch.pools, policy, steady_microseconds,
                     std::vector(relaunch.pools.size(), relaunch.owner));
    });
  }
  if (!preview.rival_warning.empty()) doubts.push_back(preview.rival_warning);
  std::vector<std::string> waits = preview.staying;
  for (const Gate& gate : preview.gates) {
    if (!gate.lack.empty())
      waits.push_back(fmt::format("{} runs on as it is, since {}", gate.holder, gate.lack));
  }
  std::vector<std::string> stopping = preview.stopping();
  const size_t stopping_count = stopping.size();
  const bool is_held = preview.restarts > 0 && stopping.empty() && !waits.empty();
  stopping.resize(std::min(stopping_count, kMostWorkersNamed));
  const bool is_change =
      preview.action != Preview::Action::kCreate && preview.action != Preview::Action::kNone;
  Json rest{{"id", change.after.at("id")},
            {"action", kActionNames.at(static_cast<size_t>(preview.action))},
            {"changes", is_change ? differences_of(change) : Json::array()},
            {"restarts", preview.restarts},
            {"starts", preview.starts},
            {"stops", preview.stops},
            {"stopping", stopping},
            {"stopping_count", stopping_count},
            {"waits", waits},
            {"losses", preview.losses},
            {"effect", is_held ? "once there is room, " + effect : effect},
            {"doubts", doubts}};
  if (plan.victims.empty()) rest["victims"] = Json::array();
  return {200, plan_to_text(plan, rest), "application/json"};
}

}  // namespace offergate::http
