#include "trace.h"

#include <algorithm>

#include "offergate/base/error.h"
#include "offergate/base/text.h"

namespace offergate::bench {
namespace {

// Some tasks of the trace end at once, and some last for months.
constexpr Duration kShortestRun = 1min;
constexpr Duration kLongestRun = 1h;

// Calls `take(size, cell)` for each row, where `cell(name)` is its text in the column of that name.
template <typename Take>
void read_rows(const std::filesystem::path& path, const char* gpu_column, const Take& take) {
  const std::vector<std::string> lines = split(trim(read_text_file(path)), '\n');
  if (lines.size() < 2) reject("{} has no rows; give the folder of the openb trace", path.string());
  const std::vector<std::string> header = split(lines[0], ',');
  for (size_t line = 1; line < lines.size(); ++line) {
    const std::vector<std::string> cells = split(lines[line], ',');
    const auto cell = [&](const char* name) -> const std::string& {
      const auto column = static_cast<size_t>(std::find(header.begin(), header.end(), name) - header.begin());
      if (column >= std::min(header.size(), cells.size()))
        reject("{}, line {}: the column {} is missing", path.string(), line + 1, name);
      return cells[column];
    };
    const auto number = [&](const char* name) {
      const int64_t value = to_integer(cell(name)).value_or(-1);
      if (value < 0 || value > 1'000'000'000)
        reject("{}, line {}: {} is {}, not a count", path.string(), line + 1, name, quote(cell(name)));
      return value;
    };
    // No worker runs on nothing.
    take(Amounts{.cpus = std::max<Milli>(1, number("cpu_milli")),
                 .mem = std::max<Milli>(1, number("memory_mib")) * kUnit,
                 .gpus = number(gpu_column) * kUnit},
         cell);
  }
}

std::vector<Task> read_tasks(const std::filesystem::path& path) {
  std::vector<Task> tasks;
  read_rows(path, "num_gpu", [&](const Amounts& size, const auto& cell) {
    const auto time_in = [&](const char* name) { return to_integer(cell(name)).value_or(0) * 1s; };
    const Duration ran =
        time_in("deletion_time") - std::max(time_in("creation_time"), time_in("scheduled_time"));
    tasks.push_back({size, split(cell("gpu_spec"), '|'), cell("qos") == "BE",
                     std::clamp(ran, kShortestRun, kLongestRun)});
  });
  return tasks;
}

Amounts size_of(int cpus, int gib, int gpus) {
  return {.cpus = cpus * kUnit, .mem = gib * kUnit * 1024, .gpus = gpus * kUnit};
}

}  // namespace

Trace read_trace(const std::filesystem::path& folder) {
  Trace trace{.tasks = read_tasks(folder / "openb_pod_list_default.csv"),
              .tasks_naming_models = read_tasks(folder / "openb_pod_list_gpuspec33.csv")};
  read_rows(folder / "openb_node_list_all_node.csv", "gpu", [&](const Amounts& size, const auto& cell) {
    trace.machines.push_back({size, cell("model")});
  });
  return trace;
}

Trace synthetic_trace(uint64_t seed) {
  Random random(seed);
  const auto one_of = [&](std::initializer_list<int> choices) {
    return choices.begin()[random() % choices.size()];
  };
  Trace trace;
  const auto add_machines = [&](int count, const Machine& machine) {
    trace.machines.insert(trace.machines.end(), static_cast<size_t>(count), machine);
  };
  add_machines(one_of({30, 60, 90}), {size_of(64, 256, 0), ""});
  add_machines(one_of({120, 180}), {size_of(one_of({96, 128}), one_of({512, 1024}), 8), "m0"});
  const int models = one_of({3, 4, 6});
  for (int model = 1; model < models; ++model) {
    const int gpus = one_of({1, 2, 4, 4, 8});
    add_machines(one_of({15, 40, 90}),
                 {size_of(gpus * one_of({8, 12, 16, 24}), gpus * one_of({32, 64, 96}), gpus),
                  fmt::format("m{}", model)});
  }

  std::vector<Task> kinds;
  for (int kind = 0; kind < 60; ++kind) {
    const int gpus = kind < 6 ? 4 << (kind % 2) : one_of({0, 1, 1, 1, 1, 1, 1, 2});
    const int units = gpus == 0 ? 2 : gpus;
    const int most = gpus >= 4 ? 12 : 16;
    const Task task{size_of(units * one_of({2, 4, 6, 8, 12, most}), units * one_of({8, 16, 32, 48}), gpus)};
    kinds.insert(kinds.end(), static_cast<size_t>(gpus >= 4 ? 1 : one_of({1, 3, 10})), task);
  }
  // Popularity has nothing to do with supply, so some models are scarce.
  std::vector<std::vector<std::string>> wishes(6);
  for (std::vector<std::string>& wish : wishes) {
    for (int i = one_of({1, 1, 2}); i > 0; --i)
      wish.push_back(fmt::format("m{}", random() % static_cast<uint64_t>(models)));
  }
  for (int i = 0; i < 5000; ++i) {
    Task task = trace.tasks.emplace_back(kinds[random() % kinds.size()]);
    if (task.size.gpus > 0 && random() % 3 == 0) task.models = wishes[random() % wishes.size()];
    trace.tasks_naming_models.push_back(std::move(task));
  }
  return trace;
}

Trace shuffled(Trace trace, uint64_t seed, size_t most_machines) {
  Random random(seed);
  std::shuffle(trace.machines.begin(), trace.machines.end(), random);
  std::shuffle(trace.tasks.begin(), trace.tasks.end(), random);
  std::shuffle(trace.tasks_naming_models.begin(), trace.tasks_naming_models.end(), random);
  trace.machines.resize(std::min(trace.machines.size(), most_machines));
  return trace;
}

}  // namespace offergate::bench
