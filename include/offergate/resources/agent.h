#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "offergate/base/units.h"
#include "offergate/resources/value.h"

namespace offergate {

// What stays the same about an agent from one offer to the next.
struct AgentInfo {
  std::string id;
  std::string hostname;
  std::string ip;  // Empty when Mesos gave none.
  std::string region;
  std::string zone;
  std::map<std::string, Value, std::less<>> attributes;
  int port = 0;  // Of the agent's own API. 0 when Mesos gave none.

  // The value that a constraint's field names: @hostname (or hostname), @region, @zone or an attribute.
  std::optional<Value> field(std::string_view name) const;
  static bool is_hostname(std::string_view field) { return field == "@hostname" || field == "hostname"; }
  // An attribute as text, or "" when the agent lacks it.
  std::string attribute_text(std::string_view name) const;

  bool operator==(const AgentInfo&) const = default;
};

// When an agent is down for maintenance.
struct Window {
  Time start;
  Time end = Time::max();
  bool operator==(const Window&) const = default;
};

}  // namespace offergate
