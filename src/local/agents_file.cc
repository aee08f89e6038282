#include "agents.h"
#include "offergate/base/error.h"
#include "offergate/codec/fields.h"
#include "role_names.h"

namespace offergate::local {
namespace {

constexpr size_t kMostAgents = 100'000;
constexpr Milli kMostGpus = 1024 * kUnit;

void check_resource(const Term& term) {
  const Value& value = term.value;
  const std::string name = quote(term.name);
  if (const std::string fault = term.role.empty() ? "" : role_fault(term.role); !fault.empty())
    reject("{}: {}; choose another role", name, printable(fault));
  if (term.name == "ports") {
    if (value.kind != Value::Kind::kRanges) reject("ports must be ranges; write ports:[31000-31099]");
    if (!value.empty() && (value.ranges.list().front().begin < 1 || value.ranges.list().back().end > 65535))
      reject("ports {} are out of range; use 1 to 65535", value.text());
  }
  const bool must_be_scalar = contains({"cpus", "mem", "disk", "gpus"}, term.name);
  if (value.kind == Value::Kind::kText || (must_be_scalar && value.kind != Value::Kind::kScalar))
    reject("{} is {}; write a bare number (mem and disk count in MiB)", name, quote(value.text()));
  if (value.scalar < 0) reject("{} is negative; use 0 or more", name);
  if (term.name == "gpus" && (value.scalar % kUnit != 0 || value.scalar > kMostGpus))
    reject("gpus is {}; use a whole number up to {}", value.text(), kMostGpus / kUnit);
}

ResourceBag parse_resources(const std::string& text) {
  ResourceBag resources;
  Ranges ports;
  bool names_ports = false;
  for (const Term& term : parse_terms(text)) {
    check_resource(term);
    resources.add(term);
    if (term.name != "ports") continue;
    names_ports = true;
    const int64_t before = ports.count();
    ports.add(term.value.ranges);
    if (ports.count() != before + term.value.ranges.count())
      reject("ports {} overlap others of this agent; name each port once", term.value.text());
  }
  if (resources.scalar("cpus") == 0 || resources.scalar("mem") == 0)
    reject("an agent needs both cpus and mem; write them like cpus:4;mem:8192");
  if (!names_ports) resources.add(default_ports());
  return resources;
}

std::vector<Term> parse_attributes(const std::string& text) {
  std::vector<Term> attributes = parse_terms(text);
  for (const Term& term : attributes) {
    if (!term.role.empty()) reject("the attribute {} has a role; only resources take one", quote(term.name));
  }
  return attributes;
}

AgentSpec read_agent(const Field& item) {
  AgentSpec agent;
  const auto parsed = [](const Field& field, const auto& parse) {
    const std::string text = field.name(32'768);
    return within(field.path(), [&] { return parse(text); });
  };
  Fields(item)
      .require("hostname",
               [&](const Field& field) {
                 agent.hostname = field.name();
                 if (trim(agent.hostname).empty()) field.fail("is empty; give the agent a name");
               })
      .require("resources", [&](const Field& field) { agent.resources = parsed(field, parse_resources); })
      .on("attributes", [&](const Field& field) { agent.attributes = parsed(field, parse_attributes); })
      .on("region", [&](const Field& field) { agent.region = field.name(); })
      .on("zone", [&](const Field& field) { agent.zone = field.name(); })
      .finish();
  if (agent.region.empty() && !agent.zone.empty()) item.fail("has a zone and no region; add the region");
  return agent;
}

}  // namespace

std::vector<AgentSpec> parse_agents(std::string_view text) {
  const Json document = parse_user_json(text);
  std::vector<AgentSpec> agents;
  int64_t next_device = 0;
  Field(document, "agents").each_item(kMostAgents, [&](const Field& item) {
    AgentSpec& agent = agents.emplace_back(read_agent(item));
    for (Milli left = agent.resources.scalar("gpus"); left > 0; left -= kUnit)
      agent.devices.push_back(std::to_string(next_device++));
  });
  if (agents.empty()) reject("the list is empty; declare at least one agent");
  return agents;
}

}  // namespace offergate::local
