#pragma once

#include "node_list.h"

namespace offergate {

// Why some workers of one pool wait.
struct Wait {
  enum class Cause {
    // The pool may not launch at all.
    kInvalid,
    kDisconnected,
    kRole,
    kBackoff,
    kLastRunStopping,
    kVictimsStopping,
    // It may not have more.
    kOwnerLimit,
    kLaunchSize,
    kQuota,
    // It finds no room.
    kNoAgents,
    kNoRoom,
    kGangLacksRoom,
    kGangTooLarge,
    // There is room, which has not been offered.
    kNoOffers,
    kPatience,
    kGathering,
    kGangNotOffered,
    kQuotaCutsOffers
  };

  Cause cause = Cause::kNoRoom;
  size_t work = 0;  // Its index in the queue.
  int count = 0;
  int agents = 0;    // With room.
  int room_for = 0;  // Of a gang's workers.
  Time until;        // Of a back-off or of patience.
  const QuotaLimit* limit = nullptr;
  std::shared_ptr<const std::vector<Obstacle>> obstacles;  // May be null.
  // These are set where it may not have more.
  std::string owner;
  OwnerLimit owner_limit;
  Account account;
  std::optional<NextInLine> ahead;
};

// The wait in words, the one to act on first. `pool` is null for one that is only planned.
std::vector<Reason> describe(const Wait& wait, const CompiledSpec& compiled, const ClusterView& cluster,
                             const PoolRecord* pool);
// Adds what other frameworks have to do with a lack of room.
void describe_rivals(const PoolView& pool, const Wait& wait, std::vector<Reason>& reasons);
// Adds what has come of the pool's claims.
void describe_claims(const PoolView& pool, Time now, std::vector<Reason>& reasons);

}  // namespace offergate
