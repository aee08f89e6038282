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
  std::string fault;  // Why a stored spec cannot be launched any more. Otherwise empty.
};
using BlueprintPtr = std::shared_ptr<const Blueprint>;

// Refuses sizes and constraints that make no sense, whatever the operator's limits are.
BlueprintPtr make_blueprint(std::shared_ptr<const PoolSpec> spec, const SizeSteps& steps);

// For a stored spec, which must open even if a later release would refuse it.
BlueprintPtr reopen_blueprint(const std::shared_ptr<const PoolSpec>& spec, const SizeSteps& steps);

// For a new spec: fills in the default role, and refuses what the operator forbids.
BlueprintPtr admit(PoolSpec spec, const Admission& admission);

}  // namespace offergate
