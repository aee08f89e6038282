#include "messages.h"

#include "offergate/base/text.h"

namespace offergate::local {

Json id_json(const std::string& value) { return {{"value", value}}; }

std::string id_in(const Json& object, const char* key) { return object.at(key).at("value"); }

Json framework_info() {
  return Json::parse(R"({"user": "root", "name": "test", "failover_timeout": 600, "roles": ["flink"],
    "capabilities": [{"type": "MULTI_ROLE"}, {"type": "GPU_RESOURCES"}, {"type": "PARTITION_AWARE"},
                     {"type": "RESERVATION_REFINEMENT"}, {"type": "TASK_KILLING_STATE"}]})");
}

Json subscribe_call(const Json& info, const std::vector<std::string>& suppressed_roles) {
  Json call = call_of("SUBSCRIBE", {{"framework_info", info}, {"suppressed_roles", suppressed_roles}});
  if (info.contains("id")) call["framework_id"] = info["id"];
  return call;
}

Json call_of(const std::string& type, const Json& body) { return {{"type", type}, {lower(type), body}}; }

Json scalar(const std::string& name, double amount) {
  return {{"name", name}, {"type", "SCALAR"}, {"scalar", {{"value", amount}}}};
}

Json task_for(const Json& offer, const std::string& task_id, const Json& command) {
  return {{"name", "task"},
          {"task_id", id_json(task_id)},
          {"agent_id", offer.at("agent_id")},
          {"resources", {scalar("cpus", 0.1), scalar("mem", 32)}},
          {"command", command}};
}

Json launch_call(const Json& offer, const std::vector<Json>& tasks, double refuse_seconds) {
  Json body = decline_call(offer, refuse_seconds).at("decline");
  body["operations"].push_back(call_of("LAUNCH", {{"task_infos", tasks}}));
  return call_of("ACCEPT", body);
}

Json decline_call(const Json& offer, double refuse_seconds) {
  return call_of("DECLINE", {{"offer_ids", Json::array({offer.at("id")})},
                             {"filters", {{"refuse_seconds", refuse_seconds}}}});
}

Json kill_call(const std::string& task_id) { return call_of("KILL", {{"task_id", id_json(task_id)}}); }

Json acknowledge_call(const Json& status) {
  return call_of(
      "ACKNOWLEDGE",
      {{"task_id", status.at("task_id")}, {"agent_id", status.at("agent_id")}, {"uuid", status.at("uuid")}});
}

double amount_in(const Json& resources, const std::string& name) {
  double sum = 0;
  for (const Json& entry : resources.is_array() ? resources : resources.at("resources")) {
    if (entry.at("name") == name) sum += entry.at("scalar").at("value").get<double>();
  }
  return sum;
}

}  // namespace offergate::local
