#include "capacity_reader.h"

#include <algorithm>

namespace offergate {
namespace {

constexpr Duration kReadInterval = 5s;
// Someone may be about to adopt an orphan, or an upgrade waits.
constexpr Duration kUrgentReadInterval = 500ms;
constexpr Duration kReadGivenUpAfter = 1min;
constexpr Duration kReadAwaitedFor = 2s;
// A look revives, which erases every filter.
constexpr Duration kLookInterval = 1min;
constexpr Duration kLookLasts = 2500ms;

}  // namespace

void CapacityReader::start_subscription() {
  forbidden_ = reading_ = looking_ = false;
  asked_at_ = {};
  unsized_.merge(sizes_asked_);
}

bool CapacityReader::is_renewing() const {
  const Duration age = now_ - book_.refreshed_at();
  return looking_ ? age > 2 * kLookInterval : reading_ && age > 2 * kReadInterval;
}

void CapacityReader::end_reading() {
  reading_ = false;
  reading_ended_ = true;
  awaited_until_ = {};
  sizes_asked_.clear();
}

void CapacityReader::receive(event::Capacity capacity, const Records& records, const Spacers& spacers) {
  const auto was_lost_since = [&](const AgentCapacity& agent) {
    const BookRow* row = book_.find(agent.agent->id);
    return reading_ && row != nullptr && row->lost_at >= asked_at_;
  };
  std::erase_if(capacity.agents, was_lost_since);
  std::erase_if(capacity.withdrawn, was_lost_since);
  end_reading();
  for (auto& [role, standing] : capacity.standings) standings_[role] = std::move(standing);
  // The master may have answered before it saw our latest launches. Their room would look free, and a
  // patient worker would wait for it in vain. Room that has just come free would look taken, and cost an
  // eviction.
  const auto is_news = [&](const auto& entry) {
    const Worker& worker = *entry.second;
    return worker.state == WorkerState::kLaunching ||
           (worker.state == WorkerState::kRunning && worker.changed_at > asked_at_);
  };
  for (AgentCapacity& agent : capacity.agents) {
    const BookRow* row = book_.find(agent.agent->id);
    if (row == nullptr) continue;
    const WorkerSet& ours = records.on_agent(agent.agent->id);
    const bool misses_launch =
        std::any_of(ours.begin(), ours.end(), is_news) && agent.free->scalars().covers(row->free->scalars());
    const bool misses_end =
        row->last_end_at > asked_at_ && row->free->scalars().covers(agent.free->scalars());
    if (misses_launch || misses_end) agent.free = row->free;
  }
  book_.set_capacity(std::move(capacity.agents), std::move(capacity.withdrawn));
  if (!spacers.ran_since(asked_at_)) book_.set_quotas(std::move(capacity.quotas));
}

void CapacityReader::receive(const event::NoCapacity& failure) {
  if (!failure.forbidden) unsized_.merge(sizes_asked_);
  end_reading();
  forbidden_ = failure.forbidden;
  if (!forbidden_) return;
  book_.drop_capacity();
  standings_.clear();
}

void CapacityReader::add_due_calls(bool work_waits, std::vector<Call>& calls) {
  const bool viewed = now_ - viewed_at_ < kReadInterval;
  if (!forbidden_) {
    const bool is_urgent = std::exchange(is_urgent_, false) || !unsized_.empty();
    const Duration interval = reading_ ? kReadGivenUpAfter : is_urgent ? kUrgentReadInterval : kReadInterval;
    if (now_ - asked_at_ < interval || (!viewed && !work_waits && !is_urgent)) return;
    reading_ = true;
    asked_at_ = now_;
    if (now_ - book_.refreshed_at() > 2 * kReadInterval) awaited_until_ = now_ + kReadAwaitedFor;
    sizes_asked_ = std::exchange(unsized_, {});
    calls.emplace_back(call::ReadCapacity{{sizes_asked_.begin(), sizes_asked_.end()}});
  } else if (looking_ && now_ - looked_at_ >= kLookLasts) {
    looking_ = false;
    book_.confirm_offered(looked_at_);
  } else if (viewed && now_ - looked_at_ >= kLookInterval) {
    looking_ = look_began_ = true;
    looked_at_ = now_;
  }
}

}  // namespace offergate
