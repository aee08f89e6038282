#pragma once

#include "state.h"

namespace offergate {

// Refuses a pool that would pass a limit with this spec and count. `pool` is null for a new one.
void check_growth(const State& state, const Pool* pool, const CompiledSpec& compiled, int count,
                  const std::string& actor, const std::optional<std::string>& owner = {});
// For a change that gives the owner more GPUs. A cap would mean nothing if its token could use another's
// name.
void check_gpus_for(const State& state, const std::string& owner, const std::string& actor);
// For a pool that turns from firm to preemptible or back, while its workers run.
void check_change_of_kind(const State& state, const Pool& pool);

void check_spec_bytes(const State& state, const std::string& owner, int64_t more);

}  // namespace offergate
