#pragma once

#include <span>
#include <vector>

#include "offergate/placement/demand.h"

// Chooses the running work that must stop so that waiting work can start.
namespace offergate {

// The room that one worker takes up on one node.
struct Footprint {
  size_t node = 0;
  const Request* size = nullptr;  // With the number of each port.
};

// Workers that stop together or not at all: a single one, a gang or an application.
struct Candidate {
  std::span<const Footprint> footprints;
  size_t team = 0;
  int priority = 0;
  Milli gpus = 0;
  int64_t work_lost = 0;
  bool goes_whole = false;    // It may be borrowed only in part, and then goes as a last resort.
  bool is_outranked = false;  // It may go without borrowing GPUs, as a last resort.
};

// Something other than a node's room that the waiting workers need, such as a team's most GPUs.
struct Limit {
  Milli left = 0;
  Milli each = 0;             // What one of them takes.
  std::vector<Milli> relief;  // What each candidate gives back.
};

struct Contest {
  std::span<const Node> nodes;  // With the room that is free or on its way.
  Demand demand;
  std::span<const Candidate> candidates;
  std::vector<Milli> borrowed;  // By team. Below its guarantee that is negative.
  size_t own_team = 0;          // The claimant's, which borrows more with each worker that starts.
  std::vector<Limit> limits;
  bool is_all_or_none = false;
};

struct Eviction {
  std::vector<size_t> victims;  // Candidates, of which none could be spared.
  std::vector<size_t> places;   // A node for each worker that then fits.
  int64_t steps = 0;            // A step is about one look at one candidate.
};

// Of the sets that let the most workers start, it takes one that leaves every team its guarantee if it can.
// Then it prefers the lowest top priority, the fewest GPUs and the least work lost. The set is the best one
// where there are few candidates; otherwise each worker in turn gets the cheapest room. After `most_steps`
// it takes any room, and no more than it has unless it needs all.
Eviction choose_victims(const Contest& contest, const PlacementPolicy& policy, int64_t most_steps);

}  // namespace offergate
