#include "cluster.h"

#include <fmt/core.h>

#include <stdexcept>

namespace offergate::bench {
namespace {

std::shared_ptr<const Aggregate> aggregate_of(const Amounts& amounts) {
  Resources entries;
  for (const auto& [name, amount] : amounts.list()) entries.push_back({name, Value::of_scalar(amount)});
  return std::make_shared<const Aggregate>(std::move(entries));
}

}  // namespace

Cluster::Cluster(std::vector<Machine> machines) : machines_(std::move(machines)) {
  for (const Machine& machine : machines_) {
    AgentInfo agent{.id = fmt::format("{:06}", free_.size()), .hostname = fmt::format("n{}", free_.size())};
    if (!machine.model.empty()) agent.attributes["gpu_model"] = Value::of_text(machine.model);
    capacities_.push_back({std::make_shared<const AgentInfo>(std::move(agent)), aggregate_of(machine.size)});
    free_.push_back(machine.size);
    gpus_ += machine.size.gpus;
  }
}

bool Cluster::fits(const Task& task, size_t machine) const {
  return free_[machine].covers(task.size) &&
         (task.models.empty() || contains(task.models, machines_[machine].model));
}

size_t Cluster::count_fitting(const Task& task) const {
  size_t count = 0;
  for (size_t machine = 0; machine < size(); ++machine) count += fits(task, machine) ? 1 : 0;
  return count;
}

void Cluster::start(const Task& task, size_t machine) {
  if (!fits(task, machine)) throw std::logic_error("a task was placed where it does not fit");
  free_[machine] -= task.size;
  capacities_[machine].free.reset();
}

void Cluster::end(const Task& task, size_t machine) {
  free_[machine] += task.size;
  capacities_[machine].free.reset();
}

const AgentCapacity& Cluster::capacity(size_t machine) {
  AgentCapacity& known = capacities_[machine];
  if (!known.free) known.free = aggregate_of(free_[machine]);
  return known;
}

Offer Cluster::offer(size_t machine) {
  const AgentCapacity& now = capacity(machine);
  return {now.agent->id + "-" + std::to_string(++offers_), "*", now.agent, now.free};
}

std::vector<Offer> Cluster::offer_all() {
  std::vector<Offer> offers;
  for (size_t machine = 0; machine < size(); ++machine) {
    if (has_room(machine)) offers.push_back(offer(machine));
  }
  return offers;
}

CompiledSpecPtr pool_for(const Task& task, size_t number, bool preemptible) {
  PoolSpec spec{.preemptible = preemptible};
  spec.id = std::to_string(number);
  spec.role = "*";
  spec.argv = {"true"};
  spec.cpus = from_milli(task.size.cpus);
  spec.memory = task.size.mem / kUnit * kMiB;
  spec.gpus = static_cast<int>(task.size.gpus / kUnit);
  if (!task.models.empty()) spec.placement.constraints = {{"gpu_model", "LIKE", join(task.models, "|")}};
  return compile_spec(std::make_shared<const PoolSpec>(std::move(spec)), {});
}

}  // namespace offergate::bench
