#pragma once

#include <algorithm>
#include <span>
#include <tuple>
#include <vector>

#include "offergate/placement/eviction.h"

namespace offergate {

// What a set of victims costs. The members are in the order of their importance.
struct Harm {
  bool passes_guarantee = false;
  int priority = INT32_MIN;
  Milli gpus = 0;
  int64_t work_lost = 0;
  int victims = 0;

  Harm with(const Candidate& victim, bool past_guarantee) const {
    return {passes_guarantee || past_guarantee, std::max(priority, victim.priority), gpus + victim.gpus,
            work_lost + victim.work_lost, victims + 1};
  }
  // Not defaulted, which clang-tidy 14 takes for a null pointer.
  auto members() const { return std::tie(passes_guarantee, priority, gpus, work_lost, victims); }
  auto operator<=>(const Harm& other) const { return members() <=> other.members(); }
};

// A contest's room and guarantees, as candidates are stopped and workers are placed on trial. It counts only
// the resources that the waiting workers need, a port number being one of them.
class Vacancy {
 public:
  explicit Vacancy(const Contest& contest);

  const Contest& contest() const { return contest_; }
  // The candidates with a worker there.
  std::span<const uint32_t> tenants_of(size_t node) const {
    return std::span(tenants_).subspan(first_tenant_[node], first_tenant_[node + 1] - first_tenant_[node]);
  }
  bool is_stopped(size_t candidate) const { return stopped_[candidate]; }

  // `times` is 1, or -1 to take the step back.
  void stop(size_t candidate, int times = 1);
  void place(size_t node, int times = 1);

  // What one more worker would lack there, of each resource and then of each limit. GPUs come first.
  void find_lack(size_t node, std::vector<Milli>& lack) const;
  // What stopping the candidate gives of those.
  void find_gain(size_t candidate, size_t node, std::span<Milli> gain) const;
  bool has_room(size_t node) const;
  bool is_within_limits(int more_workers) const;
  // Whether the workers that were placed there need more than is free.
  bool is_short_on(size_t node) const;

  enum class Standing { kBorrower, kPastGuarantee, kForbidden };
  // How the team fares with the victims so far, if so many workers start.
  Standing standing_of(size_t team, int workers) const;
  // The GPUs that it then still borrows.
  Milli spare_of(size_t team, int workers) const;

 private:
  struct Loss {
    Milli gpus = 0;
    Milli outranked = 0;
    std::vector<Milli> groups;
  };

  Milli borrowed_by(size_t team, int workers) const;
  void add_amounts(const Request& size, int times, std::span<Milli> to) const;
  std::span<Milli> room_of(size_t node) {
    return std::span(room_).subspan(node * wanted_.size(), wanted_.size());
  }

  const Contest& contest_;
  std::vector<int> named_ports_;
  std::vector<Milli> wanted_;
  std::vector<Milli> room_;  // For each node, as many entries as `wanted_` has.
  std::vector<Milli> limits_left_;
  std::vector<uint32_t> first_tenant_;
  std::vector<uint32_t> tenants_;
  std::vector<bool> stopped_;
  std::vector<Loss> losses_;  // By team.
};

}  // namespace offergate
