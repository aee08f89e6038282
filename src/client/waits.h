#pragma once

#include <functional>
#include <string>
#include <vector>

#include "target.h"

namespace offergate::client {

// How something that is awaited stands.
struct Progress {
  enum class State { kUnderWay, kDone, kStuck, kFailed };
  using enum State;

  State state;
  std::string text;
  std::vector<std::string> details;  // Shown if the wait ends badly.
  Duration hold = 0s;                // The state counts once it has lasted this long with one `mark`.
  std::string mark;
};

struct Watch {
  std::string name;
  std::function<Progress()> look;
};

// Reads --timeout, so call it before any change.
Duration timeout_of(const Arguments& arguments);
Clock::time_point deadline_after(Duration timeout);
// For a command that may wait. A bad --timeout is refused before anything changes.
Gateway connect(const Arguments& arguments);

// Shows progress until all are done, one cannot be, or the time is up. Returns the exit status.
int await(Gateway& gateway, const std::vector<Watch>& watches, Clock::time_point deadline);
int await_if_asked(Gateway& gateway, const Arguments& arguments, const Watch& watch);

// Done when the pool or application is ready with the spec that `target` shows. `is_changed` says that this
// is the reply to a change.
Watch watch_readiness(Gateway& gateway, const Target& target, bool is_changed);
// Done when the application runs under another JobManager than it had `before`.
Watch watch_restart(Gateway& gateway, const Target& before);
// Done when the application, whose deletion has begun, is gone.
Watch watch_deletion(Gateway& gateway, const Target& application);
// Done when these workers have ended and the pool, as it was `before` their restart, has made up for them.
Watch watch_replacement(Gateway& gateway, const Target& before, const std::vector<Json>& workers);

}  // namespace offergate::client
