#pragma once

#include <string>

#include "gateway.h"

// The gateway's account of what a change would do. The client adds no consequences of its own to it.
namespace offergate::client {

// Such as "~ count: 1 -> 2".
std::string describe_change(const Json& change);
// For a dry run: the differences, the effect, the losses and the placement, each on an indented line.
void show_preview(const Json& preview);
// The exit status of a dry run. Losses count as a failure unless they are forced.
int status_of_preview(const Json& preview, bool is_forced);
// Says why the change would be refused without --force. False if it loses nothing.
bool note_refusal(const std::string& subject, const Json& preview);
// Tells the effect and the losses of a change that has been made.
void note_consequences(const std::string& subject, const Json& preview);

}  // namespace offergate::client
