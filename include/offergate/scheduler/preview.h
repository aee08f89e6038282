#pragma once

#include "offergate/scheduler/application_command.h"
#include "offergate/scheduler/views.h"

namespace offergate {

// What creating or replacing a pool or an application would do.
struct Preview {
  enum class Action { kCreate, kUpdate, kNone, kRestart, kRollback, kDelete };

  Action action = Action::kCreate;
  int restarts = 0;  // Launched workers that are replaced.
  int starts = 0;
  int stops = 0;
  int batch = 0;       // How many are replaced at a time. 0 for all at once.
  bool halts = false;  // A gang would fit nowhere, so its old workers run on.
  std::string owner;
  // For `dry_run`, which then says where the new workers would go.
  std::vector<CompiledSpecPtr> pools;
  Turnover turnover;
  // For a command to an application.
  JobEffect job;
  std::shared_ptr<const ApplicationSpec> application;  // Its spec afterwards.
};

}  // namespace offergate
