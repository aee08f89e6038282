#pragma once

#include <chrono>
#include <deque>
#include <map>

#include "offergate/http/core_access.h"

namespace offergate::app {

// The jobs that wait for the core's thread. The party that has lately used least of it goes first. While
// others are about, a party other than the operator gets at most a quarter of the time.
class JobQueue {
 public:
  using Clock = std::chrono::steady_clock;
  enum class Kind { kRead, kWrite };

  struct Ticket {
    http::CoreAccess::Job job;
    std::string party;
    std::promise<std::exception_ptr> done;
    std::exception_ptr failure;
    Clock::duration took{};
  };

  void push(Kind kind, Ticket ticket, Clock::time_point now);
  // Nothing when no job of that kind may run at `now`.
  std::optional<Ticket> pop(Kind kind, Clock::time_point now);
  void charge(const std::string& party, Clock::duration used, Clock::time_point now);
  // When the next job may run, which may be in the past.
  Clock::time_point next_due(Clock::time_point now) const;

 private:
  struct Party {
    std::array<std::deque<Ticket>, 2> tickets;  // By kind.
    Clock::time_point paid_until;               // When its use so far will be within its share.
  };

  Clock::time_point due_of(const std::string& name, const Party& party, Clock::time_point now) const;

  std::map<std::string, Party> parties_;
  // The last party to push, and when another did before it.
  std::string last_party_;
  Clock::time_point last_push_;
  Clock::time_point last_push_of_other_;
};

}  // namespace offergate::app
