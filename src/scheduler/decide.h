#pragma once

#include <functional>

#include "wait.h"

namespace offergate {

// What is asked of decide().
enum class Question {
  kLaunch,     // What to do with the offers that are held.
  kPlan,       // Where the work would go if all free room were offered.
  kReasons,    // Why each entry of the queue waits, taken by itself.
  kReview,     // Which long waits call for a reservation, or for another try.
  kClaim,      // Which workers must stop, so that work with a right to their room can start.
  kPlanClaims  // The same for a dry run, which may take longer.
};

// What only the running gateway knows.
struct LiveFacts {
  std::span<const Rests* const> rests;  // For each entry of the queue.
  std::span<const Reservation> lapsed;  // Just now.
  std::function<Time(uint32_t team)> gangs_rest_until;
  std::function<bool(const Reservation&)> is_contested;  // See rival_frameworks.h.
  Time view_awaited_until;
  Duration idle_hold{};
  Amounts spacers;
  bool queue_goes_on = false;  // Beyond what the snapshot has.
  bool closing = false;
  // For a review.
  std::span<const Amounts> used_by_us;  // On each node, where its capacity is not known.
  const std::map<std::string, LettingGo>* agents_let_go = nullptr;
};

// All that a decision for one role depends on. Nothing in it is changed.
struct Snapshot {
  const SchedulerSettings& settings;
  Time now;
  const NodeList& agents;
  std::span<const Work> queue;  // The firm work first, and each team's by rank.
  const DemandHistory& history;
  const Reservations& reservations;
  const Allowances& allowances;
  bool is_capacity = false;
  Time last_offer_at;
  LiveFacts live;
  const Tenancy* tenancy = nullptr;  // For the questions about claims.
};

// Why an offer, or what a launch leaves of it, goes back.
enum class DeclineCause {
  kNoWork,
  kTooSmall,
  kRuledOut,
  kGuaranteed,
  kCordoned,
  kMaintenance,
  kHeldTooLong,
  kQuota,
  kWantedBack,
  kContested,
  kShuttingDown
};

struct Decision {
  struct Decline {
    size_t node = 0;
    DeclineCause cause = DeclineCause::kNoWork;
    std::vector<std::string> only;  // Offer ids. Empty for all of the node's.
  };
  struct Spacer {
    size_t node = 0;
    size_t work = 0;
    Amounts size;
  };
  // Also ends the pool's reservation of that purpose, unless that is exclusive.
  struct Resting {
    size_t work = 0;
    Purpose purpose = Purpose::kGang;
    Rest rest;
  };

  struct Claiming {
    size_t work = 0;
    std::vector<size_t> nodes;  // One for each worker.
    std::vector<size_t> units;  // The victims, in the snapshot's tenancy.
  };

  std::vector<Placement> placements;  // A placement's `demand` is its index in the queue.
  std::vector<Wait> waits;
  std::vector<Decline> declines;  // For a node with a placement or a spacer, this is about what they leave.
  std::vector<Reservation> reservations;
  std::vector<Resting> rests;
  std::vector<Spacer> spacers;
  std::vector<Claiming> claims;
  bool ends_spacers = false;
  // Some work found its allowance used up by other work of this round, so the room must be shared out anew.
  bool begins_again = false;
  bool awaits_view = false;  // Nothing is decided until `wake_at`, or until capacity has been read.
  Served served;             // The other entries of the queue must be asked about again.
  Time wake_at = Time::max();
};

// Equal snapshots give equal decisions, and the work of one call is bounded.
Decision decide(Question question, const Snapshot& snapshot);

}  // namespace offergate
