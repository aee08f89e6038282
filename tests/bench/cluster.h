#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "offergate/model/protocol.h"
#include "offergate/scheduler/blueprint.h"
#include "trace.h"

namespace offergate::bench {

// The benchmark's own books, which every rule is held to.
class Cluster {
 public:
  explicit Cluster(std::vector<Machine> machines);

  size_t size() const { return machines_.size(); }
  Milli gpus() const { return gpus_; }
  const std::string& model(size_t machine) const { return machines_[machine].model; }
  const Amounts& free(size_t machine) const { return free_[machine]; }
  bool has_room(size_t machine) const { return free_[machine].cpus > 0 && free_[machine].mem > 0; }
  bool fits(const Task& task, size_t machine) const;
  size_t count_fitting(const Task& task) const;

  // Throws std::logic_error when the task does not fit.
  void start(const Task& task, size_t machine);
  void end(const Task& task, size_t machine);

  // The same in Mesos's terms. Ids sort as the machines do, and an offer's id begins with its agent's.
  const AgentCapacity& capacity(size_t machine);
  Offer offer(size_t machine);
  std::vector<Offer> offer_all();
  static size_t machine_of(const std::string& id) { return std::stoul(id); }

 private:
  std::vector<Machine> machines_;
  std::vector<Amounts> free_;
  std::vector<AgentCapacity> capacities_;
  Milli gpus_ = 0;
  uint64_t offers_ = 0;
};

// A pool of one worker, whose id is `number`.
CompiledSpecPtr pool_for(const Task& task, size_t number, bool preemptible = false);

}  // namespace offergate::bench
