#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "offergate/placement/demand_history.h"
#include "offergate/scheduler/views.h"

// Answers worked out from views alone, so that the core's thread does not wait for them.
namespace offergate {

// Says why pools wait. It remembers what it has worked out, so use one for a whole list.
class WaitExplainer {
 public:
  // Both must outlive it.
  WaitExplainer(const ClusterView& cluster, const PlacementPolicy& policy);
  ~WaitExplainer();
  WaitExplainer(const WaitExplainer&) = delete;
  WaitExplainer& operator=(const WaitExplainer&) = delete;

  // The main cause first. Empty when no worker of the pool waits.
  std::vector<Reason> why(const PoolView& pool);
  // The application's message, with the main cause for which a worker of it waits.
  std::string message_of(const ApplicationView& application);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

struct GpuTotals {
  Milli total = 0;
  Milli free = 0;
  Milli stranded = 0;  // Free, but on an agent where no waiting or running spec with GPUs would fit.
  Milli closed = 0;
};

// Sums over the confirmed rows of the offer view.
struct ClusterTotals {
  size_t agents = 0;
  size_t held = 0;
  Time oldest_held = Time::max();
  Amounts total;  // Equal to `free` when the view is not capacity.
  Amounts free;
  Amounts held_scalars;
  Milli stranded_gpus = 0;
  std::map<std::string, GpuTotals> gpus_by_model;
  std::vector<bool> stranded;  // For each row.
  Amounts closed;              // Unused, and not part of `free`, because its agent takes no workers.
};

ClusterTotals sum_cluster(const ClusterView& cluster, std::span<const CompiledSpecPtr> in_use,
                          const PlacementPolicy& policy);

}  // namespace offergate
