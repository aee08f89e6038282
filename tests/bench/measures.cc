#include "measures.h"

#include <algorithm>
#include <set>

#include "offergate/base/error.h"

namespace offergate::bench {
namespace {

bool is_large(const Task& task) { return task.size.gpus >= 4 * kUnit; }

template <typename Item>
std::vector<Item> repeated(const std::vector<Item>& items, int copies) {
  std::vector<Item> all;
  for (int copy = 0; copy < copies; ++copy) all.insert(all.end(), items.begin(), items.end());
  return all;
}

struct Arrivals {
  std::vector<const Task*> tasks;
  Milli gpus = 0;
};

template <typename Next>
Arrivals asking_for(Milli gpus, const Next& next) {
  Arrivals arrivals;
  while (arrivals.gpus < gpus) arrivals.gpus += arrivals.tasks.emplace_back(next())->size.gpus;
  return arrivals;
}

Arrivals first_asking_for(Milli gpus, const std::vector<Task>& tasks) {
  size_t next = 0;
  return asking_for(gpus, [&] {
    if (next == tasks.size()) reject("the tasks ask for too few GPUs to fill this cluster; use fewer agents");
    return &tasks[next++];
  });
}

Milli gpus_of(const std::vector<Running>& running) {
  Milli gpus = 0;
  for (const Running& one : running) gpus += one.task->size.gpus;
  return gpus;
}

double percent(int64_t part, int64_t whole) {
  return whole == 0 ? 100 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

double mean_wait(const std::vector<Running>& placed) {
  double rounds = 0;
  for (const Running& one : placed) rounds += one.rounds_waited;
  return placed.empty() ? 0 : rounds / static_cast<double>(placed.size());
}

}  // namespace

Outcome headroom(const Trace& trace, Placer& placer, uint64_t /*seed*/) {
  const std::vector<Running> started =
      placer.place(first_asking_for(placer.cluster().gpus() * 60 / 100, trace.tasks).tasks);
  const Task probe{{.cpus = 64 * kUnit, .mem = 256 * kUnit * 1024, .gpus = 8 * kUnit}};
  return {static_cast<double>(placer.cluster().count_fitting(probe)), mean_wait(started)};
}

Outcome models(const Trace& trace, Placer& placer, uint64_t /*seed*/) {
  const Arrivals arrivals = first_asking_for(placer.cluster().gpus() * 90 / 100, trace.tasks_naming_models);
  const std::vector<Running> started = placer.place(arrivals.tasks);
  return {percent(gpus_of(started), arrivals.gpus), mean_wait(started)};
}

Outcome churn(const Trace& trace, Placer& placer, uint64_t seed) {
  std::vector<Task> large;
  std::copy_if(trace.tasks.begin(), trace.tasks.end(), std::back_inserter(large), is_large);
  if (large.empty()) reject("churn needs tasks with 4 or 8 GPUs, and the trace has none");
  // Apart, so that every rule meets the same tasks in the same order.
  Random arriving(seed);
  Random ending(~seed);
  std::vector<Running> running;
  int64_t asked = 0;
  std::vector<Running> counted;
  for (int round = 1; round <= 30; ++round) {
    std::shuffle(running.begin(), running.end(), ending);
    for (size_t left = running.size() / 10; left > 0; --left) {
      placer.end(running.back());
      running.pop_back();
    }
    const Arrivals arrivals = asking_for(placer.cluster().gpus() * 98 / 100 - gpus_of(running), [&] {
      const std::vector<Task>& source = arriving() % 100 < 4 ? large : trace.tasks;
      return &source[arriving() % source.size()];
    });
    const std::vector<Running> started = placer.place(arrivals.tasks);
    running.insert(running.end(), started.begin(), started.end());
    if (round <= 10) continue;
    for (const Task* task : arrivals.tasks) asked += is_large(*task) ? 1 : 0;
    counted.insert(counted.end(), started.begin(), started.end());
  }
  const int64_t placed =
      std::count_if(counted.begin(), counted.end(), [](const Running& one) { return is_large(*one.task); });
  return {percent(placed, asked), mean_wait(counted)};
}

TimedPlan::TimedPlan(const Trace& trace, int copies, bool sizes_differ)
    : cluster_(repeated(trace.machines, copies)) {
  std::set<std::pair<Milli, Milli>> sizes;
  for (Task& task : repeated(trace.tasks, copies)) {
    if (sizes_differ) {
      task.size.cpus += static_cast<Milli>(pools_.size() % 100);
      while (!sizes.emplace(task.size.cpus, task.size.mem).second) task.size.mem += kUnit;
    }
    pools_.push_back(pool_for(task, pools_.size()));
  }
}

double TimedPlan::run(const Stopwatch& stopwatch) {
  const Plan plan = plan_on_offers(cluster_.offer_all(), pools_, {}, {}, stopwatch);
  return static_cast<double>(plan.match_microseconds) / 1000;
}

}  // namespace offergate::bench
