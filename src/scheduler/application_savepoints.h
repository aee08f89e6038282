#pragma once

#include "application_change.h"

// What follows from a savepoint that the gateway ordered, and which of them are kept.
namespace offergate {

void follow_savepoint(const State& state, const SavepointOutcome& outcome, ApplicationChange& change);
// The states that this application, or another that was told to, may still start from.
std::vector<std::string> states_in_use(const State& state, const Application& application);

}  // namespace offergate
