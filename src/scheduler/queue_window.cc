#include "queue_window.h"

#include <algorithm>

#include "snapshots.h"

namespace offergate {
namespace {

constexpr size_t kSmallestPart = 16;

}  // namespace

QueueWindow window_of(const State& state, const std::string& role, const WindowQuery& query) {
  QueueWindow window;
  const auto found = state.queue.lines().find(role);
  if (found == state.queue.lines().end()) return window;
  const LaunchQueue::Lines& lines = found->second;
  const size_t teams = query.from != nullptr ? query.from->size() : lines.size();
  if (teams == 0) return window;
  const size_t part = std::max(kSmallestPart, query.most / teams);
  // Preemptible or not, then the place in the team's line, then the team.
  std::vector<std::pair<std::tuple<bool, size_t, size_t>, const Waiter*>> order;
  size_t position = teams - query.first_team % teams;
  for (const auto& [team, line] : lines) {
    if (query.from != nullptr && !query.from->contains(team)) continue;
    size_t taken = 0;
    for (auto entry = query.from != nullptr ? line.lower_bound(query.from->at(team)) : line.begin();
         entry != line.end(); ++entry) {
      // A plan for room can come between a change and the queue's news of it.
      if (entry->second->pool->pending.empty()) continue;
      if (query.select && !query.select(*entry->second)) continue;
      if (taken == part) {
        window.next[team] = entry->first;
        break;
      }
      order.push_back({{entry->first.preemptible, taken++, position % teams}, entry->second});
    }
    ++position;
  }
  if (teams > 1) std::ranges::sort(order, {}, [](const auto& entry) { return entry.first; });
  window.queue.reserve(order.size());
  for (const auto& [place, waiter] : order) {
    window.queue.push_back(work_of(state, *waiter));
    window.rests.push_back(&waiter->rests);
  }
  return window;
}

}  // namespace offergate
