#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>

#include "offergate/placement/filter_verdicts.h"
#include "offergate/scheduler/compiled_spec.h"

namespace offergate {

// Runs the filters of waiting pools on the agents, a slice in each round and the cheapest first, so that no
// pattern can hold the core up.
class FilterScreen {
 public:
  struct Entry {
    CompiledSpecPtr compiled;
    std::shared_ptr<const FilterVerdicts> verdicts;
    int64_t steps = 0;  // Since it fell behind.
    bool is_behind = false;
    bool was_missed = false;  // A round has gone ahead without all its verdicts.
  };
  // Its verdicts are kept current for as long as someone holds it.
  using Handle = std::shared_ptr<const Entry>;

  // Null for a spec without filters.
  Handle watch(const CompiledSpecPtr& compiled);
  // What is known so far, without running any filter. Null where they may as well be run on the spot.
  std::shared_ptr<const FilterVerdicts> verdicts_of(const Rules& rules) const;
  // True when verdicts are now complete that an earlier round had to do without.
  bool advance(std::span<const std::shared_ptr<const AgentInfo>> slots);
  // Gives advance() a new slice of work.
  void begin_round() { spent_ = 0; }
  bool is_behind() const { return !behind_.empty(); }

 private:
  void fall_behind(const std::shared_ptr<Entry>& entry);

  std::map<std::string_view, std::shared_ptr<Entry>> entries_;  // By the filters' key.
  std::multimap<int64_t, std::shared_ptr<Entry>> behind_;       // By their steps.
  int64_t spent_ = 0;
  size_t slots_seen_ = 0;
  size_t pruned_to_ = 0;
};

}  // namespace offergate
