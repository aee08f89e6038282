#include "offergate/http/dry_run.h"

#include <chrono>
#include <set>

#include "offergate/base/error.h"
#include "offergate/codec/mesos_json.h"
#include "offergate/codec/pool_json.h"

namespace offergate::http {
namespace {

constexpr size_t kMostPlanned = 200'000;

}  // namespace

std::vector<BlueprintPtr> read_pools_to_plan(const Json& document, const Admission& admission) {
  std::vector<BlueprintPtr> pools;
  std::set<std::string> ids;
  size_t workers = 0;
  const auto add = [&](const Field& field) {
    PoolSpec spec = read_pool(field);
    if (spec.id.empty()) spec.id = fmt::format("pool-{}", pools.size() + 1);
    if (!ids.insert(spec.id).second)
      field.fail(fmt::format("the id {} appears twice; give each pool its own", quote(spec.id)));
    workers += static_cast<size_t>(spec.count.value_or(1));
    if (workers > kMostPlanned)
      field.fail(fmt::format("count: a plan has at most {} workers; plan fewer", kMostPlanned));
    const auto admitted = [&] { return admit(std::move(spec), admission); };
    pools.push_back(field.path().empty() ? admitted() : within(field.path(), admitted));
  };
  const auto add_all = [&](const Field& list) { list.each_item(kMostPlanned, add); };
  const Field whole(document, "");
  if (document.is_array()) {
    add_all(whole);
  } else if (document.contains("pools")) {
    Fields(whole).require("pools", add_all).finish();
  } else {
    add(whole);
  }
  return pools;
}

Json reasons_to_json(const std::vector<Reason>& reasons) {
  Json list = Json::array();
  for (const Reason& reason : reasons)
    list.push_back({{"reason", reason.reason}, {"agents", reason.agents}, {"message", reason.message}});
  return list;
}

Json plan_to_json(const Plan& plan) {
  Json reply{{"placements", Json::array()},
             {"waiting", Json::array()},
             {"match_ms", static_cast<double>(plan.match_microseconds) / 1000}};
  for (const Plan::Placed& placed : plan.placements) {
    Json& item = reply["placements"].emplace_back();
    item["pool"] = placed.pool;
    item["agent_id"] = placed.agent->id;
    item["hostname"] = placed.agent->hostname;
    item["resources"] = resources_to_json(placed.resources);
  }
  for (const Plan::Waiting& waiting : plan.waiting) {
    reply["waiting"].push_back(
        {{"pool", waiting.pool}, {"count", waiting.count}, {"reasons", reasons_to_json(waiting.reasons)}});
  }
  return reply;
}

int64_t steady_microseconds() {
  return std::chrono::duration_cast<std::chrono::microseconds>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

}  // namespace offergate::http
