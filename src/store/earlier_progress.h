#pragma once

#include "offergate/codec/json.h"
#include "offergate/model/application.h"

namespace offergate {

// Reads an application's progress as formats 3 to 6 stored it. `application` comes with its three specs.
void read_earlier_progress(const Json& progress, ApplicationRecord& application);

}  // namespace offergate
