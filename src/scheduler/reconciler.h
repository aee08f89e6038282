#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "offergate/model/protocol.h"

namespace offergate {

// Tasks for which a call is repeated, with a growing pause and at a limited pace, until they are removed.
// A pause begins when the call has been sent, so a slow link never has two calls queued for one task.
class Retries {
 public:
  Retries(Duration first_pause, size_t most_per_tick)
      : first_pause_(first_pause), most_per_tick_(most_per_tick) {}

  // False when it is already there.
  bool add(const TaskRef& task, Time now);
  void remove(const std::string& task_id) { tasks_.erase(task_id); }
  bool contains(const std::string& task_id) const { return tasks_.contains(task_id); }
  bool empty() const { return tasks_.empty(); }
  void clear();
  // Makes every task due, with the first pause.
  void restart(Time now);
  std::vector<TaskRef> take_due(Time now);
  void note_sent(const std::string& task_id, Time now);

 private:
  struct Retry {
    std::string agent_id;
    std::optional<Time> due;  // None while its call waits to be sent.
    Duration pause;
  };

  Duration first_pause_;
  size_t most_per_tick_;
  std::map<std::string, Retry> tasks_;
  std::multimap<Time, std::string> schedule_;  // An entry whose task is gone or due at another time is void.
  Time tick_began_;
  size_t taken_in_tick_ = 0;
};

// Repeats questions and KILLs until the master answers. Silence changes nothing else: it is not loss.
class Reconciler {
 public:
  explicit Reconciler(const Time& now);

  // Asks about `tasks` one by one, and then about whatever else the master knows.
  void start_round(const std::vector<TaskRef>& tasks);
  void ask(const TaskRef& task) { questions_.add(task, now_); }
  void answered(const std::string& task_id) { questions_.remove(task_id); }
  bool is_open(const std::string& task_id) const { return questions_.contains(task_id); }
  Time round_began() const { return round_began_; }

  // False when it is already being killed.
  bool kill(const TaskRef& task) { return kills_.add(task, now_); }
  void gone(const std::string& task_id) { kills_.remove(task_id); }
  // The calls of the last subscription may never have arrived.
  void repeat_kills_now() { kills_.restart(now_); }

  void add_due_calls(std::vector<Call>& calls);
  void receive(const event::Sent& sent);

 private:
  const Time& now_;
  Retries questions_;
  Retries kills_;
  Time round_began_;
  bool implicit_owed_ = false;
};

}  // namespace offergate
