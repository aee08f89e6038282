#pragma once

#include "application_change.h"
#include "offergate/scheduler/preview.h"

// What a user's command makes of an application. The command and its preview both come from here.
namespace offergate {

struct Proposal {
  ApplicationChange change;
  bool changes_nothing = false;
  JobEffect effect;
};

// Refuses what cannot be done at all. What would be lost is in the effect.
Proposal propose(const State& state, const Application& application, const ApplicationCommand& command);
// False when the same one exists already.
bool check_new_application(const State& state, const CompiledApplication& compiled, const std::string& actor,
                           const std::optional<std::string>& owner);

// In core_previews.cc.
Preview preview_of(const State& state, const Application& present, const ApplicationCommand& command,
                   const Proposal& proposal);

}  // namespace offergate
