#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace offergate::http {

// For answers that take memory, a core or a thread for long, of which only a few are worked out at once. A
// team gets at most half of the turns, and a free one goes to the waiting party that has the fewest.
class Turns {
 public:
  // Held until its last copy goes.
  using Turn = std::shared_ptr<void>;

  // `kind` is a plural such as "plans".
  Turns(int count, std::string kind) : count_(count), kind_(std::move(kind)) {}

  // Refuses as unavailable after a wait, which is short for a party that has a turn or waits already.
  Turn take(const std::string& party);
  // Null when there is none now.
  Turn take_if_free(const std::string& party);

 private:
  using Queue = std::list<std::string>;

  int held_by(const std::string& party) const;
  Queue::const_iterator next_in_line() const;
  Turn wait_for_turn(const std::string& party, bool is_patient);

  const int count_;
  const std::string kind_;
  std::mutex mutex_;
  std::condition_variable changed_;
  int taken_ = 0;
  std::map<std::string, int> held_;
  std::string last_served_;
  Queue waiting_;
};

}  // namespace offergate::http
