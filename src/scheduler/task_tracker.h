#pragma once

#include "keeper.h"

namespace offergate {

// Turns what the master says about tasks into the states of workers.
class TaskTracker {
 public:
  // Takes up the KILLs that an earlier run left unfinished.
  TaskTracker(State& state, Keeper& keeper);

  void apply(const event::Update& update);
  void reconcile_all();
  void ask_about_agent(const std::string& agent_id);
  // Asks again about launches that stay silent, and about everything from time to time.
  void sweep();
  // The master has removed the framework, and with it every task.
  void lose_all(const std::string& why);

 private:
  void apply_to_stranger(const event::Update& update);
  void apply_to_ended(Worker& worker, const event::Update& update);
  void apply_to_stopping(Worker& worker, const event::Update& update);
  void apply_to_placed(Worker& worker, const event::Update& update);
  void apply_end(Worker& worker, const event::Update& update);
  void note_health(Worker& worker, const event::Update& update);
  Ending ending_for(const Worker& worker, const event::Update& update) const;
  std::vector<Worker*> launched() const;

  State& state_;
  Keeper& keeper_;
  Time last_silence_check_;
};

}  // namespace offergate
