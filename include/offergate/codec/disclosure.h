#pragma once

#include <string>

#include "offergate/codec/json.h"

// What of a spec may be shown to whom. A `path` is that of the value within a pool or an application, like
// "taskmanager.env.TOKEN". A list has the path of its items.
namespace offergate {

enum class Audience {
  // The owner and the operator, in output that tends to end up in a pipeline's log. They can read the rest
  // with a GET, so this hides only what is likely to be a credential.
  kOwnersLog,
  // Everybody else. No list of suspect words is complete, so they see only the fields that are known to be
  // harmless.
  kOthers
};

// Puts kHidden in place of each text that the audience may not see.
Json disclosed(Json value, Audience audience, const std::string& path = "");

}  // namespace offergate
