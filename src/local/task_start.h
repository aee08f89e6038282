#pragma once

#include "job.h"

namespace offergate::local {

// Turns the calling process into the task: enters the sandbox, becomes the user, fetches and runs the
// command. It comes back only by throwing the reason why it could not.
[[noreturn]] void become_task(const Job& job);

}  // namespace offergate::local
