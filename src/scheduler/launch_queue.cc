#include "launch_queue.h"

namespace offergate {

Duration Waiter::wait_of(const Worker& worker) const {
  const auto after = marks.upper_bound(worker.serial);
  return worker.serial > wish.newest || after == marks.begin() ? 0s : waited - std::prev(after)->second;
}

const Waiter* LaunchQueue::find(const Pool& pool) const {
  const auto found = waiters_.find(pool.serial);
  return found == waiters_.end() ? nullptr : &found->second;
}

void LaunchQueue::leave_line(const Wish& wish) {
  if (!wish.may_launch) return;
  const auto lines = lines_.find(wish.role);
  const auto line = lines->second.find(wish.rank.team);
  line->second.erase(wish.rank);
  if (line->second.empty()) lines->second.erase(line);
  if (lines->second.empty()) lines_.erase(lines);
}

Wish LaunchQueue::update(const Pool& pool, Wish wish) {
  Waiter& waiter = waiters_[pool.serial];
  waiter.pool = &pool;
  leave_line(waiter.wish);
  if (wish.may_launch) lines_[wish.role][wish.rank.team].emplace(wish.rank, &waiter);
  if (wish.newest > waiter.wish.newest) waiter.marks[waiter.wish.newest + 1] = waiter.waited;
  while (waiter.marks.size() > 1 && std::next(waiter.marks.begin())->first <= wish.rank.serial)
    waiter.marks.erase(waiter.marks.begin());
  return std::exchange(waiter.wish, std::move(wish));
}

void LaunchQueue::remove(const Pool& pool) {
  const auto gone = waiters_.extract(pool.serial);
  if (gone.empty()) return;
  leave_line(gone.mapped().wish);
  shrank_ = true;
}

void LaunchQueue::wake(const Pool& pool, Time time) {
  if (std::exchange(waiter(pool).wakes_at, time) != time) alarms_.emplace(time, pool.serial);
}

std::vector<const Pool*> LaunchQueue::take_due(Time now) {
  std::vector<const Pool*> due;
  for (; !alarms_.empty() && alarms_.begin()->first <= now; alarms_.erase(alarms_.begin())) {
    const auto found = waiters_.find(alarms_.begin()->second);
    if (found == waiters_.end()) continue;
    found->second.wakes_at = {};
    due.push_back(found->second.pool);
  }
  return due;
}

void LaunchQueue::count_waiting(Time since, Time now,
                                const std::function<bool(const Waiter&)>& lacks_only_room) {
  for (auto& [serial, waiter] : waiters_) {
    if (waiter.wish.may_launch && lacks_only_room(waiter))
      waiter.waited += now - std::min(now, std::max(since, waiter.pool->backoff_until));
  }
}

}  // namespace offergate
