#include "claim_speed.h"

#include <fmt/core.h>

#include "cluster.h"
#include "offergate/scheduler/core.h"

namespace offergate::bench {
namespace {

constexpr size_t kAgents = 10'000;
constexpr size_t kWorkersPerAgent = 5;
constexpr Time kNow = Time() + std::chrono::years(55);
constexpr Duration kLongestTrial = 2min;

struct Trial {
  const char* name;
  int pools;
  int count;
  int gpus;
  bool is_gang = false;
  std::optional<int> borrowed;  // By each of the other teams, if that is not all that they hold.
};

constexpr std::array kTrials{Trial{"one worker of 1 GPU", 1, 1, 1},
                             Trial{"one worker of 4 GPUs", 1, 1, 4},
                             Trial{"a gang of 64 whole agents", 1, 64, 5, true},
                             Trial{"a pool of 2,000", 1, 2000, 1},
                             Trial{"200 pools of one", 200, 1, 2},
                             Trial{"one that fits nowhere", 1, 1, 6},
                             Trial{"one for which too few borrow", 1, 1, 4, false, 1}};

Amounts size_of(Milli gpus) {
  return {.cpus = gpus * 4 * kUnit, .mem = gpus * 16'384 * kUnit, .gpus = gpus * kUnit};
}

StoredState fill(Cluster& cluster, int pools) {
  Random random(1);
  StoredState stored{.framework = {"bench"}};
  const Task task{size_of(1)};
  for (int number = 0; number < pools; ++number) {
    PoolSpec spec = *pool_for(task, static_cast<size_t>(number), true)->spec;
    spec.priority = static_cast<int>(random() % 3);
    stored.pools.push_back({.spec = std::make_shared<const PoolSpec>(std::move(spec)),
                            .serial = stored.pools.size() + 1,
                            .owner = fmt::format("team-{}", number % 3)});
  }
  for (size_t number = 0; number < kAgents * kWorkersPerAgent; ++number) {
    PoolRecord& pool = stored.pools[number % stored.pools.size()];
    cluster.start(task, number / kWorkersPerAgent);
    WorkerRecord& worker =
        stored.workers.emplace_back(WorkerRecord{fmt::format("{}-{:012}", pool.spec->id, number),
                                                 pool.spec->id,
                                                 stored.pools.size() + number + 1,
                                                 WorkerState::kRunning,
                                                 1,
                                                 cluster.capacity(number / kWorkersPerAgent).agent,
                                                 {{"http", 31'000}}});
    worker.set_size(task.size);
    std::tie(worker.owner, worker.preemptible, worker.launched_at) =
        std::tuple(pool.owner, true, kNow - static_cast<int64_t>(random() % 100'000) * 1s);
    ++pool.count;
  }
  return stored;
}

ClaimTiming time_trial(const Trial& trial, int pools) {
  Cluster cluster(std::vector(kAgents, Machine{size_of(kWorkersPerAgent), "A100"}));
  SchedulerSettings settings{.teams = {{"owner", {.guaranteed_gpus = 10'000}}}};
  StoredState stored = fill(cluster, pools);
  for (size_t i = 0; trial.borrowed && i < stored.pools.size(); ++i)
    settings.teams.try_emplace(stored.pools[i].owner, Team{-*trial.borrowed}).first->second.guaranteed_gpus +=
        stored.pools[i].count;
  Core core(settings, std::move(stored), 1, kNow);
  core.handle(event::Subscribed{.framework_id = "bench"});
  core.settle();
  for (int number = 0; number < trial.pools; ++number) {
    PoolSpec spec =
        *pool_for({size_of(trial.gpus)}, static_cast<size_t>(pools) + static_cast<size_t>(number))->spec;
    std::tie(spec.count, spec.placement.gang) = std::tie(trial.count, trial.is_gang);
    core.create_pool(admit(std::move(spec), settings.admission), "", "owner");
  }
  ClaimTiming timing{trial.name};
  const int expected = trial.gpus > static_cast<int>(kWorkersPerAgent) || trial.borrowed
                           ? -1
                           : trial.pools * trial.count * trial.gpus;
  for (Duration passed = 500ms; passed < (expected < 0 ? 1s : kLongestTrial) && timing.victims != expected;
       passed += 500ms) {
    core.set_time(kNow + passed);
    event::Capacity capacity;
    for (size_t machine = 0; machine < kAgents; ++machine)
      capacity.agents.push_back(cluster.capacity(machine));
    core.handle(std::move(capacity));
    const auto began = std::chrono::steady_clock::now();
    core.settle();
    timing.longest_ms =
        std::max(timing.longest_ms,
                 std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - began).count());
    timing.victims = core.status().workers[static_cast<size_t>(WorkerState::kStopping)];
    ++timing.rounds;
  }
  if (timing.victims != std::max(0, expected))
    throw std::logic_error(fmt::format("{}: {} workers were stopped", trial.name, timing.victims));
  return timing;
}

}  // namespace

std::vector<ClaimTiming> time_claims(int pools) {
  std::vector<ClaimTiming> timings;
  timings.reserve(kTrials.size());
  for (const Trial& trial : kTrials) timings.push_back(time_trial(trial, pools));
  return timings;
}

}  // namespace offergate::bench
