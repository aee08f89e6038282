#pragma once

#include "state.h"

// Copies of the state for readers on other threads.
namespace offergate {

PoolView view_of(const State& state, const Pool& pool);
WorkerView view_of(const State& state, const Worker& worker);
ClusterView view_cluster(const State& state);
PlanningView view_for_planning(const State& state);
std::optional<Hindrance> hindrance_of(const State& state, const Pool& pool);
Work work_of(const State& state, const Waiter& waiter);

}  // namespace offergate
