#include "placers.h"

#include "fragmentation.h"
#include "offergate/base/overloaded.h"
#include "offergate/scheduler/core.h"
#include "offergate/scheduler/plan.h"

namespace offergate::bench {
namespace {

bool is_drawn(Random& random) { return random() % 3 == 0; }

// A rule that takes the best agent on offer, and never waits for a better one.
class Peer : public Placer {
 public:
  // With a seed, it sees only a third of the agents in a round.
  Peer(Cluster& cluster, std::optional<uint64_t> seed) : Placer(cluster) {
    if (seed) random_.emplace(*seed);
  }

  std::vector<Running> place(std::span<const Task* const> arrivals) override {
    std::vector<Running> started;
    for (const Task* task : arrivals) {
      std::optional<size_t> machine;
      int rounds = 0;
      for (; !machine && rounds < (random_ ? kMostRounds : 1); ++rounds) machine = choose(*task);
      if (!machine) continue;
      cluster().start(*task, *machine);
      started.push_back({.task = task, .machine = *machine, .rounds_waited = random_ ? rounds : 0});
    }
    return started;
  }

 protected:
  // Each call is a new draw, so ask once a round, and only about a machine that would be chosen.
  bool is_on_offer() { return !random_ || is_drawn(*random_); }

 private:
  virtual std::optional<size_t> choose(const Task& task) = 0;

  std::optional<Random> random_;
};

// Round-robin, first fit and best fit, each a plain scan.
class Scanning : public Peer {
 public:
  Scanning(Cluster& cluster, Rule rule, std::optional<uint64_t> seed) : Peer(cluster, seed), rule_(rule) {}

 private:
  std::optional<size_t> choose(const Task& task) override {
    const Cluster& books = cluster();
    std::optional<size_t> best;
    for (size_t step = first_; step < first_ + books.size(); ++step) {
      const size_t machine = step < books.size() ? step : step - books.size();
      if (best && books.free(machine).gpus >= books.free(*best).gpus) continue;
      if (!books.fits(task, machine) || !is_on_offer()) continue;
      best = machine;
      if (rule_ != Rule::kBestFit) break;
    }
    if (best && rule_ == Rule::kRoundRobin) first_ = *best + 1;
    return best;
  }

  Rule rule_;
  size_t first_ = 0;
};

// Fragmentation gradient descent: the first of the machines whose fragmentation grows least.
class Fgd : public Peer {
 public:
  Fgd(Cluster& cluster, std::span<const Task> workload, std::optional<uint64_t> seed)
      : Peer(cluster, seed), fragmentation_(cluster, workload) {}

 private:
  std::optional<size_t> choose(const Task& task) override {
    fragmentation_.consider(task);
    std::optional<size_t> best;
    int64_t least_growth = INT64_MAX;
    for (size_t machine = 0; machine < cluster().size(); ++machine) {
      if (!cluster().fits(task, machine)) continue;
      const int64_t growth = fragmentation_.growth(machine);
      if (growth >= least_growth || !is_on_offer()) continue;
      best = machine;
      least_growth = growth;
    }
    return best;
  }

  Fragmentation fragmentation_;
};

class Planned : public Placer {
 public:
  using Placer::Placer;

  std::vector<Running> place(std::span<const Task* const> arrivals) override {
    std::vector<CompiledSpecPtr> pools;
    for (const Task* task : arrivals) pools.push_back(pool_for(*task, pools.size()));
    std::vector<Running> started;
    const Plan plan = plan_on_offers(cluster().offer_all(), pools, {}, {}, [] { return int64_t{0}; });
    for (const Plan::Placed& placed : plan.placements) {
      started.push_back({arrivals[std::stoul(placed.pool)], Cluster::machine_of(placed.agent->id)});
      cluster().start(*started.back().task, started.back().machine);
    }
    return started;
  }
};

// The core, with a master that answers at once. Like the peers, it is offered a fresh third in each round,
// whatever it has declined; what it holds is not offered again.
class Live : public Placer {
 public:
  Live(Cluster& cluster, uint64_t seed)
      : Placer(cluster), random_(seed), core_(settings_, {}, seed, now_), held_(cluster.size()) {
    core_.handle(event::Subscribed{.framework_id = "bench"});
    settle();
  }

  std::vector<Running> place(std::span<const Task* const> arrivals) override {
    std::vector<Running> started;
    for (const Task* task : arrivals) {
      core_.create_pool(pool_for(*task, ++pools_), "", "");
      launched_on_.reset();
      settle();
      const int most_rounds = cluster().count_fitting(*task) > 0 ? kMostRounds : 0;
      int rounds = 0;
      for (; !launched_on_ && rounds < most_rounds; ++rounds) offer_a_third();
      if (launched_on_) {
        cluster().start(*task, *launched_on_);
        started.push_back({.task = task, .machine = *launched_on_, .rounds_waited = rounds, .pool = pools_});
      } else {
        core_.delete_pool(std::to_string(pools_), "");
      }
    }
    return started;
  }

  void end(const Running& running) override {
    Placer::end(running);
    core_.delete_pool(std::to_string(running.pool), "");
    settle();
  }

 private:
  void offer_a_third() {
    core_.set_time(now_ += 1s);
    event::Offers offers;
    for (size_t machine = 0; machine < cluster().size(); ++machine) {
      if (held_[machine] || !cluster().has_room(machine) || !is_drawn(random_)) continue;
      held_[machine] = true;
      offers.offers.push_back(cluster().offer(machine));
    }
    core_.handle(std::move(offers));
    settle();
  }

  void settle() {
    for (std::vector<Call> calls; !(calls = core_.settle().calls).empty();) {
      for (const Call& call : calls) answer(call);
    }
  }

  void answer(const Call& call) {
    const auto take_back = [&](const std::vector<std::string>& offer_ids) {
      for (const std::string& id : offer_ids) held_[Cluster::machine_of(id)] = false;
    };
    const auto report = [&](const TaskRef& task, TaskState state) {
      core_.handle(event::Update{task.task_id, state, task.agent_id, "uuid"});
    };
    std::visit(Overloaded{[&](const call::Accept& accept) {
                            take_back(accept.offer_ids);
                            launched_on_ = Cluster::machine_of(accept.agent_id);
                            report({accept.tasks.at(0).id(), accept.agent_id}, TaskState::kRunning);
                          },
                          [&](const call::Decline& decline) { take_back(decline.offer_ids); },
                          [&](const call::Kill& kill) { report(kill.task, TaskState::kKilled); },
                          [&](const call::Reconcile& reconcile) {
                            for (const TaskRef& task : reconcile.tasks)
                              core_.handle(event::Update{task.task_id, TaskState::kRunning, task.agent_id});
                          },
                          [&](const call::ReadCapacity&) {
                            event::Capacity capacity;
                            for (size_t machine = 0; machine < cluster().size(); ++machine)
                              capacity.agents.push_back(cluster().capacity(machine));
                            core_.handle(std::move(capacity));
                          },
                          [](const auto&) {}},
               call);
  }

  Random random_;
  SchedulerSettings settings_;
  Time now_ = Time() + std::chrono::years(55);
  Core core_;
  std::vector<bool> held_;
  size_t pools_ = 0;
  std::optional<size_t> launched_on_;
};

}  // namespace

std::unique_ptr<Placer> on_all_offers(Rule rule, Cluster& cluster, std::span<const Task> workload) {
  if (rule == Rule::kOurs) return std::make_unique<Planned>(cluster);
  if (rule == Rule::kFgd) return std::make_unique<Fgd>(cluster, workload, std::nullopt);
  return std::make_unique<Scanning>(cluster, rule, std::nullopt);
}

std::unique_ptr<Placer> on_partial_offers(Rule rule, Cluster& cluster, std::span<const Task> workload,
                                          uint64_t seed) {
  if (rule == Rule::kOurs) return std::make_unique<Live>(cluster, seed);
  if (rule == Rule::kFgd) return std::make_unique<Fgd>(cluster, workload, seed);
  return std::make_unique<Scanning>(cluster, rule, seed);
}

}  // namespace offergate::bench
