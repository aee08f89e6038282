#pragma once

#include "offergate/base/text.h"
#include "offergate/codec/json.h"

namespace offergate::app {

// The session cluster with the TaskManagers of an imported pool and the JobManager of its configuration.
Json imported_application(const Json& pool, const TextMap& jobmanager_config);

}  // namespace offergate::app
