#pragma once

#include <array>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "offergate/resources/aggregate.h"

namespace offergate {

// Keeps firm work from using up what other teams' unused guarantees need, since no claim could get it back. A
// GPU is usable while no firm worker has it, and its slice of the agent's other resources is left too. Each
// firm worker costs the GPUs that it makes unusable, which its team pays from its own guarantee, or else from
// the GPUs that nobody is guaranteed.
class GuaranteeLedger {
 public:
  // GPUs, CPUs, memory, disk and the number of ports, all in thousandths.
  using Room = std::array<Milli, 5>;
  static Room room_of(const Amounts& scalars, int64_t ports) {
    return {scalars.gpus, scalars.cpus, scalars.mem, scalars.disk, ports * kUnit};
  }

  struct Agent {
    Room room{};  // What is free or borrowed, without `idle`.
    Room slice{};
    bool has_gpus = false;
    // By team, what its firm workers leave of their GPUs' slices. Only the team itself may use that for
    // nothing, since its next workers may need it. Null for none.
    std::shared_ptr<const std::map<uint32_t, Room>> idle;

    Milli usable_gpus() const;
    Milli cost_of(const Request& request, uint32_t team) const;
    void take(const Request& request, uint32_t team);
  };

  // `agents` go by a node's slot, and `unused` and `wasted` by a rank's team. `usable` is the sum over the
  // open agents.
  GuaranteeLedger(std::vector<Agent> agents, std::vector<Milli> unused, std::vector<Milli> wasted,
                  Milli usable);

  // The free GPUs that the team's firm workers had made unusable when this was drawn up.
  Milli wasted_by(uint32_t team) const { return wasted_.at(team); }

  // Whether a worker takes no more there than the slices of its own GPUs.
  bool covers(size_t slot, const Request& request) const;
  bool allows(size_t slot, const Request& request, uint32_t team) const;
  void take(size_t slot, const Request& request, uint32_t team);
  // The number of takes so far. Those after it can be taken back.
  size_t mark() const { return takes_.size(); }
  void take_back_to(size_t mark);

 private:
  struct Take {
    size_t slot;
    Agent before;
    uint32_t team;
    Milli from_guarantee;
    Milli from_spare;
  };

  // Null for one without GPUs.
  const Agent* find(size_t slot) const;

  std::shared_ptr<const std::vector<Agent>> agents_;  // Copies share it, so they are cheap.
  std::unordered_map<size_t, Agent> changed_;
  std::vector<Milli> wasted_;
  std::vector<Milli> unused_;
  Milli spare_;
  std::vector<Take> takes_;
};

}  // namespace offergate
