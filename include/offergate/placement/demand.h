#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "offergate/placement/filter_verdicts.h"
#include "offergate/placement/guarantee_ledger.h"
#include "offergate/placement/rules.h"
#include "offergate/resources/aggregate.h"

namespace offergate {

// Why an agent takes no new work, whatever its room.
enum class Block { kNone, kCordoned, kMaintenance, kDeactivated, kDrained };

// A place in the order of a team's waiting work: what is not preemptible first, then higher priority, then
// the older.
struct Rank {
  int priority = 0;
  uint64_t serial = 0;
  bool preemptible = false;
  bool guaranteed = false;  // It is within its team's guarantee.
  uint32_t team = 0;        // 0 stands for the operator, who has all owners that are no team.

  // After all that differ from it only in age.
  constexpr Rank last_alike() const { return {priority, UINT64_MAX, preemptible, guaranteed, team}; }
  bool operator==(const Rank&) const = default;
  bool operator<(const Rank& other) const {
    if (preemptible != other.preemptible) return other.preemptible;
    return priority != other.priority ? priority > other.priority : serial < other.serial;
  }
  // Whether room that is kept for this is closed to `other`. Priority does not cross teams.
  bool outranks(const Rank& other) const {
    if (team == other.team) return *this < other;
    return std::tuple(!guaranteed, preemptible, serial) <
           std::tuple(!other.guaranteed, other.preemptible, other.serial);
  }
  // The same within one match, where all firm work has its turn first.
  bool precedes(const Rank& other) const { return preemptible < other.preemptible || outranks(other); }
};

struct Demand;

// What one reservation keeps on one node.
struct Keep {
  // The first two bind the work that `rank` outranks, and the others all work but the holder's.
  enum class Kind { kBrief, kEarmark, kRestart, kClaim };

  Kind kind = Kind::kBrief;
  Rank rank;
  std::optional<Request> amounts;  // Without them, the whole node.
  std::string holder;
  bool yields_to_guarantee = false;

  bool is_exclusive() const { return kind >= Kind::kRestart; }
  bool binds(const Demand& demand) const;
};

// An agent as the matcher sees it. What the pointers refer to must outlive the match.
struct Node {
  const AgentInfo* agent = nullptr;
  Amounts free;
  const Ranges* ports = nullptr;
  Milli total_gpus = 0;  // At least free.gpus.
  bool offered = true;   // False for room that the offer view shows but that we do not hold.
  bool remote = false;   // In another region than the master.
  Block block = Block::kNone;
  bool has_special_disks = false;
  std::optional<Rank> kept_for;         // For a patient worker of the present match.
  const Aggregate* capacity = nullptr;  // What it has when empty, if that is known.
  size_t slot = 0;                      // Its number in FilterVerdicts and in the GuaranteeLedger.
  const std::vector<Keep>* keeps = nullptr;

  void keep_for(Rank rank) {
    if (!kept_for || rank.outranks(*kept_for)) kept_for = rank;
  }
};

// Equal workers of one pool that wait for room.
struct Demand {
  const Request* request = nullptr;
  const Rules* rules = nullptr;
  int count = 1;
  // Where the pool's workers are, once each. Set when the rules need it.
  std::vector<const AgentInfo*> peers;
  std::vector<std::string> avoided;  // Ids of agents on which the pool keeps failing.
  bool patient = false;              // May wait for a better agent that is free but not offered.
  bool may_gather = false;           // For a gang: may keep the offers it has found so far.
  Rank rank;
  const FilterVerdicts* verdicts = nullptr;  // Without them, the filters are run on the spot.
  bool is_explained = true;                  // When the match explains at all.
  std::string_view holder;                   // The name under which room may be kept for it.
  size_t share = 0;                          // Its index in MatchOptions::shares.
  const GuaranteeLedger* ledger = nullptr;   // Set for firm work, where a team has a guarantee.
};

inline bool Keep::binds(const Demand& demand) const {
  if (kind == Kind::kBrief && rank.preemptible && !demand.rank.preemptible) return false;
  if (!is_exclusive()) return rank.outranks(demand.rank);
  const bool is_passed = yields_to_guarantee && demand.rank.guaranteed &&
                         (demand.rank.team != rank.team || !demand.rank.preemptible);
  return holder != demand.holder && !is_passed;
}

struct PlacementPolicy {
  std::string gpu_model_attribute = "gpu_model";
  bool cpu_work_on_gpu_agents = true;  // As a last resort.
  double guaranteed_share = 0.75;      // Of what an agent has for each GPU, the part that a guarantee covers.
};

// One cause of a wait, in words.
struct Reason {
  std::string reason;  // A resource's name, or a word such as "constraint".
  int agents = 0;
  std::string message;
};

}  // namespace offergate
