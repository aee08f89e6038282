#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "offergate/model/protocol.h"
#include "stock.h"

namespace offergate::simulation {

// A Mesos master with its agents, answering as the captures of a real one do. It shares no logic with the
// core.
class ModelMaster {
 public:
  enum class Presence { kUp, kUnreachable, kRecovering, kGone };

  struct Filter {
    std::string role;
    Stock refused;
    Time until;
  };
  struct Agent {
    std::shared_ptr<const AgentInfo> info;
    Stock total;
    Stock unused;  // By any framework's tasks.
    Stock offered;
    Stock rivals;  // What another framework runs there.
    Presence presence = Presence::kUp;
    Time returns_at;
    bool broken = false;  // Fails every launch.
    std::optional<Window> window;
    Time next_inverse_offer;
    std::vector<Filter> filters;
  };
  struct Task {
    Agent* agent = nullptr;
    Stock stock;
    TaskState state = TaskState::kStaging;
    TaskState next = TaskState::kStarting;
    Time next_at = Time::max();
    bool doomed = false;
    std::deque<std::pair<TaskState, std::string>> unacknowledged;  // The first holds back the others.
    Time resend_at;
    std::string role;
    Time ends_at = Time::max();  // For one that only sleeps.
    bool is_jobmanager = false;
  };

  explicit ModelMaster(World& world);
  // With agents of these sizes, no quota, and nothing hidden.
  ModelMaster(World& world, const std::vector<Stock>& sizes);

  // False, after an ERROR, for a framework that was removed.
  bool subscribe(const std::string& framework_id);
  void disconnect();
  void receive(const Call& call);
  void advance();

  // In model_faults.cc.
  void cause_trouble();
  void restart();
  void remove_framework();
  void heal();

  bool is_suppressed(const std::string& role) const { return !revived_.contains(role); }
  bool hides_capacity() const { return hides_capacity_; }
  bool has_offers_out() const { return !offers_.empty(); }
  const std::deque<Agent>& agents() const { return agents_; }
  const std::map<std::string, Task>& tasks() const { return tasks_; }
  // The tasks whose command has ever begun.
  const std::set<std::string>& started() const { return started_; }
  // The CPUs that the role's quota leaves, not counting offers.
  Milli quota_left(const std::string& role) const;

  std::deque<Event> stream;  // Sent, and not yet read.

 private:
  struct Outstanding {
    Agent* agent;
    std::string role;
    Stock stock;
    Time expires;
  };

  void add_agent(const std::string& hostname);
  Agent* find_agent(const std::string& id);
  void send(Event event);
  void report(const TaskRef& task, TaskState state, const char* reason);
  void move_task(Task& task, TaskState state);
  void advance_task(const std::string& id, Task& task);
  void advance_agent(Agent& agent);
  void allocate();
  std::optional<Outstanding> take_offer(const std::string& id);
  void rescind_offers(const Agent& agent);
  void accept(const call::Accept& accept);
  void kill(const TaskRef& ref);
  void acknowledge(const call::Acknowledge& acknowledge);
  void reconcile(const TaskRef& ref);
  void tell_capacity(const call::ReadCapacity& question);

  void cut_off(Agent& agent);
  void replace_machine(Agent& agent);
  void set_window(Agent& agent, std::optional<Window> window);
  void move_rival(Agent& agent);
  void plant_stranger(Agent& agent);

  World& world_;
  const bool hides_capacity_;
  const int percent_offered_;       // Of the agents, in one allocation round.
  const int percent_dying_slowly_;  // Of the tasks that are killed.
  const Milli cpu_quota_;           // Of the first role, which then has no reservations. 0 for none.
  std::set<std::string> started_;
  std::deque<Agent> agents_;
  std::map<std::string, Task> tasks_;
  std::map<std::string, Outstanding> offers_;
  std::set<std::string> revived_;
  std::string framework_id_;
  bool connected_ = false;
  Time next_allocation_;
  uint64_t last_number_ = 0;
};

}  // namespace offergate::simulation
