#pragma once

#include <functional>
#include <map>
#include <string>
#include <unordered_map>

#include "offergate/scheduler/views.h"
#include "shared_history.h"

namespace offergate {

// The latest events of each owner.
class EventLog {
 public:
  using OwnerOf = std::function<std::string(const std::string& pool, const std::string& worker)>;

  EventLog(std::vector<EventRecord> stored, const Time& now, OwnerOf owner_of);

  void add(std::string type, const std::string& pool, std::string_view message, const std::string& actor = "",
           const std::string& worker = "");
  // Without `after`, the newest ones. Always oldest first.
  EventPage read(std::optional<uint64_t> after, size_t limit, const EventFilter& filter) const;
  Time last_time() const { return events_.empty() ? Time() : events_.rbegin()->second.time; }
  // Drops the messages of an application's events, which may quote its job.
  void drop_messages_of(const std::string& application);
  // Moves what must be stored into `changes`.
  void take_changes(Changes& changes);

 private:
  void forget(uint64_t number);
  bool may_have_forgotten(uint64_t after, const EventFilter& filter) const;

  const Time& now_;
  OwnerOf owner_of_;
  std::map<uint64_t, EventRecord> events_;  // By number.
  SharedHistory<uint64_t> numbers_;
  std::vector<uint64_t> revised_;
  uint64_t last_missing_ = 0;
  uint64_t last_stored_ = 0;
  uint64_t last_untracked_ = 0;  // Nothing is known of the events up to this number.
  std::unordered_map<std::string, uint64_t> last_forgotten_;  // By the id of a pool or a worker.
};

}  // namespace offergate
