#pragma once

#include "state.h"

// What follows from an application's records, for its controller and for readers.
namespace offergate {

// So many failures end a trial, and make an application degraded.
constexpr int kMostSetbacks = 3;

const Pool& jobmanagers_of(const State& state, const Application& application);
const Pool& taskmanagers_of(const State& state, const Application& application);
// The specs of its JobManagers and of its TaskManagers under the wanted version.
std::pair<CompiledSpecPtr, CompiledSpecPtr> compile_pools(const State& state, const Application& application);
// HOST:PORT of the named port, or "" while that application has no launched JobManager.
std::string address_of_jobmanager(const State& state, const std::string& application, std::string_view port);
// As many as the parallelism takes, if that is the job's own.
int taskmanagers_needed(const ApplicationSpec& spec, const CompiledSpec& taskmanager);
// How many the wanted version gets, if the last run had `before`.
int taskmanagers_after_change(const State& state, const Application& application,
                              const CompiledSpec& taskmanager, int before);

// The GPUs that it needs on top of what it has, as far as is known.
Milli gpus_lacking(const State& state, const Application& application);

// A JobManager reports every second or two.
constexpr Duration kLongestSilence = 10s;
// False when the JobManager has been silent for too long to go by what it said.
bool is_heard(const State& state, const Application& application);
bool is_running(const State& state, const Application& application);
// Whether a worker of an earlier run has yet to end.
bool has_predecessors(const State& state, const Application& application);
// Why the present JobManager must go, if it must.
std::optional<SavepointCause> pending_change(const Application& application);
// Whether the job, if it runs, is stopped with a savepoint for that cause.
bool needs_savepoint(const Application& application, SavepointCause cause);
// Whether the wanted version is a new one that leaves the state behind.
bool is_fresh_start(const Application& application);
// Whether its suspension leaves nothing to go on from.
bool suspends_without_state(const Application& application);
// Whether a plain restart passes over a path that was named, as there is a line of state to return to.
bool may_drop_request(const Application& application);

// When the grace of one that is being pre-empted ends.
Time leaves_by(const State& state, const Application& application);

inline std::string name_of_state(const std::string& path) { return path.empty() ? "empty" : path; }
inline bool same_version(const ApplicationVersion& a, const ApplicationVersion& b) { return a == b; }

}  // namespace offergate
