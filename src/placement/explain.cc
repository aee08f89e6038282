#include "offergate/placement/explain.h"

#include <fmt/core.h>

#include <algorithm>

#include "feasibility.h"
#include "field_text.h"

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

Reason Feasibility::describe(const Failures& failures, bool is_first) const {
  const Verdict verdict = failures.verdict;
  const int agents = failures.agents;
  const AgentInfo& agent = *nodes_[failures.nearest].agent;
  const Amounts& wanted = demand_.request->scalars;
  const Milli most = failures.most;
  const auto ruled_out = [&](const char* reason, std::string_view why) {
    return Reason{reason, agents,
                  fmt::format("{} ({}{})", why, agents > 1 ? "such as " : "", agent.hostname)};
  };
  const auto short_of = [&](const std::string& reason, const std::string& need, const std::string& have) {
    // An agent that failed an earlier test may well have more.
    return Reason{reason, agents,
                  fmt::format("needs {}; the most on one agent is {} ({}){}", need, have, agent.hostname,
                              is_first ? "" : ", of those not already ruled out")};
  };
  const auto counted = [&](const char* reason, Milli need, const char* noun) {
    return short_of(reason, fmt::format("{} {}{}", format_milli(need), noun, need == kUnit ? "" : "s"),
                    format_milli(most));
  };
  const auto constrained = [&](const Constraint& constraint) {
    const auto value = field_text(agent, constraint.field);
    return Reason{"constraint", agents,
                  fmt::format("fails {}; {} has {}", constraint.text, agent.hostname,
                              value ? constraint.field + " " + *value : "no " + constraint.field)};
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
    case Test::kDisk: {
      Reason reason = short_of("disk", in_mib(wanted.disk) + " of disk", in_mib(most));
      if (std::any_of(nodes_.begin(), nodes_.end(), [](const Node& node) { return node.has_special_disks; }))
        reason.message +=
            "; MOUNT and PATH disks and persistent volumes do not count, since a sandbox is on the root disk";
      return reason;
    }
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

void Feasibility::count(std::vector<Failures>& failures, Verdict verdict, size_t node) const {
  const Milli amount = amount_under_test(verdict, node);
  auto alike = std::find_if(failures.begin(), failures.end(),
                            [&](const Failures& known) { return known.verdict >= verdict; });
  if (alike == failures.end() || alike->verdict != verdict)
    alike = failures.insert(alike, {verdict, 0, node, amount});
  ++alike->agents;
  if (amount > alike->most) *alike = {verdict, alike->agents, node, amount};
}

Screening Feasibility::screen() const {
  Screening screening;
  for (size_t node = 0; node < nodes_.size(); ++node) {
    if (const Verdict verdict = judge(node); verdict.test <= Test::kGpus) {
      count(screening.failures, verdict, node);
    } else {
      screening.passed.push_back(node);
    }
  }
  return screening;
}

Explanation Feasibility::explain(const Screening& screening) const {
  std::vector<Failures> failures = screening.failures;
  Explanation explanation;
  for (size_t node : screening.passed) {
    if (const Verdict verdict = judge_room(node); verdict.passed()) {
      explanation.fitting.push_back(node);
    } else {
      count(failures, verdict, node);
    }
  }
  for (const Failures& alike : failures)
    explanation.reasons.push_back(describe(alike, explanation.reasons.empty()));
  return explanation;
}

Explanation explain(std::span<const Node> nodes, const Demand& demand, const PlacementPolicy& policy) {
  FilterCache cache(nodes.size());
  const Feasibility feasibility(nodes, {}, demand, policy, cache);
  return feasibility.explain(feasibility.screen());
}

}  // namespace offergate
