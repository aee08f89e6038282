#pragma once

#include "state.h"

// What follows from an application's records, for its controller and for readers.
namespace offergate {

const Pool& jobmanagers_of(const State& state, const Application& application);
const Pool& taskmanagers_of(const State& state, const Application& application);
// HOST:PORT of the named port, or "" while that application has no launched JobManager.
std::string address_of_jobmanager(const State& state, const std::string& application, std::string_view port);
// As many as the parallelism takes, if that is the job's own.
int taskmanagers_needed(const ApplicationSpec& spec, const CompiledSpec& taskmanager);

// The GPUs that it needs on top of what it has, as far as is known.
Milli gpus_lacking(const State& state, const Application& application);

// False when the JobManager has been silent for too long to go by what it said.
bool is_heard(const State& state, const Application& application);
bool is_running(const State& state, const Application& application);
// Whether a worker of an earlier run has yet to end.
bool has_predecessors(const State& state, const Application& application);
// Why the present JobManager must go, if it must.
std::optional<SavepointCause> pending_change(const Application& application);

inline std::string name_of_state(const std::string& path) { return path.empty() ? "empty" : path; }

Phase phase_of(const State& state, const Application& application);
ApplicationView view_of(const State& state, const Application& application);

inline bool same_version(const ApplicationVersion& a, const ApplicationVersion& b) { return a == b; }
// Whether a finished job would run with this spec. With state, it would have to be told what to start from.
inline bool runs_again(const Application& finished, const ApplicationSpec& spec) {
  return !same_version(spec, *finished.wanted.spec) && spec.upgrade == Upgrade::kStateless;
}

}  // namespace offergate
