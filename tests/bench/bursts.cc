#include "bursts.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace offergate::bench {
namespace {

constexpr Duration kWarmUp = 1h;
constexpr Duration kPatience = 30min;
// The teams take turns, so that one or two are in a burst at any time.
constexpr Duration kBurst = 1h;
constexpr Duration kCycle = 160min;
// What a team's guaranteed and best-effort tasks would hold if none waited, as shares of its guarantee.
constexpr std::array kQuietLoads{0.2, 0.1};
constexpr std::array kBurstLoads{0.9, 1.7};

struct Stream {
  std::vector<const Task*> tasks;
  double mean_gpu_seconds = 0;
};

Stream stream_of(std::span<const Task> tasks, bool best_effort) {
  Stream stream;
  for (const Task& task : tasks) {
    if (task.is_best_effort != best_effort) continue;
    stream.tasks.push_back(&task);
    stream.mean_gpu_seconds += from_milli(task.size.gpus) * to_seconds(task.runs_for);
  }
  stream.mean_gpu_seconds /= static_cast<double>(stream.tasks.size());
  return stream;
}

}  // namespace

std::vector<Job> invent_bursts(std::span<const Task> tasks, Milli guarantee, Duration length, uint64_t seed) {
  Random random(seed);
  const std::array streams{stream_of(tasks, false), stream_of(tasks, true)};
  std::array<std::array<double, 2>, kTeams> due{};
  std::vector<Job> jobs;
  for (Duration now{}; now < length; now += kTick) {
    for (size_t team = 0; team < kTeams; ++team) {
      const std::array loads = (now + kCycle * team / kTeams) % kCycle < kBurst ? kBurstLoads : kQuietLoads;
      for (size_t kind = 0; kind < streams.size(); ++kind) {
        const Stream& stream = streams[kind];
        double& owed = due[team][kind] +=
            loads[kind] * from_milli(guarantee) * to_seconds(kTick) / stream.mean_gpu_seconds;
        for (; owed >= 1; --owed)
          jobs.push_back(
              {stream.tasks[random() % stream.tasks.size()], jobs.size(), static_cast<int>(team), now, now});
      }
    }
  }
  return jobs;
}

void Floor::note_wait(const Job& job) {
  if (now >= kWarmUp && !job.task->is_best_effort && job.gpus() > 0)
    waits_.push_back(to_seconds(now - job.since));
}

void Floor::start(Job& job, size_t machine) {
  const auto team = static_cast<size_t>(job.team);
  if (waiting.erase(&job) == 0) throw std::logic_error("a task was started that does not wait");
  cluster.start(*job.task, machine);
  used[team] += job.gpus();
  firm[team] += job.task->is_best_effort ? 0 : job.gpus();
  if (firm[team] > guarantee()) throw std::logic_error("a team has passed its guarantee");
  note_wait(job);
  std::tie(job.machine, job.since) = std::tie(machine, now);
  running.insert(&job);
}

void Floor::evict(Job& job) {
  if (!job.machine || !job.task->is_best_effort)
    throw std::logic_error("a task was evicted that does not borrow");
  if (std::exchange(job.is_evicted, true) || now < kWarmUp) return;
  ++figures_.evictions;
  figures_.gpu_hours_lost += from_milli(job.gpus()) * to_seconds(now + kTick - job.since) / 3600;
}

void Floor::stop(Job& job) {
  cluster.end(*job.task, std::exchange(job.machine, std::nullopt).value());
  used[static_cast<size_t>(job.team)] -= job.gpus();
  firm[static_cast<size_t>(job.team)] -= job.task->is_best_effort ? 0 : job.gpus();
  running.erase(&job);
}

void Floor::end_jobs(Referee& referee) {
  for (Job* job : std::vector(running.begin(), running.end())) {
    if (!job->is_evicted && now - job->since < job->task->runs_for) continue;
    stop(*job);
    if (std::exchange(job->is_evicted, false)) {
      job->since = now;
      waiting.insert(job);
      referee.returns(*job);
    } else {
      referee.leaves(*job);
    }
  }
  std::erase_if(waiting, [&](Job* job) {
    if (now - job->since < kPatience) return false;
    note_wait(*job);
    figures_.gave_up += now >= kWarmUp && !job->task->is_best_effort && job->gpus() > 0 ? 1 : 0;
    referee.leaves(*job);
    return true;
  });
}

SharingFigures Floor::play(std::vector<Job>& jobs, Referee& referee, Duration length) {
  int busy_ticks = 0;
  for (auto next = jobs.begin(); now < length; now += kTick) {
    end_jobs(referee);
    for (; next != jobs.end() && next->arrives <= now; ++next) {
      waiting.insert(&*next);
      referee.arrives(*next);
    }
    referee.decide(*this);
    Milli wanted = 0;
    for (const Job* job : waiting) wanted += job->gpus();
    const Milli held = std::accumulate(used.begin(), used.end(), Milli{0});
    if (now < kWarmUp || wanted < cluster.gpus() - held) continue;
    figures_.gpu_use += static_cast<double>(held) / static_cast<double>(cluster.gpus());
    ++busy_ticks;
  }
  if (busy_ticks == 0 || waits_.empty()) throw std::logic_error("the load never filled the cluster");
  figures_.gpu_use /= busy_ticks;
  std::sort(waits_.begin(), waits_.end());
  figures_.mean_wait =
      std::accumulate(waits_.begin(), waits_.end(), 0.0) / static_cast<double>(waits_.size());
  figures_.wait_p99 = waits_[waits_.size() * 99 / 100];
  return figures_;
}

}  // namespace offergate::bench
