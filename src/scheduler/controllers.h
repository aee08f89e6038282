#pragma once

#include "offergate/scheduler/host_view.h"
#include "state.h"
#include "steps.h"

// What should exist. Each function reads the state and returns steps, and lives in the file that is named.
namespace offergate {

// worker_count.cc
// Makes or stops workers until the pool has as many as it should. In an owner-managed pool the count follows
// the workers instead.
Steps keep_count(const State& state, const Pool& pool);
// Sets the count, and acts on it even in an owner-managed pool.
Steps resize(const State& state, const Pool& pool, int count);
PoolState with_count(const Pool& pool, int count);
Steps stop_on_request(const State& state, const Worker& worker);
Steps restart_on_request(const Pool& pool, const Worker& worker);
void restart_gang(const Pool& pool, EndReason reason, const std::string& why, Steps& steps);

// restart_policy.cc
Steps follow_end(const State& state, const UnaskedEnd& end);
// Stops a rollout from going on, after a failure that `next` has recorded.
void halt_rollout(const Pool& pool, PoolState& next, Steps& steps);
// Ends a back-off and a halt, and lets the workers that timed out wait again.
void forgive(PoolState& pool);
Steps forget_old_failures(const State& state, const Pool& pool);

// rollout.cc: of workers with an earlier spec.
// By the agents' capacity alone, whatever runs on them. True where that is not known.
bool could_ever_fit(const State& state, const CompiledSpecPtr& compiled, int count);
int rollout_batch(const PoolSpec& spec, int count);
// Those that a rollout replaces, in its order.
std::vector<const Worker*> outdated_workers(const Pool& pool);
Steps roll_out(const State& state, const Pool& pool);

// moves.cc: of workers on agents that are drained or about to go down.
// What moves with these workers, by pool or application. A gate without pools needs no room.
std::map<std::string, Gate> moves_of(const State& state, const WorkerSet& leavers);
Departure departure_of(const State& state, const Worker& worker);
Steps begin_moves(const State& state);
Steps call_off_moves(const State& state, const std::string& hostname);
Steps finish_moves(const State& state, const Pool& pool);

// deadlines.cc
// False while the gateway itself makes the pool wait. That time does not count towards its pending timeout.
bool lacks_only_room(const State& state, const Waiter& waiter);
Steps time_out_pending(const State& state);
Steps give_up_unreachable(const State& state);
Steps ask_about_silent_launches(const State& state);
Steps renew_lease_of(const State& state, const Pool& pool);
Steps end_lease(const State& state, const Pool& pool);

// application_steering.cc. The next step towards what the application's user wants.
Steps steer(const State& state, const Application& application);

// application_reports.cc
Steps follow_report(const State& state, const Application& application, const JobReport& report);
JobOrders orders_for(const State& state, const Application& application);

// task_updates.cc
Steps follow_update(const State& state, const event::Update& update);
// The master's answer to an ACCEPT. If that ACCEPT was a repeat, a task with this id runs all the same.
bool refuses_launch(const event::Update& update);

}  // namespace offergate
