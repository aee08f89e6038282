#pragma once

#include "decide.h"

// The parts of decide(), each in a file of its name.
namespace offergate {

// allowance.cc: counts placements against owners' limits, the launch budget and quotas.
class Allowance {
 public:
  // Without `with_quota`, a quota binds only while a claim needs some of it.
  Allowance(const Snapshot& snapshot, bool with_quota);

  struct Grant {
    int workers = 0;
    Wait::Cause cause = Wait::Cause::kNoRoom;  // Where that is fewer than were asked for.
    const QuotaLimit* limit = nullptr;
    OwnerLimit owner_limit;
  };
  // A gang gets all or none.
  Grant grant(const Work& work, int workers) const;
  void take(const Work& work, int workers);
  // How many more of the workers, beyond those that have a place promised, are within their team's guarantee.
  int guaranteed(const Work& work) const;
  const Allowances& left() const { return left_; }

 private:
  struct Balance {
    Milli left = 0;
    Milli claimed = 0;
  };

  Allowances left_;
  std::span<const QuotaLimit> limits_;
  std::vector<Balance> quotas_;
  bool with_quota_;
};

// keep_room.cc: the rules that make reservations.
bool is_patient(const Snapshot& snapshot, size_t work);
bool may_gather(const Snapshot& snapshot, size_t work);
Rest hopeless_rest(Time now);
void reserve_for_waits(const Snapshot& snapshot, const Match& match, Decision& decision);
Decision review_waits(const Snapshot& snapshot);

// answer_offers.cc: holds or declines every offer of a live round.
void answer_offers(const Snapshot& snapshot, const Match& match, Decision& decision);

// fit_quota.cc: true when it has answered offers to fit a gathering gang's into the role's quota.
bool fit_into_quota(const Snapshot& snapshot, const Match& match, Decision& decision);
// The limit that offers of these agents, all their room, would use up before the last has come. Or null.
const QuotaLimit* limit_cutting(const NodeList& agents, const Work& gang,
                                std::span<const Placement> placements);

// decide_claims.cc
Decision decide_claims(const Snapshot& snapshot, int64_t most_steps, int most_workers);

// find_cause.cc
Wait cause_of(const Snapshot& snapshot, const Shortfall& shortfall, const Allowance& allowance);
Wait cause_alone(const Snapshot& snapshot, size_t work);

}  // namespace offergate
