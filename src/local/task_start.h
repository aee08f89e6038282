#pragma once

#include "job.h"

namespace offergate::local {

// Turns the calling process into the task: enters the sandbox, becomes the user, fetches and runs the
// command. It comes back only by throwing the reason why it could not.
[[noreturn]] void become_task(const Job& job);
// Likewise for the command of its health check, whose output goes to the sandbox's stderr.
[[noreturn]] void become_check(const Job& job);

}  // namespace offergate::local
