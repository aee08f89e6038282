#pragma once

#include "state.h"

// An application's phase and health, and the words for them.
namespace offergate {

Phase phase_of(const State& state, const Application& application);
Trouble trouble_of(const State& state, const Application& application);
std::string describe_trouble(const Application& application, Trouble trouble);
ApplicationView view_of(const State& state, const Application& application);

}  // namespace offergate
