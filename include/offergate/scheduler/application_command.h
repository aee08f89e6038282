#pragma once

#include <variant>

#include "offergate/scheduler/compiled_spec.h"

// What a user can ask of an application that exists. A path is "" for empty state.
namespace offergate {
namespace command {

struct Replace {
  CompiledApplication compiled;
};
struct Patch {
  std::optional<int> parallelism;
  std::optional<bool> suspended;
};
struct Restart {
  std::optional<std::string> from;
};
struct RollBack {
  int version = 0;
  CompiledApplication compiled;  // That version's spec, admitted as a new one would be.
  std::optional<std::string> from;
};
struct Delete {};

}  // namespace command

struct ApplicationCommand {
  std::string id;
  std::variant<command::Replace, command::Patch, command::Restart, command::RollBack, command::Delete> what;
  std::string actor;
  bool force = false;  // Goes ahead despite its losses, and without room.
};

// What a command does to the job.
struct JobEffect {
  enum class Stop {
    kNone,         // Whatever runs, runs on.
    kNothingRuns,  // There is no job to stop.
    kWithSavepoint,
    kAtOnce
  };
  enum class Start { kNone, kFromLatest, kFromPath, kEmpty };

  Stop stop = Stop::kNone;
  Start start = Start::kNone;  // Its next start, also if that waits for a resume.
  std::string path;
  bool stays_suspended = false;
  bool deletes = false;
  std::vector<std::string> losses;
};

struct Deletion {
  enum class Progress { kUnderWay, kDone, kCalledOff };

  Progress progress = Progress::kUnderWay;
  std::string savepoint;  // When it is done, and had one.
  std::string error;      // When it was called off.
};

}  // namespace offergate
