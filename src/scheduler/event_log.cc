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

// s3://key:secret@bucket/a becomes s3://bucket/a.
std::string without_user_in_url(std::string text) {
  const size_t scheme = text.find("://");
  if (scheme == std::string::npos) return text;
  const size_t host = scheme + 3;
  const size_t at = text.rfind('@', text.find('/', host));
  // Azure's container@account has no colon, and is no credential.
  return at != std::string::npos && text.find(':', host) < at ? text.erase(host, at + 1 - host) : text;
}

}  // namespace

EventLog::EventLog(std::vector<EventRecord> stored, const Time& now, OwnerOf owner_of)
    : now_(now), owner_of_(std::move(owner_of)) {
  for (EventRecord& event : stored) {
    if (event.number != last_stored_ + 1) last_untracked_ = last_missing_ = event.number - 1;
    last_stored_ = event.number;
    numbers_.add(event.owner, event.number);
    events_.emplace_hint(events_.end(), last_stored_, std::move(event));
  }
}

void EventLog::add(std::string type, const std::string& pool, std::string_view message,
                   const std::string& actor, const std::string& worker) {
  const uint64_t number = events_.empty() ? 1 : events_.rbegin()->first + 1;
  EventRecord event{number,          now_,
                    std::move(type), pool,
                    worker,          std::string(cut_to(message, kLongestEventMessage)),
                    actor,           owner_of_(pool, worker)};
  numbers_.add(event.owner, number);
  events_.emplace_hint(events_.end(), number, std::move(event));
}

void EventLog::drop_messages_of(const std::string& application) {
  for (auto& [number, event] : events_) {
    if (event.pool != application || !event.may_quote_job()) continue;
    // The last event alone tells the owner where the state lies.
    const std::string kept = event.type == "application.deleted" ? without_user_in_url(event.message) : "";
    if (std::exchange(event.message, kept) != kept && number <= last_stored_) revised_.push_back(number);
  }
}

void EventLog::forget(uint64_t number) {
  EventRecord oldest = std::move(events_.extract(number).mapped());
  last_missing_ = std::max(last_missing_, number);
  if (last_forgotten_.size() >= kMostSubjectsTracked) {
    last_forgotten_.clear();
    last_untracked_ = last_missing_;
  }
  for (std::string* subject : {&oldest.pool, &oldest.worker}) {
    uint64_t& last = last_forgotten_[std::move(*subject)];
    last = std::max(last, number);
  }
}

bool EventLog::may_have_forgotten(uint64_t after, const EventFilter& filter) const {
  if (last_missing_ <= after) return false;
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
  const auto first =
      std::ranges::find_if(events_, [&](const auto& entry) { return matches(entry.second, filter); });
  if (first == events_.end()) return true;
  const std::string& type = first->second.type;
  return !(filter.worker.empty() ? type.ends_with(".created") : type == "worker.pending");
}

EventPage EventLog::read(std::optional<uint64_t> after, size_t limit, const EventFilter& filter) const {
  EventPage page;
  const auto collect = [&](auto first, auto last) {
    for (auto event = first; event != last && !page.more; ++event) {
      if (!matches(event->second, filter)) continue;
      page.more = page.items.size() == limit;
      if (!page.more) page.items.push_back(event->second);
    }
  };
  if (after) {
    collect(events_.upper_bound(*after), events_.end());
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
  const uint64_t stored_before = std::exchange(last_stored_, events_.rbegin()->first);
  while (numbers_.size() > kEventsKept) {
    const uint64_t number = numbers_.take_excess();
    forget(number);
    if (number <= stored_before) changes.removed_events.push_back(number);
  }
  for (auto entry = events_.upper_bound(stored_before); entry != events_.end(); ++entry)
    changes.events.push_back(entry->second);
  for (const uint64_t number : std::exchange(revised_, {})) {
    if (events_.contains(number)) changes.revised_events.push_back(events_.at(number));
  }
}

}  // namespace offergate
