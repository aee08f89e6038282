#pragma once

#include "offergate/scheduler/compiled_spec.h"

// Other names for what compiled_spec.h declares, which programs outside this repository use.
namespace offergate {

using Blueprint = CompiledSpec;
using BlueprintPtr = CompiledSpecPtr;

inline CompiledSpecPtr make_blueprint(std::shared_ptr<const PoolSpec> spec, const SizeSteps& steps) {
  return compile_spec(std::move(spec), steps);
}

}  // namespace offergate
