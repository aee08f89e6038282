#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scene.h"

namespace offergate {

// The rules of placement written out a second time, slowly, sharing no logic with the matcher. It knows
// Marathon's operators on text attributes, with patterns that are plain alternatives.
class PlainScan {
 public:
  explicit PlainScan(const Scene& scene);

  // The workers that `place` adds from here on belong to this pool.
  void begin(const Demand& demand, const Constraints& constraints);
  // The reason why the pool's next worker cannot go to a node, or "".
  std::string objection(size_t node) const;
  void place(size_t node);

  std::optional<size_t> first_fit(bool offered) const;
  std::map<std::string, int> objections() const;
  // Tries each offered node for the first worker, and first fit for the rest.
  bool has_room_for_all() const;

 private:
  struct Room {
    std::map<std::string, Milli> scalars;
    std::set<int64_t> ports;
    size_t unnamed_ports_taken = 0;
  };

  bool passes(size_t constraint, const AgentInfo& agent) const;
  std::string shortage(const Room& room) const;

  const Scene* scene_;
  std::vector<Room> rooms_;
  const Demand* demand_ = nullptr;
  Constraints constraints_;
  std::vector<const AgentInfo*> peers_;
  std::map<size_t, size_t> shares_;  // For each GROUP_BY. While it lacks an entry, any value passes.
};

}  // namespace offergate
