#pragma once

#include "offergate/scheduler/preview.h"
#include "state.h"
#include "steps.h"

// What a command would do, read off the steps that carry it out.
namespace offergate {

std::vector<std::string> ids_of(const WorkerSet& workers);
// All launched workers of both its pools.
WorkerSet workers_of(const State& state, const Application& application);

// Counts what becomes of a pool that is to have `wanted` workers of that spec, once `leaving` have stopped.
void turn_over(const Pool& pool, const CompiledSpec& compiled, int wanted, const WorkerSet& leaving,
               Preview& preview);

// For steps that concern one pool. `rolling` are the workers that its rollout then replaces, in order.
Preview foresee(const State& state, const Pool& pool, const CompiledSpec& compiled, const Steps& steps,
                const std::vector<const Worker*>& rolling = {}, bool is_forced = false);
// Adds what the stop of that worker does to its application, if it has one.
void foresee_for_application(const State& state, const Worker& worker, Preview& preview);
// For a command that stops all of a running job or gang at once, and so cannot wait for room.
void weigh_instant_stop(const State& state, const Relaunch& relaunch, Preview& preview);

// Ends a dry run by returning false. Otherwise it refuses losses that are not forced.
bool goes_ahead(const Intent& intent, Preview preview);
// For a command that stops and starts nothing. `remark` says what it does.
bool goes_ahead(const Intent& intent, bool changes, std::string remark);

}  // namespace offergate
