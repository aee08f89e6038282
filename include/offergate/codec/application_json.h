#pragma once

#include "offergate/codec/pool_json.h"
#include "offergate/spec/application_spec.h"

namespace offergate {

// Refuses with every faulty field. A missing id stays empty, and `status` is ignored.
ApplicationSpec read_application(const Field& application);

// With Secrets::kStored, read_application gives back an equal spec.
Json application_to_json(const ApplicationSpec& spec, Secrets secrets);

}  // namespace offergate
