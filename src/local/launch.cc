#include "launch.h"

#include <fmt/core.h>

#include "allocator.h"
#include "tasks.h"

namespace offergate::local {
namespace {

constexpr size_t kLongestId = 255;

// Redeems the call's offers and merges them into `merged`. When they cannot be used together, all are given
// back and the reason is returned.
std::string merge_offers(Cluster& cluster, const Framework& framework, const Call& call, Offer& merged) {
  std::vector<Offer> offers;
  std::string fault = call.offer_ids.empty() ? "No offers specified" : "";
  for (const std::string& id : call.offer_ids) {
    std::optional<Offer> offer = redeem(cluster, framework, id);
    if (offer) offers.push_back(std::move(*offer));
    if (!fault.empty()) continue;
    if (!offer) {
      fault = fmt::format("Offer {} is no longer valid", id);
    } else if (offers.back().agent != offers.front().agent) {
      fault = fmt::format(
          "Aggregated offers must belong to one single agent. Offer {} uses agent {} and agent {}", id,
          offers.back().agent->id, offers.front().agent->id);
    } else if (offers.back().role != offers.front().role) {
      fault = fmt::format(
          "Aggregated offers must be allocated to the same role. Offer {} uses role {} but another is using "
          "role {}",
          id, offers.back().role->name, offers.front().role->name);
    }
  }
  for (Offer& offer : offers) {
    if (!fault.empty()) {
      give_back(cluster, std::move(offer), 0s);
    } else if (merged.agent == nullptr) {
      merged = std::move(offer);
    } else {
      merged.resources.add(offer.resources);
    }
  }
  return fault;
}

std::string id_fault(const std::string& id) {
  if (id.empty()) return "ID must not be empty";
  if (id.size() > kLongestId) return fmt::format("ID must not be greater than {} characters", kLongestId);
  if (id == "." || id == "..") return fmt::format("'{}' is disallowed", id);
  if (id.find_first_of("/\\") != std::string::npos || has_control_characters(id))
    return fmt::format("'{}' contains invalid characters", id);
  return "";
}

// All that is wrong with a task whatever the offer holds.
std::string task_fault(const Framework& framework, const Agent& agent, const TaskInfo& task) {
  bool splits_a_gpu = false;
  for (const Claim& claim : task.claims) {
    if (!claim.fault.empty())
      return fmt::format("Resource '{}' is invalid: {}", describe(claim.term, claim.allocated_to),
                         claim.fault);
    splits_a_gpu |= claim.term.name == "gpus" && claim.term.value.scalar % kUnit != 0;
  }
  if (std::string fault = id_fault(task.ref.task_id); !fault.empty()) return fault;
  if (framework.task_keys.contains(task.ref.task_id)) return "Task has duplicate ID: " + task.ref.task_id;
  if (task.ref.agent_id != agent.id)
    return fmt::format("Task uses invalid agent {} while agent {} is expected", task.ref.agent_id, agent.id);
  if (task.kill_grace.value_or(0s) < 0s) return "Task's 'kill_policy.grace_period' must be non-negative";
  if (task.claims.empty()) return "Task uses no resources";
  if (splits_a_gpu) {
    return "Task uses invalid resources: Invalid 'gpus' resource: The 'gpus' resource must be an unsigned "
           "integer";
  }
  return task.command_fault;
}

// Moves the task's resources from `offer` to `taken`, or changes nothing in the offer and returns why.
std::string take_claims(const TaskInfo& task, Offer& offer, ResourceBag& taken) {
  ResourceBag left = offer.resources;
  bool fits = true;
  for (const Claim& claim : task.claims) {
    fits = fits && !claim.never_offered && claim.allocated_to == offer.role->name && left.take(claim.term);
    if (fits) taken.add(claim.term);
  }
  if (fits) {
    offer.resources = std::move(left);
    return "";
  }
  std::vector<std::string> wanted;
  for (const Claim& claim : task.claims) wanted.push_back(describe(claim.term, claim.allocated_to));
  return fmt::format("Total resources {} required by task and its executor is more than available {}",
                     join(wanted, "; "), describe(offer.resources, offer.role->name));
}

}  // namespace

void accept_offers(Cluster& cluster, Framework& framework, Call call) {
  Offer offer;
  if (const std::string fault = merge_offers(cluster, framework, call, offer); !fault.empty()) {
    for (const TaskInfo& task : call.launches) {
      tell(cluster, framework, task.ref,
           {.state = "TASK_DROPPED",
            .message = "Task launched with invalid offers: " + fault,
            .reason = "REASON_INVALID_OFFERS"});
    }
    return;
  }
  bool launched = false;
  for (TaskInfo& task : call.launches) {
    for (Claim& claim : task.claims) {
      if (claim.allocated_to.empty()) claim.allocated_to = offer.role->name;
    }
    ResourceBag taken;
    std::string fault = task_fault(framework, *offer.agent, task);
    if (fault.empty()) fault = take_claims(task, offer, taken);
    if (fault.empty()) {
      start_task(cluster, offer, std::move(task), std::move(taken));
      launched = true;
    } else {
      tell(cluster, framework, task.ref,
           {.state = "TASK_ERROR", .message = std::move(fault), .reason = "REASON_TASK_INVALID"});
    }
  }
  give_back(cluster, std::move(offer), call.refuse, launched);
}

}  // namespace offergate::local
