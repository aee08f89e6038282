#pragma once

#include <map>
#include <string>
#include <vector>

#include "offergate/model/protocol.h"

namespace offergate {

// Repeats questions and KILLs until the master answers. Silence changes nothing else: it is not loss.
class Reconciler {
 public:
  explicit Reconciler(const Time& now) : now_(now) {}

  // Asks about `tasks` one by one, and then about whatever else the master knows.
  void start_round(const std::vector<TaskRef>& tasks);
  void ask(const TaskRef& task);
  void answered(const std::string& task_id) { questions_.erase(task_id); }
  bool is_open(const std::string& task_id) const { return questions_.contains(task_id); }
  Time round_began() const { return round_began_; }

  void kill(const TaskRef& task);
  void gone(const std::string& task_id) { kills_.erase(task_id); }
  // The calls of the last subscription may never have arrived.
  void repeat_kills_now();

  void speak(std::vector<Call>& calls);

 private:
  struct Retry {
    std::string agent_id;
    Time due;
    Duration pause;
  };
  using Retries = std::map<std::string, Retry>;

  void add(Retries& retries, const TaskRef& task, Duration first_pause);
  std::vector<TaskRef> take_due(Retries& retries);

  const Time& now_;
  Retries questions_;
  Retries kills_;
  Time next_due_ = Time::max();
  Time round_began_;
  bool implicit_owed_ = false;
};

}  // namespace offergate
