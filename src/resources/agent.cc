#include "offergate/resources/agent.h"

namespace offergate {

std::optional<Value> AgentInfo::field(std::string_view name) const {
  const auto text_if_set = [](const std::string& text) {
    return text.empty() ? std::nullopt : std::optional(Value::of_text(text));
  };
  if (is_hostname(name)) return text_if_set(hostname);
  if (name == "@region") return text_if_set(region);
  if (name == "@zone") return text_if_set(zone);
  const auto found = attributes.find(name);
  return found == attributes.end() ? std::nullopt : std::optional(found->second);
}

std::string AgentInfo::attribute_text(std::string_view name) const {
  const auto found = attributes.find(name);
  return found == attributes.end() ? "" : found->second.text();
}

}  // namespace offergate
