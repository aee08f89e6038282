#pragma once

#include "state.h"

// What the teams' unused guarantees and their large requests take from the allowances.
namespace offergate {

// In guarantees.cc.
Allowances allowances_of(const State& state);

// In next_in_line.cc. True when a team has another than before.
bool choose_next_in_line(State& state);

// True for the firm GPU work of a team that has a guarantee, which bounds how much of it is launched.
bool rests_on_guarantee(const State& state, const Pool& pool);

// Whether the workers and the claim of a preemptible pool may stay where they are once it is firm.
bool guarantees_allow_as_firm(const State& state, const Pool& pool);

}  // namespace offergate
