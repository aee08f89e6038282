#pragma once

#include "offergate/scheduler/application_command.h"
#include "offergate/scheduler/views.h"

namespace offergate {

// Workers that are stopped only once their successors have room.
struct Gate {
  std::string holder;  // Their pool or application.
  Relaunch relaunch;   // What needs the room.
  std::vector<std::string> stopping;
  bool is_one_by_one = false;  // Each goes once it has a successor, so a lack holds back only some.
  std::string lack;            // Why they run on for now, once weigh_room() has found that out.
};

// What a command would do.
struct Preview {
  enum class Action { kCreate, kUpdate, kNone, kRestart, kRollback, kDelete };

  Action action = Action::kCreate;
  int restarts = 0;  // Launched workers that are replaced.
  int starts = 0;
  int stops = 0;
  int batch = 0;                           // How many are replaced at a time. 0 for all at once.
  bool halts = false;                      // A gang would fit nowhere, so its old workers run on.
  Relaunch relaunch;                       // For `dry_run`, which then says where the new workers would go.
  std::vector<std::string> certain_stops;  // The launched workers that it stops, room or not.
  std::vector<Gate> gates;
  std::vector<std::string> staying;  // What a drain cannot move, whatever the room, in words.
  std::vector<std::string> remarks;  // What else follows, in words.
  std::string rival_warning;         // Where another framework can take the room that it frees.
  std::vector<std::string> losses;   // A command that has any goes ahead only by force.
  // For a command to an application.
  JobEffect job;
  std::shared_ptr<const ApplicationSpec> application;  // Its spec afterwards.

  // The launched workers that it stops as the cluster is now, sorted. Rollouts and moves take their time.
  std::vector<std::string> stopping() const;
};

// Who gives a command, and how.
struct Intent {
  Intent(std::string name) : actor(std::move(name)) {}
  Intent(const char* name) : actor(name) {}
  Intent(std::string name, bool is_forced, Preview* dry_run = nullptr)
      : actor(std::move(name)), force(is_forced), preview(dry_run) {}

  std::string actor;
  bool force = false;          // It goes ahead despite its losses, and without room.
  Preview* preview = nullptr;  // For a dry run, which fills this in and changes nothing.
};

// Finds the lack of each gate, as the core will. Those that pass take their room from the later ones.
void weigh_room(std::span<Gate> gates, PlanningView view, const PlacementPolicy& policy);

}  // namespace offergate
