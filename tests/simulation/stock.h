#pragma once

#include <bit>
#include <memory>
#include <string>

#include "offergate/resources/aggregate.h"
#include "offergate/spec/pool_spec.h"
#include "world.h"

namespace offergate::simulation {

// Only the first has reservations.
inline const std::array<std::string, 2> kRoles{"flink", "batch"};

// The owner whose pools have a GPU cap.
constexpr const char* kCappedOwner = "team";
// Listed in half of the seeds.
inline const std::array<std::string, 3> kTeams{"red", "green", "blue"};

inline bool is_spacer(const std::string& task_id) { return task_id.starts_with("offergate-spacer~"); }

// The model's own arithmetic, so that a fault in Aggregate cannot hide itself.
struct Stock {
  static constexpr int kFirstPort = 31000;

  Milli cpus = 0;
  Milli reserved_cpus = 0;
  Milli mem = 0;
  Milli gpus = 0;
  uint32_t ports = 0;  // One bit each.

  bool contains(const Stock& other) const {
    return cpus >= other.cpus && reserved_cpus >= other.reserved_cpus && mem >= other.mem &&
           gpus >= other.gpus && (other.ports & ~ports) == 0;
  }
  void add(const Stock& other) {
    add_scalars(other, 1);
    ports |= other.ports;
  }
  void remove(const Stock& other) {
    add_scalars(other, -1);
    ports &= ~other.ports;
  }
  Stock open_to(const std::string& role) const {
    return {cpus, role == kRoles[0] ? reserved_cpus : 0, mem, gpus, ports};
  }
  // How many workers with this request it could hold.
  int64_t places_for(const Request& request) const {
    int64_t places = std::min((cpus + reserved_cpus) / request.scalars.cpus, mem / request.scalars.mem);
    if (request.scalars.gpus > 0) places = std::min(places, gpus / request.scalars.gpus);
    if (!request.ports.empty()) places = std::min(places, std::popcount(ports) / std::ssize(request.ports));
    return places;
  }

  int64_t places_for(const PoolSpec& spec) const {
    return places_for(
        Request{{to_milli(*spec.cpus), *spec.memory / kMiB * kUnit, 0, spec.gpus.value_or(0) * kUnit},
                std::vector(spec.flink ? 3 + spec.flink->is_jobmanager : spec.ports.size(), 0)});
  }

  static Stock of(const Resources& pieces);
  std::shared_ptr<const Aggregate> as_aggregate() const;

 private:
  void add_scalars(const Stock& other, int sign) {
    cpus += sign * other.cpus;
    reserved_cpus += sign * other.reserved_cpus;
    mem += sign * other.mem;
    gpus += sign * other.gpus;
  }
};

inline Stock Stock::of(const Resources& pieces) {
  Stock stock;
  for (const Resource& piece : pieces) {
    if (piece.name == "cpus")
      (piece.origin->reserved_for.empty() ? stock.cpus : stock.reserved_cpus) += piece.value.scalar;
    if (piece.name == "mem") stock.mem += piece.value.scalar;
    if (piece.name == "gpus") stock.gpus += piece.value.scalar;
    for (const Range& range : piece.value.ranges.list()) {
      for (int64_t port = range.begin; port <= range.end; ++port) stock.ports |= 1U << (port - kFirstPort);
    }
  }
  return stock;
}

inline std::shared_ptr<const Aggregate> Stock::as_aggregate() const {
  static const auto reserved = std::make_shared<const Origin>(Origin{.reserved_for = kRoles[0]});
  Resources entries;
  entries.reserve(5);
  if (cpus > 0) entries.push_back({"cpus", Value::of_scalar(cpus)});
  if (reserved_cpus > 0) entries.push_back({"cpus", Value::of_scalar(reserved_cpus), reserved});
  if (mem > 0) entries.push_back({"mem", Value::of_scalar(mem)});
  if (gpus > 0) entries.push_back({"gpus", Value::of_scalar(gpus)});
  Ranges ranges;
  for (int bit = 0; (ports >> bit) != 0;) {
    bit += std::countr_zero(ports >> bit);
    const int run = std::countr_one(ports >> bit);
    ranges.add({kFirstPort + bit, kFirstPort + bit + run - 1});
    bit += run;
  }
  if (!ranges.empty()) entries.push_back({"ports", Value::of_ranges(std::move(ranges))});
  return std::make_shared<const Aggregate>(std::move(entries));
}

}  // namespace offergate::simulation
