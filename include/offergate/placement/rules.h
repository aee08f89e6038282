#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "offergate/resources/agent.h"

namespace re2 {
class RE2;
}

namespace offergate {

enum class Strategy { kGpuAware, kPack, kSpread };

struct Constraint {
  // kAnyOf is a clause of Spark's syntax; the others are Marathon's operators.
  enum class Operator { kIs, kLike, kUnlike, kAnyOf, kCluster, kUnique, kMaxPer, kGroupBy };

  std::string field;
  Operator op = Operator::kIs;
  std::vector<std::string> values;
  int limit = 0;  // The n of MAX_PER and GROUP_BY; 0 when GROUP_BY has none.
  std::shared_ptr<const re2::RE2> pattern;
  std::string text;  // For messages.

  // Whether the verdict depends on where the pool's other workers are.
  bool counts_peers() const { return op >= Operator::kCluster; }
  // For a constraint that does not count peers.
  bool admits(const AgentInfo& agent) const;
  // What that can take at worst, in steps of some ten nanoseconds.
  int64_t most_steps(const AgentInfo& agent) const;
};

// Where a pool's workers may go, and which place is best.
struct Rules {
  Strategy strategy = Strategy::kGpuAware;
  bool gang = false;
  std::vector<Constraint> filters;   // Judge an agent by itself.
  std::vector<Constraint> counters;  // Judge it by the pool's other workers.
  std::string filter_key;            // Equal for equal filters.
  bool names_region = false;

  bool needs_peers() const { return strategy == Strategy::kSpread || !counters.empty(); }
  // The RE2 instructions of all patterns.
  int64_t pattern_size() const;
  // The first filter that rules the agent out, or null.
  const Constraint* failed_filter(const AgentInfo& agent) const;
};

// Refuses an unknown strategy and a malformed constraint.
Rules compile_rules(std::string_view strategy, const std::vector<std::vector<std::string>>& marathon,
                    std::string_view spark, bool gang);

}  // namespace offergate
