#pragma once

#include <variant>
#include <vector>

#include "application_book.h"
#include "pool.h"
#include "task_end.h"

// What the controllers want done. They only read the state, and the applier carries these out in order.
namespace offergate {
namespace step {

struct AddWorkers {
  const Pool* pool;
  int count;
  std::string id;  // For a single one that a client has named.
};
// For changes that end nothing.
struct SaveWorker {
  const Worker* worker;
  Worker edited;
};
// Does nothing to a worker that is already stopping or has ended.
struct Stop {
  const Worker* worker;
  EndReason reason;
  std::string why;
  bool is_unasked = false;  // Mesos has begun to kill it, so the pool's restart policy has its say now.
};
struct End {
  const Worker* worker;
  Ending ending;
  bool is_unasked = false;  // Then the pool's restart policy has its say.
};
struct SavePool {
  const Pool* pool;
  PoolState state;
};
struct SetSpec {
  const Pool* pool;
  CompiledSpecPtr compiled;
};
// One that has just started gets the worker that waits in its pool as its JobManager.
struct SaveApplication {
  std::shared_ptr<Application> application;
};
struct RemoveApplication {
  const Application* application;
};
struct RemovePool {
  const Pool* pool;
  EndReason reason;
  std::string why;
};
struct FailClaim {
  const Pool* pool;
  std::string why;
};
struct BlameAgent {
  const Worker* worker;
  bool avoid;
};
struct SuspectPorts {
  const Worker* worker;
};
struct Kill {
  TaskRef task;
  const Worker* returned = nullptr;  // Set when that worker has ended.
};
// Asks the master about a task.
struct Ask {
  TaskRef task;
};
struct AddOrphan {
  Orphan orphan;
};
struct Log {
  std::string type;
  std::string pool;
  std::string message;
  std::string worker;
  std::string actor;
};

}  // namespace step

using Step =
    std::variant<step::AddWorkers, step::SaveWorker, step::Stop, step::End, step::SavePool, step::SetSpec,
                 step::SaveApplication, step::RemoveApplication, step::RemovePool, step::FailClaim,
                 step::BlameAgent, step::SuspectPorts, step::Kill, step::Ask, step::AddOrphan, step::Log>;
using Steps = std::vector<Step>;

template <typename Edit>
step::SaveWorker edit(const Worker& worker, const Edit& change) {
  step::SaveWorker save{&worker, worker};
  change(save.edited);
  return save;
}

template <typename Edit>
step::SavePool edit(const Pool& pool, const Edit& change) {
  step::SavePool save{&pool, pool};
  change(save.state);
  return save;
}

inline void stop_all(const WorkerSet& workers, EndReason reason, const std::string& why, Steps& steps) {
  for (const auto& [serial, worker] : workers) steps.emplace_back(step::Stop{worker, reason, why});
}

// A worker that ended, or has begun to, without being asked to.
struct UnaskedEnd {
  const Worker* worker;
  bool was_launching;
  bool may_have_run;
};

}  // namespace offergate
