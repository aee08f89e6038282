#pragma once

#include <set>

#include "offer_book.h"
#include "records.h"
#include "spacers.h"

namespace offergate {

// Keeps the offer view fresh while someone looks or work waits, and leaves the master alone otherwise.
class CapacityReader {
 public:
  CapacityReader(OfferBook& book, const Time& now) : book_(book), now_(now) {}

  void start_subscription();
  void note_viewer() { viewed_at_ = now_; }
  // The next reading comes as soon as the master may be asked.
  void hurry() { is_urgent_ = true; }
  // The next reading also asks for this task's size.
  void ask_size(const std::string& task_id) { unsized_.insert(task_id); }
  void add_due_calls(bool work_waits, std::vector<Call>& calls);
  void receive(event::Capacity capacity, const Records& records, const Spacers& spacers);
  void receive(const event::NoCapacity& failure);

  // Null until the master has told it.
  const RoleStanding* standing_of(const std::string& role) const {
    const auto found = standings_.find(role);
    return found == standings_.end() ? nullptr : &found->second;
  }
  // Whether a view that is too old to show is being refreshed.
  bool is_renewing() const;
  // Set while a view that is too old to place by is being read.
  Time awaited_until() const { return awaited_until_; }
  // False where the master hides its capacity, or has yet to answer the first request for it.
  bool can_renew() const { return !forbidden_ && (!reading_ || book_.is_capacity()); }
  bool is_forbidden() const { return forbidden_; }
  // Where the master hides its capacity, every role is revived for a moment to see what it would offer.
  bool is_looking() const { return looking_; }
  // Since the last call, a look has begun or a reading has ended.
  bool take_look_began() { return std::exchange(look_began_, false); }
  bool take_reading_ended() { return std::exchange(reading_ended_, false); }

 private:
  void end_reading();

  OfferBook& book_;
  const Time& now_;
  bool forbidden_ = false;
  bool reading_ = false;
  bool is_urgent_ = false;
  bool looking_ = false;
  bool look_began_ = false;
  bool reading_ended_ = false;
  Time viewed_at_;
  Time asked_at_;
  Time looked_at_;
  Time awaited_until_;
  RoleStandings standings_;
  std::set<std::string> unsized_;
  std::set<std::string> sizes_asked_;
};

}  // namespace offergate
