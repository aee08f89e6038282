#pragma once

#include "state.h"

namespace offergate {

// Refuses a pool that would pass a limit with this spec and count. `pool` is null for a new one. `extra_gpus`
// are those by which an orphan that it adopts is larger than its own workers.
void check_growth(const State& state, const Pool* pool, const CompiledSpec& compiled, int count,
                  const std::string& actor, Milli extra_gpus = 0,
                  const std::optional<std::string>& owner = {});
void check_hand_over(const State& state, Milli gpus, const std::string& owner, const std::string& actor);
// For a pool that turns from firm to preemptible or back, while its workers run.
void check_change_of_kind(const State& state, const Pool& pool);

void check_spec_bytes(const State& state, const std::string& owner, int64_t more);

// How many of `count` further workers the GPU cap of the pool's owner allows.
int workers_within_cap(const State& state, const Pool& pool, const CompiledSpec& compiled, int count);

}  // namespace offergate
