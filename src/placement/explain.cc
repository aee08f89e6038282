#include "offergate/placement/explain.h"

#include <fmt/core.h>

#include <algorithm>

#include "feasibility.h"

namespace offergate {
namespace {

std::string in_mib(Milli amount) { return format_milli(amount) + " MiB"; }

}  // namespace

Milli Feasibility::amount_under_test(Verdict verdict, size_t node) const {
  const Amounts& free = nodes_[node].free;
  switch (verdict.test) {
    case Test::kGpus: return free.gpus;
    case Test::kCpus: return free.cpus;
    case Test::kMem: return free.mem;
    case Test::kDisk: return free.disk;
    case Test::kCustom: return free.get(demand_.request->scalars.custom[verdict.which].first);
    case Test::kPortCount: return free_ports(node) * kUnit;
    default: return 0;
  }
}

Reason Feasibility::describe(Verdict verdict, int agents, size_t nearest) const {
  const AgentInfo& agent = *nodes_[nearest].agent;
  const Amounts& wanted = demand_.request->scalars;
  const Milli most = amount_under_test(verdict, nearest);
  const auto ruled_out = [&](const char* reason, std::string_view why) {
    return Reason{reason, agents,
                  fmt::format("{} ({}{})", why, agents > 1 ? "such as " : "", agent.hostname)};
  };
  const auto short_of = [&](const std::string& reason, const std::string& need, const std::string& have) {
    return Reason{reason, agents,
                  fmt::format("needs {}; the most on one agent is {} ({})", need, have, agent.hostname)};
  };
  const auto counted = [&](const char* reason, Milli need, const char* noun) {
    return short_of(reason, fmt::format("{} {}{}", format_milli(need), noun, need == kUnit ? "" : "s"),
                    format_milli(most));
  };
  const auto constrained = [&](const Constraint& constraint) {
    const auto value = agent.field(constraint.field);
    return Reason{"constraint", agents,
                  fmt::format("fails {}; {} has {}", constraint.text, agent.hostname,
                              value ? constraint.field + " " + value->text() : "no " + constraint.field)};
  };
  switch (verdict.test) {
    case Test::kCordon: return ruled_out("cordoned", "cordoned by the operator");
    case Test::kMaintenance: return ruled_out("maintenance", "in or near a maintenance window");
    case Test::kRegion: return ruled_out("region", "in another region, which needs an @region constraint");
    case Test::kFilter: return constrained(demand_.rules->filters[verdict.which]);
    case Test::kCounter: return constrained(demand_.rules->counters[verdict.which]);
    case Test::kAvoided:
      return ruled_out("avoided", "avoided because this pool's workers keep failing there");
    case Test::kEarmark: return ruled_out("earmarked", "kept for older work that has waited too long");
    case Test::kGpuAgent: return ruled_out("gpu_agent", "the operator keeps GPU agents for work with GPUs");
    case Test::kGpus: return counted("gpus", wanted.gpus, "GPU");
    case Test::kCpus: return counted("cpus", wanted.cpus, "CPU");
    case Test::kMem: return short_of("mem", in_mib(wanted.mem) + " of memory", in_mib(most));
    case Test::kDisk: return short_of("disk", in_mib(wanted.disk) + " of disk", in_mib(most));
    case Test::kCustom: {
      const auto& [name, amount] = wanted.custom[verdict.which];
      return short_of(name, format_milli(amount) + " " + name, format_milli(most));
    }
    case Test::kPortCount: return counted("ports", std::ssize(demand_.request->ports) * kUnit, "port");
    case Test::kNamedPort:
      return ruled_out("ports", fmt::format("port {} is not free", demand_.request->ports[verdict.which]));
    case Test::kPassed: break;
  }
  return {};
}

Explanation Feasibility::explain() const {
  struct Failures {
    Verdict verdict;
    int agents;
    size_t nearest;
    Milli most;
  };
  std::vector<Failures> groups;
  Explanation explanation;
  for (size_t node = 0; node < nodes_.size(); ++node) {
    const Verdict verdict = judge(node);
    if (verdict.passed()) {
      explanation.fitting.push_back(node);
      continue;
    }
    const Milli amount = amount_under_test(verdict, node);
    auto group = std::find_if(groups.begin(), groups.end(), [&](const Failures& known) {
      return known.verdict.test == verdict.test && known.verdict.which == verdict.which;
    });
    if (group == groups.end()) group = groups.insert(group, {verdict, 0, node, amount});
    ++group->agents;
    if (amount > group->most) *group = {verdict, group->agents, node, amount};
  }
  std::sort(groups.begin(), groups.end(),
            [](const Failures& a, const Failures& b) { return a.verdict < b.verdict; });
  for (const Failures& group : groups)
    explanation.reasons.push_back(describe(group.verdict, group.agents, group.nearest));
  return explanation;
}

Explanation explain(std::span<const Node> nodes, const Demand& demand, const PlacementPolicy& policy) {
  FilterCache cache(nodes.size());
  return Feasibility(nodes, {}, demand, policy, cache).explain();
}

}  // namespace offergate
