#include "saved_files.h"

#include "offergate/base/error.h"
#include "offergate/codec/fields.h"

namespace offergate::mesos {
namespace {

constexpr size_t kMostItems = 1'000'000;
constexpr const char* kIdShape = R"({"value": "ID"})";
constexpr const char* kValuesShape = R"([{"name": "cpus", "type": "SCALAR", "scalar": {"value": 4}}])";
constexpr const char* kFileShape =
    R"(not a list of Mesos offers, an OFFERS event or a reply to GET_AGENTS; save the master's answer to POST /api/v1 with {"type": "GET_AGENTS"})";

Field wanted(const Field& object, const char* key, Json::value_t type, std::string_view shape) {
  if (!object.json().is_object()) object.fail("must be an object in {braces}");
  const auto found = object.json().find(key);
  const bool fits = found != object.json().end() &&
                    (type == Json::value_t::number_float ? found->is_number() : found->type() == type);
  if (!fits) {
    reject(R"({}.{}: {}; write it like "{}": {})", object.path(), key,
           found == object.json().end() ? "is missing" : "has the wrong shape", key, shape);
  }
  return {*found, object.path() + "." + key};
}

void check_id(const Field& object, const char* key) {
  wanted(wanted(object, key, Json::value_t::object, kIdShape), "value", Json::value_t::string, R"("ID")");
}

void check_value(const Field& item) {
  using Type = Json::value_t;
  wanted(item, "name", Type::string, R"("cpus")");
  switch (wanted(item, "type", Type::string, R"("SCALAR")").choice({"SCALAR", "RANGES", "SET", "TEXT"})) {
    case 0:
      wanted(wanted(item, "scalar", Type::object, R"({"value": 4})"), "value", Type::number_float, "4");
      break;
    case 1: wanted(item, "ranges", Type::object, R"({"range": [{"begin": 31000, "end": 32000}]})"); break;
    case 2: wanted(item, "set", Type::object, R"({"item": ["a", "b"]})"); break;
    default:
      wanted(wanted(item, "text", Type::object, R"({"value": "r1"})"), "value", Type::string, R"("r1")");
  }
}

void check_values(const Field& object, const char* key) {
  if (object.json().contains(key))
    wanted(object, key, Json::value_t::array, kValuesShape).each_item(kMostItems, check_value);
}

void check_host(const Field& object) {
  wanted(object, "hostname", Json::value_t::string, R"("node-1")");
  check_values(object, "attributes");
}

void check_offer(const Field& offer) {
  check_id(offer, "id");
  check_id(offer, "agent_id");
  check_host(offer);
  check_values(offer, "resources");
}

void check_agent(const Field& agent) {
  const Field info =
      wanted(agent, "agent_info", Json::value_t::object, R"({"id": {"value": "ID"}, "hostname": "node-1"})");
  check_id(info, "id");
  check_host(info);
  check_values(agent, "total_resources");
  check_values(agent, "allocated_resources");
}

}  // namespace

Json offers_in(Json document) {
  while (document.contains("offers")) document = Json(std::move(document["offers"]));
  if (!document.is_array()) reject("{}", kFileShape);
  for (Json& offer : document) {
    // Its name before the v1 API.
    if (offer.contains("slave_id") && !offer.contains("agent_id")) offer["agent_id"] = offer["slave_id"];
  }
  within("not a list of Mesos offers", [&] { Field(document, "offers").each_item(kMostItems, check_offer); });
  return document;
}

bool holds_agents(const Json& document) {
  if (!document.contains("get_agents")) return false;
  const Field reply(document.at("get_agents"), "get_agents");
  if (reply.json() != Json::object())
    wanted(reply, "agents", Json::value_t::array, R"([{"agent_info": ...}])")
        .each_item(kMostItems, check_agent);
  return true;
}

}  // namespace offergate::mesos
