#pragma once

#include "offergate/scheduler/preview.h"

namespace offergate {

// How a worker leaves an agent that is drained or about to go down.
enum class Departure {
  kStopping,
  kByReplacement,  // It runs until another is ready in its place.
  kWithGang,
  kWithApplication,  // Which stops with a savepoint, and starts again.
  kByFlink,          // The driver gives it up, and Flink asks for another.
  kAfterLaunch,
  kAfterReturn,  // Its agent is unreachable.
  // These stay.
  kRunsOnce,
  kCalledOff,
  kByOwner,
  kWithoutState  // A JobManager whose jobs would be lost, or the TaskManager of a job that keeps no state.
};

constexpr bool stays(Departure departure) { return departure >= Departure::kRunsOnce; }
// With the cure, for one that stays.
const char* why_it_stays(Departure departure);

// One machine, under all the agent ids that it has had.
struct HostView {
  struct Resident {
    WorkerView worker;
    Departure departure;
    bool must_leave = false;
    std::string holder;  // Its application, or else its pool.
  };

  std::string hostname;
  bool is_cordoned = false;  // Apart from a drain.
  std::optional<Time> drained_since;
  bool is_avoided = false;
  std::vector<Resident> workers;
  std::vector<std::string> orphans;
  Preview drain;  // What a drain does from here on. Its gates have the lacks that the core has found.
  std::map<std::string, PoolView> pools;  // Those of the workers.
  std::map<std::string, ApplicationView> applications;
};

[[noreturn]] void refuse_unknown_agent(const std::string& name);

}  // namespace offergate
