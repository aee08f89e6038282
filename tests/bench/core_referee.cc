#include <map>

#include "bursts.h"
#include "offergate/base/overloaded.h"
#include "offergate/scheduler/core.h"

// The real core with its defaults. Its master answers at once, and offers every machine once a tick.
namespace offergate::bench {
namespace {

constexpr Time kStart = Time() + std::chrono::years(55);
// Between two rounds of the core.
constexpr Duration kStep = 2s;

std::string name_of_team(int team) { return "team-" + std::to_string(team); }

SchedulerSettings settings_for(const Floor& floor) {
  SchedulerSettings settings;
  for (int team = 0; team < kTeams; ++team)
    settings.teams[name_of_team(team)].guaranteed_gpus = static_cast<int>(floor.guarantee() / kUnit);
  return settings;
}

class CoreReferee : public Referee {
 public:
  explicit CoreReferee(Floor& floor)
      : floor_(floor), settings_(settings_for(floor)), core_(settings_, {}, 1, kStart) {
    core_.handle(event::Subscribed{.framework_id = "bench"});
  }

  void arrives(Job& job) override {
    jobs_[job.number] = &job;
    core_.set_time(kStart + floor_.now);
    core_.create_pool(pool_for(*job.task, job.number, job.task->is_best_effort), "", name_of_team(job.team));
  }

  void leaves(Job& job) override {
    core_.set_time(kStart + floor_.now);
    core_.delete_pool(std::to_string(job.number), "");
    returns(job);
    jobs_.erase(job.number);
  }

  void returns(Job& job) override {
    core_.set_time(kStart + floor_.now);
    if (const auto task = tasks_.extract(job.number)) report(task.mapped(), TaskState::kKilled);
  }

  void decide(Floor& /*floor*/) override {
    core_.set_time(kStart + floor_.now);
    event::Offers offers;
    for (size_t machine = 0; machine < floor_.cluster.size(); ++machine) {
      // Room that came free since the core took an offer joins it, as it does on Mesos.
      if (const auto held = held_.extract(machine)) core_.handle(event::Rescind{held.mapped()});
      if (!floor_.cluster.has_room(machine)) continue;
      held_[machine] = offers.offers.emplace_back(floor_.cluster.offer(machine)).id;
    }
    core_.handle(std::move(offers));
    for (Duration passed{}; passed < kTick; passed += kStep) {
      core_.set_time(kStart + floor_.now + passed);
      for (bool has_more = true; has_more;) {
        const Output output = core_.settle();
        for (const Call& call : output.calls) answer(call);
        has_more = output.has_more || !output.calls.empty();
      }
    }
  }

 private:
  void report(const TaskRef& task, TaskState state) {
    core_.handle(event::Update{task.task_id, state, task.agent_id, "uuid"});
  }

  void launch(const call::Accept& accept) {
    const size_t machine = Cluster::machine_of(accept.agent_id);
    held_.erase(machine);
    for (const TaskLaunch& launch : accept.tasks) {
      Job& job = *jobs_.at(std::stoul(launch.spec->id));
      floor_.start(job, machine);
      report(tasks_[job.number] = {launch.id(), accept.agent_id}, TaskState::kRunning);
    }
    if (!floor_.cluster.has_room(machine)) return;
    event::Offers left{{floor_.cluster.offer(machine)}};
    held_[machine] = left.offers.front().id;
    core_.handle(std::move(left));
  }

  void answer(const Call& call) {
    std::visit(
        Overloaded{[&](const call::Accept& accept) { launch(accept); },
                   [&](const call::Decline& decline) {
                     for (const std::string& id : decline.offer_ids) held_.erase(Cluster::machine_of(id));
                   },
                   [&](const call::Kill& kill) { floor_.evict(*jobs_.at(std::stoul(kill.task.task_id))); },
                   [&](const call::Reconcile& reconcile) {
                     for (const TaskRef& task : reconcile.tasks)
                       core_.handle(event::Update{task.task_id, TaskState::kRunning, task.agent_id});
                   },
                   [&](const call::ReadCapacity&) {
                     event::Capacity capacity;
                     for (size_t machine = 0; machine < floor_.cluster.size(); ++machine)
                       capacity.agents.push_back(floor_.cluster.capacity(machine));
                     core_.handle(std::move(capacity));
                   },
                   [](const auto&) {}},
        call);
  }

  Floor& floor_;
  const SchedulerSettings settings_;
  Core core_;
  std::map<size_t, Job*> jobs_;
  std::map<size_t, TaskRef> tasks_;     // By the job's number.
  std::map<size_t, std::string> held_;  // Offer ids, by machine.
};

}  // namespace

std::unique_ptr<Referee> through_core(Floor& floor) { return std::make_unique<CoreReferee>(floor); }

}  // namespace offergate::bench
