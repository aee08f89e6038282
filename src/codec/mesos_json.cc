#include "offergate/codec/mesos_json.h"

#include <algorithm>
#include <cmath>

#include "offergate/base/error.h"
#include "offergate/base/text.h"

namespace offergate {
namespace {

constexpr double kLargestScalar = 1e12;
// Small enough that the members of all ranges can be counted in 64 bits.
constexpr int64_t kLargestBound = int64_t{1} << 53;
constexpr size_t kMostOriginsKept = 64;

bool is_amount(std::string_view key) {
  return key == "name" || key == "type" || key == "scalar" || key == "ranges" || key == "set";
}

bool describes_same(const Json& resource, const Json& rest) {
  size_t matched = 0;
  for (auto member = resource.begin(); member != resource.end(); ++member) {
    if (is_amount(member.key())) continue;
    const auto known = rest.find(member.key());
    if (known == rest.end() || *known != *member) return false;
    ++matched;
  }
  return matched == rest.size();
}

// A framework labels what it reserves for one of its own tasks. The gateway reserves nothing.
bool is_labelled(const Json& resource) {
  const Json& reservations = repeated(resource, "reservations");
  const Json last =
      reservations.empty() ? resource.value("reservation", Json::object()) : reservations.back();
  return last.contains("labels") && !repeated(last.at("labels"), "labels").empty();
}

std::string domain_part(const Json& owner, const char* part) {
  if (!owner.contains("domain") || !owner.at("domain").contains("fault_domain")) return "";
  return owner.at("domain").at("fault_domain").at(part).at("name").get<std::string>();
}

}  // namespace

const Json& repeated(const Json& object, const char* key) {
  static const Json none = Json::array();
  const auto found = object.find(key);
  if (found == object.end()) return none;
  if (!found->is_array()) reject("{} must be a list", key);
  return *found;
}

int64_t read_mesos_integer(const Json& value) {
  if (value.is_number_unsigned())
    return static_cast<int64_t>(std::min<uint64_t>(value.get<uint64_t>(), INT64_MAX));
  if (value.is_number_integer()) return value.get<int64_t>();
  const auto number =
      value.is_string() ? to_number(value.get_ref<const std::string&>()) : value.get<double>();
  if (!number || std::abs(*number) > 9e18) reject("{} is not a 64-bit number", quote(dump_json(value)));
  return static_cast<int64_t>(*number);
}

Value read_mesos_value(const Json& object) {
  const auto& type = object.at("type").get_ref<const std::string&>();
  if (type == "SCALAR") {
    const double scalar = object.at("scalar").at("value").get<double>();
    if (std::abs(scalar) > kLargestScalar) reject("the scalar {} is too large", scalar);
    return Value::of_scalar(to_milli(scalar));
  }
  if (type == "TEXT") return Value::of_text(object.at("text").at("value").get<std::string>());
  if (type == "SET")
    return {Value::Kind::kSet, 0, {}, repeated(object.at("set"), "item").get<std::vector<std::string>>()};
  if (type != "RANGES") reject("unknown value type {}", quote(type));
  Ranges ranges;
  for (const Json& range : repeated(object.at("ranges"), "range")) {
    const auto bound = [&](const char* key) {
      return std::clamp<int64_t>(read_mesos_integer(range.at(key)), 0, kLargestBound);
    };
    ranges.add({bound("begin"), bound("end")});
  }
  return Value::of_ranges(std::move(ranges));
}

Json mesos_value_to_json(const std::string& name, const Value& value) {
  Json object;
  object["name"] = name;
  switch (value.kind) {
    case Value::Kind::kScalar:
      object["type"] = "SCALAR";
      object["scalar"]["value"] = json_number(from_milli(value.scalar));
      break;
    case Value::Kind::kRanges:
      object["type"] = "RANGES";
      object["ranges"]["range"] = Json::array();
      for (const Range& range : value.ranges.list())
        object["ranges"]["range"].push_back({{"begin", range.begin}, {"end", range.end}});
      break;
    case Value::Kind::kSet:
      object["type"] = "SET";
      object["set"]["item"] = value.items;
      break;
    case Value::Kind::kText:
      object["type"] = "TEXT";
      object["text"]["value"] = value.text();
      break;
  }
  return object;
}

std::shared_ptr<const Origin> ResourceReader::origin_of(const Json& resource) {
  for (const auto& [rest, origin] : origins_) {
    if (describes_same(resource, rest)) return origin;
  }
  Json rest = Json::object();
  for (const auto& member : resource.items()) {
    if (!is_amount(member.key())) rest[member.key()] = member.value();
  }
  const Json& reservations = repeated(rest, "reservations");
  Origin origin{.reserved_for = (reservations.empty() ? rest : reservations.back()).value("role", ""),
                .wire = rest.empty() ? "" : dump_json(rest)};
  if (origin.reserved_for == "*") origin.reserved_for.clear();
  origin.plain = rest.value("disk", Json::object()).empty() && !rest.contains("revocable") &&
                 !rest.contains("shared") && !rest.contains("provider_id") && !is_labelled(rest);
  if (origins_.size() == kMostOriginsKept) origins_.pop_back();
  return origins_.emplace_back(std::move(rest), std::make_shared<const Origin>(std::move(origin))).second;
}

Resources ResourceReader::read(const Json& list) {
  Resources resources;
  resources.reserve(list.size());
  for (const Json& item : list) {
    Resource& resource = resources.emplace_back(
        Resource{item.at("name").get<std::string>(), read_mesos_value(item), origin_of(item)});
    if (resource.value.scalar < 0) reject("the resource {} is negative", quote(resource.name));
    if (resource.name == "ports") {
      resource.value.ranges.remove({0, 0});
      resource.value.ranges.remove({65536, kLargestBound});
    }
  }
  return resources;
}

Json resources_to_json(const Resources& resources) {
  Json list = Json::array();
  const Origin* parsed = nullptr;
  Json rest;
  for (const Resource& resource : resources) {
    if (parsed != resource.origin.get())
      rest = resource.origin->wire.empty() ? Json::object() : Json::parse(resource.origin->wire);
    parsed = resource.origin.get();
    list.push_back(mesos_value_to_json(resource.name, resource.value));
    list.back().update(rest);
  }
  return list;
}

std::string read_mesos_region(const Json& owner) { return domain_part(owner, "region"); }

AgentInfo read_mesos_agent(const Json& object, std::string id, std::string ip) {
  AgentInfo agent{std::move(id), object.at("hostname").get<std::string>(), std::move(ip),
                  read_mesos_region(object), domain_part(object, "zone")};
  agent.port = object.value("port", 0);
  for (const Json& attribute : repeated(object, "attributes"))
    agent.attributes.emplace(attribute.at("name").get<std::string>(), read_mesos_value(attribute));
  return agent;
}

Json mesos_agent_to_json(const AgentInfo& agent) {
  Json object{{"hostname", agent.hostname}};
  if (agent.port != 0) object["port"] = agent.port;
  for (const auto& [name, value] : agent.attributes)
    object["attributes"].push_back(mesos_value_to_json(name, value));
  if (!agent.region.empty() || !agent.zone.empty())
    object["domain"]["fault_domain"] = {{"region", {{"name", agent.region}}},
                                        {"zone", {{"name", agent.zone}}}};
  return object;
}

}  // namespace offergate
