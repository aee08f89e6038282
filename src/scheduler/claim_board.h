#pragma once

#include <deque>

#include "decide.h"
#include "offergate/placement/eviction.h"

namespace offergate {

// The cluster as it will be once every worker that is stopping has ended, and every claim has been met. It
// turns a snapshot into contests, and takes in their outcomes, so that no room is promised twice.
class ClaimBoard {
 public:
  explicit ClaimBoard(const Snapshot& snapshot);

  // Room and GPUs for a worker that needs no victim.
  void book(const Work& work, size_t node);
  // Chooses victims for so many of its workers. Without `is_guaranteed`, only its own team's of lower
  // priority.
  std::optional<Decision::Claiming> claim(size_t index, int workers, bool is_guaranteed, int64_t most_steps);
  int64_t steps() const { return steps_; }

 private:
  struct Books {
    Milli borrowed = 0;  // By the workers that stay.
    Milli promised = 0;
    Use change;  // To what counts against its limits, by the ends and claims so far.
  };

  size_t team_of(std::string_view owner);
  void place_tenants();
  void count_leavers();
  void count_claims();
  void give(size_t node, const Request& size);
  void take(size_t node, const Request& size);
  Ranges& ports_of(size_t node);
  void ease_limits(size_t team, const std::string& role, const Amounts& size);
  void evict(size_t unit);
  std::vector<Node> open_to(const Demand& demand, bool heeds_earmarks) const;
  size_t within_guarantees(const Work& work, std::span<const size_t> places);
  bool offer_excess(const Work& work, std::span<Candidate> candidates, std::vector<Milli>& borrowed);
  bool may_be_borrower(size_t unit) const;
  std::vector<const AgentInfo*> peers_of(const Work& work) const;
  std::vector<Limit> limits_passed_by(const Work& work, int workers, std::span<const size_t> units);

  const Snapshot& snapshot_;
  const Tenancy& tenancy_;
  std::vector<Node> nodes_;
  std::map<size_t, Ranges> ports_;                    // Of the nodes on which they have changed.
  std::vector<std::optional<size_t>> node_of_agent_;  // For each agent of the tenancy.
  std::map<std::string_view, size_t> team_numbers_;
  std::vector<Books> teams_;
  std::optional<GuaranteeLedger> ledger_;
  std::vector<Milli> quota_left_;
  std::vector<Footprint> footprints_;
  std::deque<Request> trimmed_sizes_;
  std::deque<std::vector<Footprint>> excess_footprints_;
  std::vector<Candidate> candidates_;  // For each unit.
  std::vector<bool> is_victim_;
  int64_t steps_ = 0;
};

}  // namespace offergate
