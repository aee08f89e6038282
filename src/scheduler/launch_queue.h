#pragma once

#include <functional>
#include <map>
#include <utility>

#include "filter_screen.h"
#include "pool.h"

namespace offergate {

// All about a waiting pool that decides which offers it could use.
struct Wish {
  bool may_launch = false;
  bool may_gather = false;
  std::string role;
  Rank rank;
  int revision = 0;
  size_t count = 0;
  uint64_t newest = 0;  // The serial of its youngest pending worker.
  uint64_t peer_changes = 0;
  bool had_room = false;
};

// A pool with pending workers.
struct Waiter {
  // Whether the empty cluster would hold what it needs at once.
  struct Fit {
    bool fits = false;
    int revision = 0;
    Time known_until;
  };

  const Pool* pool = nullptr;
  Wish wish;
  Rests rests;
  FilterScreen::Handle filters;
  Time wakes_at;
  Fit fit;

  // A clock that runs only while the pool waits for room, and its readings when workers began to wait.
  Duration waited{};
  std::map<uint64_t, Duration> marks;  // By the serial of the first of those workers.
  Duration wait_of(const Worker& worker) const;
};

// The pools that wait, and for each role and team those that may launch, in their order.
class LaunchQueue {
 public:
  using Line = std::map<Rank, const Waiter*>;
  using Lines = std::map<uint32_t, Line>;  // By team. None is empty.

  const std::map<uint64_t, Waiter>& waiters() const { return waiters_; }
  const Waiter* find(const Pool& pool) const;
  // Has the roles with work that may launch.
  const std::map<std::string, Lines>& lines() const { return lines_; }

  // Returns the wish that it replaces.
  Wish update(const Pool& pool, Wish wish);
  void remove(const Pool& pool);
  // Since the last call, a pool has left.
  bool take_shrank() { return std::exchange(shrank_, false); }
  Waiter& waiter(const Pool& pool) { return waiters_.at(pool.serial); }

  // The pool is among take_due()'s from `time` on.
  void wake(const Pool& pool, Time time);
  std::vector<const Pool*> take_due(Time now);
  // Runs the clocks of those that lack only room, for the time since `since` that they did not back off.
  void count_waiting(Time since, Time now, const std::function<bool(const Waiter&)>& lacks_only_room);

 private:
  void leave_line(const Wish& wish);

  std::map<uint64_t, Waiter> waiters_;  // By the pool's serial.
  std::map<std::string, Lines> lines_;
  std::multimap<Time, uint64_t> alarms_;
  bool shrank_ = false;
};

}  // namespace offergate
