#pragma once

#include "offergate/codec/json.h"

namespace offergate::app {

// With a mask in place of each text that may hold a secret, by its name or by what it looks like.
Json with_secrets_masked(Json document);

}  // namespace offergate::app
