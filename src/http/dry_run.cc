#include "offergate/http/dry_run.h"

#include <chrono>
#include <set>

#include "offergate/base/error.h"
#include "offergate/codec/mesos_json.h"
#include "offergate/codec/pool_json.h"

namespace offergate::http {
namespace {

// Compiling them takes a fraction of a second.
constexpr int64_t kLargestPatternsOfPlan = 500'000;

Json placement_to_json(const Plan::Placed& placed) {
  Json item;
  item["pool"] = placed.pool;
  item["agent_id"] = placed.agent->id;
  item["hostname"] = placed.agent->hostname;
  item["resources"] = resources_to_json(placed.resources);
  return item;
}

Json waiting_to_json(const Plan::Waiting& waiting) {
  return {{"pool", waiting.pool}, {"count", waiting.count}, {"reasons", reasons_to_json(waiting.reasons)}};
}

Json victim_to_json(const Plan::Victim& victim) {
  return {{"worker", victim.worker},
          {"owner", victim.owner},
          {"agent_id", victim.agent->id},
          {"hostname", victim.agent->hostname},
          {"for_pool", victim.for_pool}};
}

double milliseconds_of(const Plan& plan) { return static_cast<double>(plan.match_microseconds) / 1000; }

}  // namespace

std::vector<CompiledSpecPtr> read_pools_to_plan(const Json& document, const Admission& admission,
                                                size_t most_workers,
                                                const std::function<void(const Field&, PoolSpec&)>& prepare) {
  std::vector<CompiledSpecPtr> pools;
  std::set<std::string> ids;
  size_t workers = 0;
  int64_t instructions = 0;
  const auto add = [&](const Field& field) {
    PoolSpec spec = read_pool(field);
    if (spec.id.empty()) spec.id = fmt::format("pool-{}", pools.size() + 1);
    if (!ids.insert(spec.id).second)
      field.fail(fmt::format("the id {} appears twice; give each pool its own", quote(spec.id)));
    workers += static_cast<size_t>(spec.count.value_or(1));
    if (workers > most_workers)
      field.fail(fmt::format("count: a plan has at most {} workers; plan fewer", most_workers));
    if (prepare) prepare(field, spec);
    const auto admitted = [&] { return admit(std::move(spec), admission); };
    pools.push_back(field.path().empty() ? admitted() : within(field.path(), admitted));
    instructions += pools.back()->rules.pattern_size();
    if (instructions > kLargestPatternsOfPlan)
      field.fail(
          fmt::format("placement.constraints: the patterns of a plan compile to at most {} instructions "
                      "together; plan fewer pools",
                      kLargestPatternsOfPlan));
  };
  const auto add_all = [&](const Field& list) { list.each_item(most_workers, add); };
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
  Json reply{{"placements", Json::array()}, {"waiting", Json::array()}, {"match_ms", milliseconds_of(plan)}};
  for (const Plan::Placed& placed : plan.placements) reply["placements"].push_back(placement_to_json(placed));
  for (const Plan::Waiting& waiting : plan.waiting) reply["waiting"].push_back(waiting_to_json(waiting));
  for (const Plan::Victim& victim : plan.victims) reply["victims"].push_back(victim_to_json(victim));
  return reply;
}

std::string plan_to_text(const Plan& plan, const Json& rest) {
  std::string text = R"({"match_ms":)" + dump_json(milliseconds_of(plan)) + R"(,"placements":[)";
  const auto append = [&](const Json& item) { text += (text.ends_with('[') ? "" : ",") + dump_json(item); };
  for (const Plan::Placed& placed : plan.placements) {
    Json item = placement_to_json(placed);
    // Capacity is allocated to nobody, but the offer that a launch is cut from will be.
    for (Json& piece : item["resources"]) piece["allocation_info"]["role"] = placed.role;
    append(item);
  }
  text += R"(],"waiting":[)";
  for (const Plan::Waiting& waiting : plan.waiting) append(waiting_to_json(waiting));
  if (!plan.victims.empty()) text += R"(],"victims":[)";
  for (const Plan::Victim& victim : plan.victims) append(victim_to_json(victim));
  text += (rest.empty() ? "]}" : "]," + dump_json(rest).substr(1)) + "\n";
  return text;
}

int64_t steady_microseconds() {
  return std::chrono::duration_cast<std::chrono::microseconds>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

}  // namespace offergate::http
