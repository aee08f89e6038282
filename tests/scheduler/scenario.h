#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "offergate/scheduler/core.h"
#include "offergate/scheduler/plan.h"
#include "support/memory_store.h"
#include "support/refusal.h"

namespace offergate {

using Ids = std::vector<std::string>;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;
using testing::UnorderedElementsAreArray;
using enum WorkerState;

constexpr const char* kFourGpus = "cpus:16;mem:16384;gpus:4";
constexpr const char* kOneGpu = "cpus:4;mem:4096;gpus:1";

// A subscribed Core with a fake clock. The test plays the master, and every input is settled and stored.
class Scenario : public testing::Test {
 protected:
  struct Room {
    std::string agent;
    std::string total;  // In Mesos's notation.
    std::string free = total;
    Block block = Block::kNone;  // Deactivated or drained.
  };
  static constexpr const char* kSmall = "cpus:1;mem:1024";
  static constexpr const char* kLarge = "cpus:16;mem:16384";

  Scenario();

  // Builds a new Core from the store, not yet subscribed.
  void restart();
  void subscribe(const std::string& framework_id = "F1");
  void settle();
  void feed(Event event);
  void pass(Duration duration);
  // How long it took until `done` held, or `limit`.
  Duration pass_until(const std::function<bool()>& done, Duration limit = 1h);

  // Returns the offer's id. An agent's host name is its id with ".example".
  std::string offer(const std::string& agent, const std::string& resources, const std::string& role = "*",
                    std::optional<Window> window = {});
  void offer_together(const Ids& agents, const std::string& resources);
  // In one event, with each agent's own resources.
  void offer_each(const std::vector<std::pair<std::string, std::string>>& agents);
  void show_capacity(const std::vector<Room>& rooms, const std::vector<Quota>& quotas = {});
  // From the agent, with a uuid.
  void report(const std::string& id, TaskState state, const std::string& message = "");
  void report_health(const std::string& id, bool healthy, TaskState state = TaskState::kRunning);
  // From the master, without one.
  void infer(const std::string& id, TaskState state, const std::string& reason = "REASON_RECONCILIATION");

  // Workers of 1 CPU and 1 GiB.
  static PoolSpec spec(const std::string& id, int count = 1, int gpus = 0);
  static PoolSpec gang(const std::string& id, int count);
  bool create(const PoolSpec& pool, const std::string& actor = "");
  void replace(const PoolSpec& pool, const std::string& actor = "");
  // Both offer the agent and return the workers launched there; the second reports them running.
  Ids launch_on(const std::string& agent, const std::string& resources = kLarge);
  Ids run_on(const std::string& agent, const std::string& resources = kLarge);

  // Removes and returns the calls of one kind that were sent so far.
  template <typename Kind>
  std::vector<Kind> take() {
    std::vector<Kind> taken;
    std::erase_if(calls_, [&](const Call& call) {
      if (const auto* wanted = std::get_if<Kind>(&call)) taken.push_back(*wanted);
      return std::holds_alternative<Kind>(call);
    });
    return taken;
  }
  template <typename Kind>
  Duration time_to_next(Duration limit = 1h) {
    take<Kind>();
    return pass_until([&] { return !take<Kind>().empty(); }, limit);
  }
  Ids take_launched();
  Ids take_killed();

  WorkerRecord worker(const std::string& id) const { return core_->worker(id).record; }
  Ids workers(const std::string& pool, WorkerState state) const;
  PoolRecord pool(const std::string& id) const { return core_->pool(id).record; }
  AgentRow row(const std::string& agent) const;
  std::string fate(const std::string& agent) const { return row(agent).fate; }
  // The main cause of the pool's wait.
  Reason why(const std::string& pool) const { return reasons(pool).at(0); }
  std::vector<Reason> reasons(const std::string& pool) const;
  Plan plan(const std::vector<PoolSpec>& pools) const;
  // "pool@agent" for each agent that is kept for that purpose.
  Ids reserved(Purpose purpose) const;

  std::map<std::string, std::string> attributes_;  // By agent, in Mesos's notation.
  RoleStandings standings_;                        // Of each reading.
  SchedulerSettings settings_;
  Time now_{500'000h};
  MemoryStore store_;
  bool sends_at_once_ = true;  // Otherwise the test says when a call has been sent.
  std::unique_ptr<Core> core_;
  std::vector<Call> calls_;
  Ids subscriptions_;                     // The framework ids that the core asked to subscribe with.
  std::map<std::string, Ids> offer_ids_;  // All that were made, by agent.

 private:
  std::shared_ptr<const AgentInfo> agent_named(const std::string& id);
  Offer make_offer(const std::string& agent, const std::string& resources, const std::string& role);

  uint64_t last_number_ = 0;
};

}  // namespace offergate
