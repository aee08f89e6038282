#include <fmt/core.h>

#include <cstdio>

#include "bursts.h"
#include "claim_speed.h"
#include "offergate/base/text.h"

namespace offergate::bench {
namespace {

constexpr const char* kUsage = R"(usage: offergate_bench_teams TRACE_DIR [sharing | speed]

TRACE_DIR holds the CSV files of Alibaba's cluster-trace-gpu-v2023.
Exits with 0 when every target holds, 1 when one does not, and 2 on bad input.)";

constexpr Duration kLength = 220min;  // An hour to fill up, and a burst of each team.
constexpr double kLeastGpuUse = 0.95;
constexpr double kLongestDecisionMs = 100;

bool judge(bool holds, std::string_view target) {
  fmt::print("  {}: {}\n", holds ? "holds" : "MISSED", target);
  return holds;
}

bool compare_rules(std::string_view title, const std::vector<Machine>& machines,
                   std::span<const Task> tasks) {
  fmt::print("{}\n  {:<28}{:>9}{:>11}{:>10}{:>9}{:>11}{:>16}\n", title, "Rule", "GPU use", "Mean wait",
             "p99 wait", "Gave up", "Evictions", "GPU-hours lost");
  const auto play = [&](std::string_view rule, const auto& make_referee) {
    Floor floor(machines);
    std::vector<Job> jobs = invent_bursts(tasks, floor.guarantee(), kLength, 1);
    const SharingFigures figures = floor.play(jobs, *make_referee(floor), kLength);
    fmt::print("  {:<28}{:>8.1f}%{:>9.1f} s{:>8.0f} s{:>9}{:>11}{:>16.1f}\n", rule, 100 * figures.gpu_use,
               figures.mean_wait, figures.wait_p99, figures.gave_up, figures.evictions,
               figures.gpu_hours_lost);
    std::fflush(stdout);
    return figures;
  };
  play("Fixed caps", [](Floor&) { return fixed_caps(); });
  const SharingFigures quota = play("By quota, again after 5 min", [](Floor&) { return by_quota(5min); });
  play("By quota, again at once", [](Floor&) { return by_quota(kTick); });
  const SharingFigures ours = play("offergate", through_core);
  const bool uses_gpus = judge(ours.gpu_use >= kLeastGpuUse, "95% of the GPUs in use");
  return judge(2 * ours.evictions <= quota.evictions, "half the evictions of the quota rule that pauses") &&
         uses_gpus;
}

bool time_decisions() {
  double longest = 0;
  for (int pools : {500, 49'000}) {
    fmt::print("Claims on 10,000 agents with 50,000 preemptible workers in {} pools\n", pools);
    for (const ClaimTiming& timing : time_claims(pools)) {
      fmt::print("  {:<28}{:>6} victims in {:>2} rounds, the longest of {:.0f} ms\n", timing.request,
                 timing.victims, timing.rounds, timing.longest_ms);
      longest = std::max(longest, timing.longest_ms);
    }
  }
  return judge(longest <= kLongestDecisionMs, "a decision in 100 ms");
}

int run(const std::vector<std::string>& words) {
  const std::string row = words.size() == 2 ? words[1] : "";
  if (words.empty() || words.size() > 2 || !contains({"", "sharing", "speed"}, row))
    throw std::invalid_argument(kUsage);
  const Trace trace = shuffled(read_trace(words[0]), 1, SIZE_MAX);
  bool holds = true;
  if (row != "speed") {
    holds &= compare_rules("Four teams, with the default tasks", trace.machines, trace.tasks);
    holds &= compare_rules("Four teams, with tasks that name GPU models", trace.machines,
                           trace.tasks_naming_models);
  }
  if (row != "sharing") holds &= time_decisions();
  return holds ? 0 : 1;
}

}  // namespace
}  // namespace offergate::bench

int main(int argc, char** argv) {
  try {
    return offergate::bench::run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
  }
}
