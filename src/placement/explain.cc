#include "offergate/placement/explain.h"

#include <fmt/core.h>

#include <algorithm>

#include "field_text.h"
#include "offergate/base/text.h"

// Turns obstacles into words.
namespace offergate {
namespace {

constexpr size_t kLongestQuote = 200;

std::string shortened(std::string_view text) {
  return std::string(cut_to(text, kLongestQuote)) + (text.size() > kLongestQuote ? "..." : "");
}

std::string as_size(Milli mib) { return mib < kUnit ? "0" : format_size(mib / kUnit * kMiB); }

Reason describe_constraint(const Obstacle& obstacle, const Constraint& constraint) {
  const AgentInfo& agent = *obstacle.nearest;
  const std::string field = shortened(constraint.field);
  const auto value = field_text(agent, constraint.field);
  std::string message = fmt::format("fails {}; {} has {}", shortened(constraint.text), agent.hostname,
                                    value ? field + " " + shortened(*value) : "no " + field);
  if (!obstacle.on_offer.empty())
    message +=
        fmt::format("; the agents' values of {} are {}", field, shortened(join(obstacle.on_offer, ", ")));
  return {"constraint", obstacle.agents, message};
}

// `among` says of which agents the nearest is the best. Of those that can never hold the worker, it has their
// size.
Reason describe_shortage(const Obstacle& obstacle, const Request& request, const char* among) {
  const Amounts& wanted = request.scalars;
  const auto short_of = [&](const std::string& reason, const std::string& need, const std::string& have) {
    return Reason{reason, obstacle.agents,
                  fmt::format("needs {}; the most {}on {} is {}{} ({})", need, obstacle.lasts ? "" : "free ",
                              among, have, obstacle.lasts ? " in all" : "", obstacle.nearest->hostname)};
  };
  const auto counted = [&](const char* reason, Milli need, const char* noun) {
    return short_of(reason, fmt::format("{} {}{}", format_milli(need), noun, need == kUnit ? "" : "s"),
                    format_milli(obstacle.most));
  };
  switch (obstacle.test) {
    case Test::kGpus: return counted("gpus", wanted.gpus, "GPU");
    case Test::kCpus: return counted("cpus", wanted.cpus, "CPU");
    case Test::kMem: return short_of("mem", as_size(wanted.mem) + " of memory", as_size(obstacle.most));
    case Test::kDisk: {
      Reason reason = short_of("disk", as_size(wanted.disk) + " of disk", as_size(obstacle.most));
      if (obstacle.beside_special_disks)
        reason.message +=
            "; MOUNT and PATH disks and persistent volumes do not count, since a sandbox is on the root disk";
      return reason;
    }
    case Test::kCustom: {
      const auto& [name, amount] = wanted.custom[obstacle.which];
      return short_of(name, format_milli(amount) + " " + name, format_milli(obstacle.most));
    }
    default: return counted("ports", std::ssize(request.ports) * kUnit, "port");
  }
}

Reason describe_too_large(const Obstacle& obstacle, const Request& request, bool is_alone) {
  if (obstacle.test == Test::kNamedPort) {
    return {"too_large", obstacle.agents,
            fmt::format("no agent offers port {}; their ports are {}", request.ports[obstacle.which],
                        shortened(obstacle.on_offer.at(0)))};
  }
  const bool beside_gpus = request.scalars.gpus > 0 && obstacle.test != Test::kGpus;
  return {"too_large", obstacle.agents,
          fmt::format(
              "larger than any agent{}, even an empty one: {}", is_alone ? "" : " that it may use",
              describe_shortage(obstacle, request, beside_gpus ? "an agent with enough GPUs" : "one agent")
                  .message)};
}

Reason describe_one(const Obstacle& obstacle, const Request& request, const Rules& rules, bool is_alone) {
  if (obstacle.too_large) return describe_too_large(obstacle, request, is_alone);
  const auto ruled_out = [&](const char* reason, std::string_view why) {
    return Reason{
        reason, obstacle.agents,
        fmt::format("{} ({}{})", why, obstacle.agents > 1 ? "such as " : "", obstacle.nearest->hostname)};
  };
  switch (obstacle.test) {
    case Test::kRegion: return ruled_out("region", "in another region, which needs an @region constraint");
    case Test::kFilter: return describe_constraint(obstacle, rules.filters[obstacle.which]);
    case Test::kGpuAgent: return ruled_out("gpu_agent", "the operator keeps GPU agents for work with GPUs");
    case Test::kUnscreened: return ruled_out("unchecked", "its constraints have yet to be checked there");
    case Test::kCordon: return ruled_out("cordoned", "cordoned by the operator");
    case Test::kMaintenance: return ruled_out("maintenance", "in or near a maintenance window");
    case Test::kDeactivated:
      return ruled_out("deactivated", "deactivated in Mesos, or disconnected from the master");
    case Test::kDrained: return ruled_out("drained", "drained in Mesos, and not yet reactivated");
    case Test::kCounter: return describe_constraint(obstacle, rules.counters[obstacle.which]);
    case Test::kAvoided:
      return ruled_out("avoided", "avoided because this pool's workers keep failing there");
    case Test::kEarmark: return ruled_out("earmarked", "kept for older work that has waited too long");
    case Test::kReserved: return ruled_out("reserved", "kept for work that comes first");
    case Test::kGuarantees:
      return ruled_out(
          "kept_for_guarantees",
          "the room is needed for GPUs that other teams are guaranteed, so only preemptible work may use it");
    case Test::kHeld:
      return ruled_out(
          "reserved",
          "kept for an application that is starting again, or for work that has claimed the room");
    case Test::kNamedPort:
      return ruled_out("ports", fmt::format("port {} is not free", request.ports[obstacle.which]));
    // An agent that failed another test may well have more.
    default:
      return describe_shortage(obstacle, request,
                               obstacle.beside_smaller && !obstacle.lasts ? "an agent that is large enough"
                               : is_alone                                 ? "one agent"
                                                                          : "these agents");
  }
}

}  // namespace

std::vector<Reason> describe(std::span<const Obstacle> obstacles, const Request& request,
                             const Rules& rules) {
  std::vector<Reason> reasons;
  for (const Obstacle& obstacle : obstacles)
    reasons.push_back(describe_one(obstacle, request, rules, obstacles.size() == 1));
  return reasons;
}

std::vector<Reason> describe_gang(std::span<const Obstacle> obstacles, const Request& request,
                                  const Rules& rules, int workers, int room_for, int agents) {
  std::vector<Reason> reasons = describe(obstacles, request, rules);
  for (Reason& reason : reasons) reason.message += room_for == 0 ? "" : ", once the others are placed";
  // Where not even one fits, being a gang is not the cause.
  reasons.insert(
      room_for == 0 ? reasons.end() : reasons.begin(),
      {"gang", agents,
       fmt::format("a gang starts all {} workers or none, and there is room for {}", workers, room_for)});
  return reasons;
}

Explanation explain(std::span<const Node> nodes, const Demand& demand, const PlacementPolicy& policy) {
  Diagnosis diagnosis = diagnose(nodes, demand, policy);
  return {describe(diagnosis.obstacles, *demand.request, *demand.rules), std::move(diagnosis.fitting)};
}

}  // namespace offergate
