#pragma once

#include "offergate/codec/fields.h"
#include "offergate/spec/pool_spec.h"

namespace offergate {

HealthCheck read_health_check(const Field& object);
Json health_check_to_json(const HealthCheck& check);

}  // namespace offergate
