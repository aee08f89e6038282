#pragma once

#include <optional>
#include <string>

#include "state.h"

// What the cluster's other frameworks mean for the room that our workers free. It goes by the last reading
// of the master's roles.
namespace offergate {

// Set where another framework can take room that the role frees, and says what prevents that. `more` is what
// the role needs on top of what it uses.
std::optional<std::string> rival_warning(const State& state, const std::string& role,
                                         const Amounts& more = {});
// The same with the room that a pool waits for.
std::optional<std::string> rival_warning(const State& state, const Pool& pool);

// The host on which another framework has taken room that is kept for the pool's application, or "".
std::string host_taken_from(const State& state, const Pool& pool);

// Whether Mesos has yet to choose between us and another framework for some of the reservation's room.
bool is_contested(const State& state, const Reservation& reservation);

}  // namespace offergate
