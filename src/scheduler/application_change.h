#pragma once

#include "state.h"
#include "steps.h"

namespace offergate {

// How a run went wrong.
enum class Setback {
  kPortTaken,       // Which is not the version's fault.
  kLostJobManager,  // Which may be nobody's fault.
  kLaunchFailed,
  kJobFailed,
  kCannotStart,
  kStateLost,
  kAborted
};

// One change to an application, as it is being worked out: its next record, and the steps that go with it.
// These are the transitions that the controller, the reports and the commands share.
class ApplicationChange {
 public:
  ApplicationChange(const State& state, const Application& application) : next(application), state_(state) {}

  // In application_change.cc: runs, as they are planned.
  // Gives its pools the wanted version.
  void set_pool_specs();
  // Deploys the wanted version, and asks for a JobManager.
  void start_run();
  // Stops all its workers, and goes on to `stage`. If that is kDue, their room is kept.
  void end_run(Stage stage, const std::string& why);
  // Ends the run for the pending change, whose savepoint, if it needs one, has been taken.
  void end_run_as_planned();
  void suspend();
  // Lets one that is at rest start again.
  void revive();
  // Gives it a time in which to take a savepoint. Then the run ends, and the next waits for room.
  void preempt(const std::string& why);

  // In application_setbacks.cc: what follows when a run goes wrong.
  // Ends the run, and then rolls back, fails, or tries again after a back-off.
  void suffer(Setback setback, const std::string& cause);
  // Counts failures that Flink has recovered from. Too many of them end a trial, or use up the retries.
  void count_restarts(int restarts, const std::string& cause);
  void roll_back(const std::string& cause);
  // Puts an earlier spec back in place of the user's.
  void take_back(const NumberedSpec& earlier, const std::string& cause);

  void ask_for(std::optional<std::string> path);
  void order_savepoint(SavepointCause cause);
  void log(std::string_view type, std::string message, const std::string& worker = "",
           const std::string& actor = "");

  Steps finish() &&;

  Application next;
  Steps steps;

 private:
  void deploy();
  void count_failures(int count, const std::string& cause);
  void fail(const std::string& cause);

  const State& state_;
};

}  // namespace offergate
