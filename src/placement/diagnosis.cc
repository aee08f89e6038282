#include <algorithm>
#include <set>
#include <tuple>

#include "feasibility.h"
#include "field_text.h"

// Sorts the agents by the test that they fail, and puts first what the user must act on.
namespace offergate {
namespace {

constexpr size_t kMostValuesNamed = 12;

// Agents that could hold the worker come before those that never can. Among both, the nearest miss is first.
// To open a closed agent helps only if it has room.
auto urgency(const Obstacle& obstacle) {
  const bool is_closed = obstacle.test >= Test::kUnscreened && obstacle.test < Test::kGpus;
  const int group = obstacle.lasts                                         ? 3
                    : !is_closed                                           ? 1
                    : obstacle.has_room && obstacle.test != Test::kCounter ? 0
                                                                           : 2;
  const int direction = is_closed ? 1 : -1;
  return std::tuple(group, direction * static_cast<int>(obstacle.test),
                    direction * static_cast<int>(obstacle.which));
}

std::vector<std::string> values_of(std::span<const Node> nodes, const Constraint& filter) {
  std::set<std::string> values;
  for (const Node& node : nodes) {
    std::optional<std::string> value = field_text(*node.agent, filter.field);
    if (!value || !values.insert(std::move(*value)).second) continue;
    if (values.size() > kMostValuesNamed) break;
  }
  std::vector<std::string> list(values.begin(), values.end());
  if (list.size() > kMostValuesNamed) list.back() = "and more";
  return list;
}

std::string ports_of(std::span<const Node> nodes) {
  Ranges ports;
  for (const Node& node : nodes) ports.add(node.capacity != nullptr ? node.capacity->ports() : *node.ports);
  return ports.empty() ? "none" : ports.text();
}

}  // namespace

void Feasibility::count(std::vector<Obstacle>& obstacles, Verdict verdict, size_t node, bool lasts) const {
  const Node& subject = nodes_[node];
  const bool when_empty = lasts && subject.capacity != nullptr;
  const Amounts& room = when_empty ? subject.capacity->scalars() : subject.free;
  Milli amount = 0;
  switch (verdict.test) {
    case Test::kGpus: amount = room.gpus; break;
    case Test::kCpus: amount = room.cpus; break;
    case Test::kMem: amount = room.mem; break;
    case Test::kDisk: amount = room.disk; break;
    case Test::kCustom: amount = room.get(demand_.request->scalars.custom[verdict.which].first); break;
    case Test::kPortCount:
      amount = (when_empty ? subject.capacity->ports().count() : free_ports(node)) * kUnit;
      break;
    default: break;
  }
  auto alike = std::find_if(obstacles.begin(), obstacles.end(), [&](const Obstacle& known) {
    return known.test == verdict.test && known.which == verdict.which;
  });
  if (alike == obstacles.end())
    alike = obstacles.insert(alike, {verdict.test, verdict.which, 0, subject.agent, amount, lasts});
  ++alike->agents;
  alike->beside_smaller |= lasts;
  alike->has_room = alike->has_room || (verdict.test < Test::kGpus &&
                                        (verdict.test == Test::kUnscreened || judge_room(node).passed()));
  alike->beside_special_disks |= subject.has_special_disks;
  if (std::pair(!lasts, amount) <= std::pair(!alike->lasts, alike->most)) return;
  std::tie(alike->nearest, alike->most, alike->lasts) = std::tie(subject.agent, amount, lasts);
}

Screening Feasibility::screen() const {
  Screening screening;
  for (size_t node = 0; node < nodes_.size(); ++node) {
    Verdict verdict = judge_agent(node);
    if (verdict.passed()) verdict = judge_size(node);
    if (!verdict.passed()) {
      count(screening.obstacles, verdict, node, verdict.test != Test::kUnscreened);
    } else if (verdict = judge(node); verdict.test <= Test::kGpus) {
      count(screening.obstacles, verdict, node, false);
    } else {
      screening.passed.push_back(node);
    }
  }
  return screening;
}

Diagnosis Feasibility::diagnose(const Screening& screening) const {
  Diagnosis diagnosis{screening.obstacles};
  std::vector<Obstacle>& obstacles = diagnosis.obstacles;
  for (size_t node : screening.passed) {
    if (const Verdict verdict = judge_room(node); verdict.passed()) {
      diagnosis.fitting.push_back(node);
    } else {
      count(obstacles, verdict, node, false);
    }
  }
  std::sort(obstacles.begin(), obstacles.end(),
            [](const Obstacle& a, const Obstacle& b) { return urgency(a) < urgency(b); });
  if (!diagnosis.fitting.empty() || obstacles.empty() || !obstacles.front().lasts) return diagnosis;

  Obstacle& first = obstacles.front();
  if (first.test == Test::kFilter) first.on_offer = values_of(nodes_, demand_.rules->filters[first.which]);
  if (first.test == Test::kNamedPort) first.on_offer = {ports_of(nodes_)};
  first.too_large = first.test >= Test::kGpus;
  while (obstacles.size() > 1 && obstacles[1].test >= Test::kGpus) {
    first.agents += obstacles[1].agents;
    obstacles.erase(obstacles.begin() + 1);
  }
  return diagnosis;
}

Diagnosis diagnose(std::span<const Node> nodes, const Demand& demand, const PlacementPolicy& policy) {
  FilterCache cache(nodes.size());
  const Feasibility feasibility(nodes, {}, demand, policy, cache);
  return feasibility.diagnose(feasibility.screen());
}

}  // namespace offergate
