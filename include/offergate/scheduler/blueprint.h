#pragma once

#include <memory>

#include "offergate/placement/rules.h"
#include "offergate/spec/admission.h"
#include "offergate/spec/sizing.h"

namespace offergate {

// A pool's spec with everything that follows from it. Immutable, so any thread may read it.
struct Blueprint {
  std::shared_ptr<const PoolSpec> spec;
  Sizing sizing;
  Rules rules;
};
using BlueprintPtr = std::shared_ptr<const Blueprint>;

// For a spec that was admitted before: the operator's limits may have changed since, and it must still open.
BlueprintPtr make_blueprint(std::shared_ptr<const PoolSpec> spec, const SizeSteps& steps);

// For a new spec: fills in the default role, and refuses what the operator forbids.
BlueprintPtr admit(PoolSpec spec, const Admission& admission);

}  // namespace offergate
