#pragma once

#include "state.h"

// The room that is kept for an application between two runs: what its workers had, where they had it.
namespace offergate {

// For a run that is ending.
void note_room_of_run(const State& state, Application& application);
// What of that its present workers do not hold. Nothing once that is over.
std::optional<Reservation> kept_room_of(const State& state, const Application& application);

}  // namespace offergate
