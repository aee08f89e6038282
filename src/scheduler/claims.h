#pragma once

#include "decide.h"
#include "state.h"
#include "steps.h"

// The controller of claims: it makes the ones that decide() has chosen, and follows each to its end.
namespace offergate {

Steps make_claim(const State& state, const Snapshot& snapshot, const Decision::Claiming& claiming);
// For workers of the pool that have just been launched.
step::SavePool redeem_claim(const State& state, const Pool& pool, std::span<const Worker* const> launched);
// Shrinks or ends a claim that is no longer needed, and gives up one whose room has not come.
Steps follow_claim(const State& state, const Pool& pool);
// For a new subscription: the time without a master does not use up a claim.
Steps renew_claim(const State& state, const Pool& pool);

// A pool whose workers fail on the room of its victims stops no others before this.
Time wasted_evictions_until(const State& state, const Pool& pool);
bool may_claim(const State& state, const Pool& pool);
// When a worker that is stopping should have ended.
Time due_to_end(const State& state, const Worker& worker);
// Whether a launched worker's room is on its way, so that a claim may count on it.
bool is_leaving(const State& state, const Worker& worker);
// A pre-empted worker is not replaced while it may still be saving its work.
Time victims_given_up_at(const State& state, const Pool& pool);
// How many of the workers that the claim waits for have yet to end.
int count_awaited(const State& state, const Claim& claim);

}  // namespace offergate
