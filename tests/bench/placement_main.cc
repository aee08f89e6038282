#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <map>
#include <numeric>

#include "measures.h"
#include "offergate/base/error.h"

namespace offergate::bench {
namespace {

constexpr const char* kUsage = R"(usage: offergate_bench_placement TRACE_DIR [OPTION VALUE]...
       offergate_bench_placement --synthetic N [OPTION VALUE]...

TRACE_DIR holds the CSV files of Alibaba's cluster-trace-gpu-v2023.
  --synthetic N   use made-up cluster and workload number N in its place
  --rows LIST     any of plan, core, speed, separated by commas (all three)
  --seed N        the first shuffle (1)
  --shuffles N    how many (5)
  --agents N      use a random N of the agents (all)
  --repeats N     runs of each timed plan, of which the median counts (9)

Exits with 0 when every target holds, 1 when one does not, and 2 on bad input.)";

struct Options {
  std::string folder;
  std::vector<std::string> rows{"plan", "core", "speed"};
  std::map<std::string, uint64_t> numbers{
      {"--synthetic", 0}, {"--seed", 1}, {"--shuffles", 5}, {"--agents", SIZE_MAX}, {"--repeats", 9}};
};

Options parse_options(const std::vector<std::string>& words) {
  Options options;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!word.starts_with('-') && options.folder.empty()) {
      options.folder = word;
    } else if (++i == words.size() || (word != "--rows" && !options.numbers.contains(word))) {
      reject("{}", kUsage);
    } else if (word == "--rows") {
      options.rows = split(words[i], ',');
    } else if (const int64_t number = to_integer(words[i]).value_or(0); number > 0) {
      options.numbers[word] = static_cast<uint64_t>(number);
    } else {
      reject("{} needs a whole number from 1 up, not {}", word, quote(words[i]));
    }
  }
  for (const std::string& row : options.rows) {
    if (!contains(Options().rows, row))
      reject("--rows: unknown {}; {}", quote(row), suggest(row, Options().rows));
  }
  if (options.rows.empty() || options.folder.empty() == (options.numbers["--synthetic"] == 0))
    reject("{}", kUsage);
  return options;
}

// One figure for each shuffle.
using Figures = std::vector<double>;

double mean(const Figures& figures) {
  return std::accumulate(figures.begin(), figures.end(), 0.0) / static_cast<double>(figures.size());
}

double median(Figures figures) {
  std::sort(figures.begin(), figures.end());
  return figures[figures.size() / 2];
}

double least_lead(const Figures& ours, const Figures& theirs) {
  double least = ours[0] - theirs[0];
  for (size_t i = 1; i < ours.size(); ++i) least = std::min(least, ours[i] - theirs[i]);
  return least;
}

Stopwatch stopwatch_on(clockid_t clock) {
  return [clock] {
    timespec now{};
    clock_gettime(clock, &now);
    return int64_t{now.tv_sec} * 1'000'000 + now.tv_nsec / 1000;
  };
}

class Report {
 public:
  Report(const Trace& trace, const Options& options) : options_(options) {
    for (uint64_t i = 0; i < number("--shuffles"); ++i)
      shuffles_.push_back(shuffled(trace, number("--seed") + i, number("--agents")));
  }

  bool print() {
    if (wants("plan") || wants("core")) {
      fmt::print("{} agents, shuffles {} to {}: mean (least-most), and through the core the mean wait\n\n",
                 shuffles_[0].machines.size(), number("--seed"), number("--seed") + shuffles_.size() - 1);
      fmt::print("| Measure | Round-robin | First fit | Best fit | FGD | offergate | Target | Holds |\n");
      fmt::print("|---|---|---|---|---|---|---|---|\n");
    }
    if (wants("plan")) print_plan_rows();
    if (wants("core")) print_core_rows();
    if (wants("speed")) print_speed_rows();
    return all_hold_;
  }

 private:
  using Measure = Outcome (*)(const Trace&, Placer&, uint64_t);

  uint64_t number(const char* option) const { return options_.numbers.at(option); }
  bool wants(const char* rows) const { return contains(options_.rows, rows); }

  // Prints the row up to its target.
  std::map<Rule, Figures> compare(const char* name, Measure measure, bool partial_offers) const {
    std::map<Rule, Figures> results;
    fmt::print("| {} ", name);
    for (Rule rule : {Rule::kRoundRobin, Rule::kFirstFit, Rule::kBestFit, Rule::kFgd, Rule::kOurs}) {
      Figures& figures = results[rule];
      Figures waits;
      for (const Trace& trace : shuffles_) {
        const uint64_t seed = number("--seed") + figures.size();
        Cluster cluster(trace.machines);
        const std::vector<Task>& workload = measure == models ? trace.tasks_naming_models : trace.tasks;
        const auto placer = partial_offers ? on_partial_offers(rule, cluster, workload, seed << 32U)
                                           : on_all_offers(rule, cluster, workload);
        const Outcome outcome = measure(trace, *placer, seed);
        figures.push_back(outcome.figure);
        waits.push_back(outcome.mean_wait);
      }
      const auto [least, most] = std::minmax_element(figures.begin(), figures.end());
      fmt::print("| {:.1f} ({:.{}f}-{:.{}f})", mean(figures), *least, measure == headroom ? 0 : 1, *most,
                 measure == headroom ? 0 : 1);
      fmt::print("{} ", partial_offers ? fmt::format(", {:.2f} s", mean(waits)) : "");
    }
    return results;
  }

  void end_row(const std::string& target, std::optional<bool> holds) {
    fmt::print("| {} | {} |\n", target, !holds ? "-" : *holds ? "yes" : "NO");
    std::fflush(stdout);
    all_hold_ = all_hold_ && holds.value_or(true);
  }

  void need_lead_on_each(std::map<Rule, Figures> results, Rule peer, double lead, const char* target) {
    const double least = least_lead(results[Rule::kOurs], results[peer]);
    end_row(fmt::format("{} (least lead {:+.2f})", target, least), least >= lead);
  }

  void print_plan_rows() {
    need_lead_on_each(compare("Headroom, agents", headroom, false), Rule::kBestFit, 0,
                      "best fit's on each shuffle");
    need_lead_on_each(compare("Models, %", models, false), Rule::kFirstFit, -0.3,
                      "first fit's less 0.3 on each shuffle");
    auto results = compare("Churn, %", churn, false);
    const double ours = mean(results[Rule::kOurs]);
    end_row("mean of 96, and above best fit's", ours >= 96 && ours > mean(results[Rule::kBestFit]));
  }

  void print_core_rows() {
    need_lead_on_each(compare("Headroom through the core, agents", headroom, true), Rule::kBestFit, 0,
                      "best fit's on each shuffle");
    compare("Models through the core, %", models, true);
    end_row("none", std::nullopt);
    auto results = compare("Churn through the core, %", churn, true);
    end_row("best fit's mean", mean(results[Rule::kOurs]) >= mean(results[Rule::kBestFit]));
  }

  void print_speed_rows() {
    std::vector<TimedPlan> plans{
        {shuffles_[0], 1, false}, {shuffles_[0], 1, true}, {shuffles_[0], 10, false}};
    std::vector<Figures> wall(plans.size());
    std::vector<Figures> cpu(plans.size());
    // In turns, so that a busy spell of the machine falls on all three alike.
    for (uint64_t repeat = 0; repeat < number("--repeats"); ++repeat) {
      for (size_t i = 0; i < plans.size(); ++i) {
        wall[i].push_back(plans[i].run(stopwatch_on(CLOCK_MONOTONIC)));
        cpu[i].push_back(plans[i].run(stopwatch_on(CLOCK_THREAD_CPUTIME_ID)));
      }
    }
    fmt::print("\nmatch_ms, median of {}; the wall clock decides\n\n", number("--repeats"));
    fmt::print("| Measure | Wall clock | CPU time | Target | Holds |\n|---|---|---|---|---|\n");
    const auto begin_row = [&](size_t i, const char* note) {
      fmt::print("| {} pools on {} agents{} | {:.1f} ms | {:.1f} ms ", plans[i].pools(), plans[i].agents(),
                 note, median(wall[i]), median(cpu[i]));
    };
    begin_row(0, "");
    end_row("31 ms", median(wall[0]) <= 31);
    begin_row(1, ", every size different");
    end_row("310 ms", median(wall[1]) <= 310);
    begin_row(2, "");
    const double growth = median(wall[2]) / median(wall[0]);
    end_row(fmt::format("15 times the first row (wall {:.1f}, CPU {:.1f})", growth,
                        median(cpu[2]) / median(cpu[0])),
            growth <= 15);
  }

  const Options& options_;
  std::vector<Trace> shuffles_;
  bool all_hold_ = true;
};

}  // namespace
}  // namespace offergate::bench

int main(int argc, char** argv) {
  using namespace offergate::bench;
  try {
    const Options options = parse_options({argv + 1, argv + argc});
    const Trace trace = options.folder.empty() ? synthetic_trace(options.numbers.at("--synthetic"))
                                               : read_trace(options.folder);
    return Report(trace, options).print() ? 0 : 1;
  } catch (const offergate::Refusal& refusal) {
    fmt::print(stderr, "{}\n", refusal.what());
    return 2;
  }
}
