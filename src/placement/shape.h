#pragma once

#include <functional>
#include <string>

#include "offergate/placement/demand.h"

namespace offergate {

// Demands of one shape pass and fail on the same nodes.
struct Shape {
  const Demand* demand;

  static bool exists_for(const Demand& demand) {
    return demand.rules->counters.empty() && demand.avoided.empty() && !demand.rules->gang;
  }
  bool operator==(const Shape& other) const {
    return *demand->request == *other.demand->request &&
           demand->rank.last_alike() == other.demand->rank.last_alike() &&
           demand->holder == other.demand->holder &&
           demand->rules->filter_key == other.demand->rules->filter_key;
  }
};

struct ShapeHash {
  size_t operator()(const Shape& shape) const {
    const Amounts& scalars = shape.demand->request->scalars;
    size_t hash = std::hash<std::string>()(shape.demand->rules->filter_key);
    const auto mix = [&](int64_t number) { hash = hash * 1'000'003 + static_cast<size_t>(number); };
    for (Milli amount : {scalars.cpus, scalars.mem, scalars.gpus, scalars.disk}) mix(amount);
    for (const auto& [name, amount] : scalars.custom) mix(amount);
    for (int port : shape.demand->request->ports) mix(port);
    return hash;
  }
};

}  // namespace offergate
