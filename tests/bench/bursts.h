#pragma once

#include <array>
#include <memory>
#include <set>

#include "cluster.h"

// Four teams whose demand comes in bursts, and the books that every way of sharing is held to.
namespace offergate::bench {

constexpr int kTeams = 4;
constexpr Duration kTick = 10s;

struct Job {
  const Task* task = nullptr;
  size_t number = 0;
  int team = 0;
  Duration arrives{};
  Duration since{};  // When it began to wait, or to run.
  std::optional<size_t> machine;
  bool is_evicted = false;  // It has until the next tick to stop.

  Milli gpus() const { return task->size.gpus; }
};

// By their arrival.
std::vector<Job> invent_bursts(std::span<const Task> tasks, Milli guarantee, Duration length, uint64_t seed);

struct SharingFigures {
  double gpu_use = 0;    // Of all GPUs, while the waiting tasks ask for at least the idle ones.
  double mean_wait = 0;  // In seconds, of guaranteed tasks with GPUs. One that gives up counts with its wait.
  double wait_p99 = 0;
  int gave_up = 0;
  int evictions = 0;
  double gpu_hours_lost = 0;
};

class Floor;

// A way of sharing. Once a tick it starts and evicts jobs.
class Referee {
 public:
  virtual ~Referee() = default;
  virtual void arrives(Job& /*job*/) {}
  // It has finished or given up.
  virtual void leaves(Job& /*job*/) {}
  // An evicted job has stopped, and waits again.
  virtual void returns(Job& /*job*/) {}
  virtual void decide(Floor& floor) = 0;
};

class Floor {
 public:
  explicit Floor(std::vector<Machine> machines) : cluster(std::move(machines)) {}

  SharingFigures play(std::vector<Job>& jobs, Referee& referee, Duration length);
  // Both throw std::logic_error for what the rules of the game forbid.
  void start(Job& job, size_t machine);
  void evict(Job& job);
  Milli guarantee() const { return cluster.gpus() / kUnit / kTeams * kUnit; }

  struct ByNumber {
    bool operator()(const Job* a, const Job* b) const { return a->number < b->number; }
  };

  Cluster cluster;
  Duration now{};
  std::set<Job*, ByNumber> waiting;
  std::set<Job*, ByNumber> running;
  std::array<Milli, kTeams> used{};
  std::array<Milli, kTeams> firm{};

 private:
  void stop(Job& job);
  void note_wait(const Job& job);
  void end_jobs(Referee& referee);

  SharingFigures figures_;
  std::vector<double> waits_;
};

// No team ever has more than its guarantee.
std::unique_ptr<Referee> fixed_caps();
// Evicts the newest borrowers whose GPUs add up to the request, wherever they run, and again after `retry`.
std::unique_ptr<Referee> by_quota(Duration retry);
std::unique_ptr<Referee> through_core(Floor& floor);

}  // namespace offergate::bench
