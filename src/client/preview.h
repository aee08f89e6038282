#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "gateway.h"

// The gateway's account of what a change would do. The client adds no consequences of its own to it.
namespace offergate::client {

// Such as "~ count: 1 -> 2".
std::string describe_change(const Json& change);
// The call with --force, if that was given.
Call as_asked(Call call, const Arguments& arguments);
// The gateway's preview of the call. Without --dry-run, it has a plan only where something could wait for
// room.
Reply rehearse(Gateway& gateway, const Call& call, const Arguments& arguments);
// The whole of --dry-run for one call. `outcome` is as in "it would be restarted". Returns the exit status.
int show_dry_run(Gateway& gateway, const Call& call, const Arguments& arguments, const std::string& subject,
                 std::string_view outcome);
// The differences, the effect, what stops, waits or is lost, and the placement, each on an indented line.
void show_preview(const Json& preview);
// The exit status of a dry run. Losses count as a failure unless they are forced.
int status_of_preview(const Json& preview, bool is_forced);
// Says why the change would be refused without --force. False if it loses nothing.
bool note_refusal(const std::string& subject, const Json& preview);
// Tells the effect, the waits and the losses of a change that has been made.
void note_consequences(const std::string& subject, const Json& preview);
// Carries out a call that may stop workers, or with --dry-run only shows it. Its consequences are told on
// standard error. `finish` takes the reply, and returns the exit status.
int change_after_preview(Gateway& gateway, const Call& call, const Arguments& arguments,
                         const std::string& subject, std::string_view outcome,
                         const std::function<int(Reply)>& finish);

}  // namespace offergate::client
