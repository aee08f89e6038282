#pragma once

#include "offergate/scheduler/preview.h"
#include "state.h"

// Healthy work is stopped only where it can start again. These say what has to start, and whether it could.
namespace offergate {

// Adds the pool as it would be with `wanted` workers of that spec, once `leaving` have stopped.
void add_to(Relaunch& relaunch, const Pool& pool, const CompiledSpec& compiled, int wanted,
            const WorkerSet& leaving);
// One successor for each of `leaving`.
Relaunch successors_of(const Pool& pool, const CompiledSpec& compiled, const WorkerSet& leaving);
// The next run of its wanted version.
Relaunch next_run_of(const State& state, const Application& application);
// Of the applications that have been let go, and do not run again yet.
std::vector<Relaunch> relaunches_under_way(const State& state);

// Whether the machine is about to stop the worker anyway.
bool is_out_of_time(const State& state, const Worker& worker);
bool is_out_of_time(const State& state, const WorkerSet& workers);
// Whether its running job is stopped for that cause only if it has room.
bool needs_room_for(const State& state, const Application& application, SavepointCause cause);
// The same, and it has none yet. For its controller, which asks until the answer is no.
bool waits_for_room(const State& state, const Application& application, SavepointCause cause);

// By what is known now. "" when there is room.
std::string lack_of_room(const State& state, const Relaunch& relaunch);
// For a controller, which asks in each sweep until the answer is yes.
bool has_room(const State& state, const std::string& holder, const std::string& owner,
              const std::function<Relaunch()>& relaunch, Duration delay = {});

}  // namespace offergate
