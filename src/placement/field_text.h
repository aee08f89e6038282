#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "offergate/resources/agent.h"

namespace offergate {

// A value as Marathon's operators read it: "0.8", "[1-5,9-9]", "{a,b}" in sorted order, or the text itself.
inline std::string constraint_text(Value value) {
  std::sort(value.items.begin(), value.items.end());
  std::string text = value.text();
  if (value.kind == Value::Kind::kRanges) std::erase(text, ' ');
  return text;
}

inline std::optional<std::string> field_text(const AgentInfo& agent, std::string_view field) {
  std::optional<Value> value = agent.field(field);
  return value ? std::optional(constraint_text(std::move(*value))) : std::nullopt;
}

}  // namespace offergate
