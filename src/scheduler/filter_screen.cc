#include "filter_screen.h"

namespace offergate {
namespace {

// About 20 ms at worst.
constexpr int64_t kStepsPerRound = 2'000'000;
constexpr int64_t kStepsPerTurn = kStepsPerRound / 4;
constexpr int64_t kStepsToCopy = 50;
constexpr int64_t kCheapPatterns = 50;
// Pools come and go with the same few filters.
constexpr size_t kUnusedKept = 256;

}  // namespace

FilterScreen::Handle FilterScreen::watch(const CompiledSpecPtr& compiled) {
  if (compiled->rules.filters.empty()) return nullptr;
  if (entries_.size() > 2 * pruned_to_ + kUnusedKept) {
    std::erase_if(entries_, [](const auto& entry) { return entry.second.use_count() == 1; });
    pruned_to_ = entries_.size();
  }
  std::shared_ptr<Entry>& entry = entries_[compiled->rules.filter_key];
  if (!entry)
    entry = std::make_shared<Entry>(Entry{compiled, std::make_shared<const FilterVerdicts>(compiled->rules)});
  if (entry->verdicts->judged() < slots_seen_) fall_behind(entry);
  return entry;
}

std::shared_ptr<const FilterVerdicts> FilterScreen::verdicts_of(const Rules& rules) const {
  if (rules.filters.empty()) return nullptr;
  const auto found = entries_.find(rules.filter_key);
  if (found != entries_.end()) return found->second->verdicts;
  return rules.pattern_size() > kCheapPatterns ? std::make_shared<const FilterVerdicts>(rules) : nullptr;
}

void FilterScreen::fall_behind(const std::shared_ptr<Entry>& entry) {
  if (std::exchange(entry->is_behind, true)) return;
  entry->steps = 0;
  // Ahead of its equals, so that a new pool does not wait for a backlog.
  behind_.emplace_hint(behind_.begin(), 0, entry);
}

bool FilterScreen::advance(std::span<const std::shared_ptr<const AgentInfo>> slots) {
  if (std::exchange(slots_seen_, slots.size()) < slots.size()) {
    for (const auto& [key, entry] : entries_) {
      if (entry.use_count() > 1) fall_behind(entry);
    }
  }
  bool caught_up = false;
  while (!behind_.empty() && spent_ < kStepsPerRound) {
    const std::shared_ptr<Entry> entry = std::move(behind_.extract(behind_.begin()).mapped());
    // Besides this function and the map, nobody holds it.
    const bool is_unused = entry.use_count() == 2;
    // A copy, because other threads may be reading the last one.
    auto verdicts = std::make_shared<FilterVerdicts>(*entry->verdicts);
    int64_t steps = kStepsToCopy;
    while (!is_unused && verdicts->judged() < slots.size() && steps < kStepsPerTurn)
      steps += verdicts->judge_next(entry->compiled->rules, slots[verdicts->judged()].get());
    spent_ += steps;
    entry->is_behind = !is_unused && verdicts->judged() < slots.size();
    entry->verdicts = std::move(verdicts);
    if (entry->is_behind) {
      behind_.emplace(entry->steps += steps, entry);
    } else {
      caught_up |= std::exchange(entry->was_missed, false);
    }
  }
  for (const auto& [steps, entry] : behind_) entry->was_missed = true;
  return caught_up;
}

}  // namespace offergate
