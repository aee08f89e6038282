#include "event_log.h"

#include <algorithm>

namespace offergate {
namespace {

constexpr size_t kEventsKept = 10'000;
constexpr size_t kLongestEventMessage = 2500;
constexpr size_t kMostSubjectsTracked = 20'000;

bool matches(const EventRecord& event, const EventFilter& filter) {
  return (filter.pools.empty() || contains(filter.pools, event.pool)) &&
         (filter.worker.empty() || event.worker == filter.worker);
}

}  // namespace

EventLog::EventLog(std::vector<EventRecord> stored, const Time& now, OwnerOf owner_of)
    : now_(now),
      owner_of_(std::move(owner_of)),
      events_(std::move_iterator(stored.begin()), std::move_iterator(stored.end())) {
  if (events_.empty()) return;
  last_stored_ = events_.back().number;
  last_untracked_ = events_.front().number - 1;
}

void EventLog::add(std::string type, const std::string& pool, std::string_view message,
                   const std::string& actor, const std::string& worker) {
  const uint64_t number = events_.empty() ? 1 : events_.back().number + 1;
  events_.push_back({number, now_, std::move(type), pool, worker,
                     std::string(cut_to(message, kLongestEventMessage)), actor, owner_of_(pool, worker)});
}

void EventLog::forget_oldest() {
  EventRecord& oldest = events_.front();
  if (last_forgotten_.size() >= kMostSubjectsTracked) {
    last_forgotten_.clear();
    last_untracked_ = oldest.number;
  }
  last_forgotten_[std::move(oldest.pool)] = oldest.number;
  last_forgotten_[std::move(oldest.worker)] = oldest.number;
  events_.pop_front();
}

bool EventLog::may_have_forgotten(uint64_t after, const EventFilter& filter) const {
  if (events_.empty() || events_.front().number <= after + 1) return false;
  const std::vector<std::string> subjects = filter.worker.empty() ? filter.pools : std::vector{filter.worker};
  if (subjects.empty()) return true;
  size_t tracked = 0;
  for (const std::string& subject : subjects) {
    const auto found = last_forgotten_.find(subject);
    if (found == last_forgotten_.end()) continue;
    if (found->second > after) return true;
    ++tracked;
  }
  if (tracked > 0 || last_untracked_ <= after) return false;
  const auto first = std::find_if(events_.begin(), events_.end(),
                                  [&](const EventRecord& event) { return matches(event, filter); });
  return first == events_.end() ||
         !(filter.worker.empty() ? first->type.ends_with(".created") : first->type == "worker.pending");
}

EventPage EventLog::read(std::optional<uint64_t> after, size_t limit, const EventFilter& filter) const {
  EventPage page;
  const auto collect = [&](auto first, auto last) {
    for (auto event = first; event != last && !page.more; ++event) {
      if (!matches(*event, filter)) continue;
      page.more = page.items.size() == limit;
      if (!page.more) page.items.push_back(*event);
    }
  };
  if (after) {
    const auto is_seen = [&](const EventRecord& event) { return event.number <= *after; };
    collect(std::partition_point(events_.begin(), events_.end(), is_seen), events_.end());
    page.truncated = may_have_forgotten(*after, filter);
  } else {
    collect(events_.rbegin(), events_.rend());
    std::reverse(page.items.begin(), page.items.end());
    page.more = false;
  }
  page.last = page.items.empty() ? after.value_or(0) : page.items.back().number;
  return page;
}

void EventLog::take_changes(Changes& changes) {
  if (events_.empty()) return;
  changes.events.assign(events_.end() - static_cast<int64_t>(events_.back().number - last_stored_),
                        events_.end());
  last_stored_ = events_.back().number;
  while (events_.size() > kEventsKept) forget_oldest();
  changes.oldest_event = events_.front().number;
}

}  // namespace offergate
