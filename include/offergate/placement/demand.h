#pragma once

#include <optional>
#include <string>
#include <vector>

#include "offergate/placement/filter_verdicts.h"
#include "offergate/placement/rules.h"
#include "offergate/resources/aggregate.h"

namespace offergate {

// Why an agent takes no new work, whatever its room.
enum class Block { kNone, kCordoned, kMaintenance, kDeactivated, kDrained };

// A place in the order of waiting work: what is not preemptible first, then higher priority, then the older.
struct Rank {
  int priority = 0;
  uint64_t serial = 0;
  bool preemptible = false;

  static constexpr Rank last_of(int priority) { return {priority, UINT64_MAX}; }
  // After all that differ from it only in age.
  constexpr Rank last_alike() const { return {priority, UINT64_MAX, preemptible}; }
  bool operator==(const Rank&) const = default;
  bool operator<(const Rank& other) const {
    if (preemptible != other.preemptible) return other.preemptible;
    return priority != other.priority ? priority > other.priority : serial < other.serial;
  }
};

// An application or a pool for which a node is held.
struct Holder {
  std::string name;
  int places = INT32_MAX;  // Beside other holders, it takes no more than this.
};

// An agent as the matcher sees it. What the pointers refer to must outlive the match.
struct Node {
  const AgentInfo* agent = nullptr;
  Amounts free;
  const Ranges* ports = nullptr;
  Milli total_gpus = 0;  // At least free.gpus.
  bool offered = true;   // False for room that the offer view shows but that we do not hold.
  bool remote = false;   // In another region than the master.
  bool earmarked = false;
  Block block = Block::kNone;
  bool has_special_disks = false;
  std::optional<Rank> kept_for;  // Work that ranks after this stays off. `earmarked` then names the cause.
  const Aggregate* capacity = nullptr;           // What it has when empty, if that is known.
  size_t slot = 0;                               // Its number in FilterVerdicts.
  const std::vector<Holder>* holders = nullptr;  // If set, only their work may come, whatever its rank.

  void keep_for(Rank rank) { kept_for = std::min(kept_for.value_or(rank), rank); }
};

// Equal workers of one pool that wait for room.
struct Demand {
  const Request* request = nullptr;
  const Rules* rules = nullptr;
  int count = 1;
  // Where the pool's workers are, once each. Set when the rules need it.
  std::vector<const AgentInfo*> peers;
  std::vector<std::string> avoided;  // Ids of agents on which the pool keeps failing.
  bool yields_earmark = false;       // Must leave the earmarked agent to older work.
  bool patient = false;              // May wait for a better agent that is free but not offered.
  bool may_gather = false;           // For a gang: may keep the offers it has found so far.
  Rank rank;
  const FilterVerdicts* verdicts = nullptr;  // Without them, the filters are run on the spot.
  bool is_explained = true;                  // When the match explains at all.
  std::string_view holder;                   // Its name as a Holder, if it may be one.
  size_t share = 0;  // For preemptible work, its owner's index in MatchOptions::shares.
};

struct PlacementPolicy {
  std::string gpu_model_attribute = "gpu_model";
  bool cpu_work_on_gpu_agents = true;  // As a last resort.
};

// One cause of a wait, in words.
struct Reason {
  std::string reason;  // A resource's name, or a word such as "constraint".
  int agents = 0;
  std::string message;
};

}  // namespace offergate
