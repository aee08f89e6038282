#pragma once

#include <memory>

#include "offergate/placement/demand.h"
#include "offergate/spec/admission.h"
#include "offergate/spec/application_spec.h"
#include "offergate/spec/sizing.h"

namespace offergate {

// A pool's spec with everything that follows from it. Immutable, so any thread may read it.
struct CompiledSpec {
  std::shared_ptr<const PoolSpec> spec;
  Sizing sizing;
  Rules rules;
  std::string fault;         // Why a stored spec cannot be launched any more. Otherwise empty.
  int64_t launch_bytes = 0;  // Of the user's text that every launch repeats.
  int64_t bytes = 0;         // Roughly what it takes to keep.

  Milli gpus() const { return sizing.request.scalars.gpus; }
  Rank rank(uint64_t serial, uint32_t team) const {
    return {spec->priority, serial, spec->preemptible, false, team};
  }
  // What a launch counts for against kLaunchBudget. An ordinary one counts for nothing.
  int64_t launch_weight() const { return std::max<int64_t>(0, launch_bytes - (int64_t{8} << 10)); }
};
using CompiledSpecPtr = std::shared_ptr<const CompiledSpec>;

// The weight of one owner's launches that may be under way at once.
constexpr int64_t kLaunchBudget = 32 * kMiB;

// Refuses sizes and constraints that make no sense, whatever the operator's limits are.
CompiledSpecPtr compile_spec(std::shared_ptr<const PoolSpec> spec, const SizeSteps& steps);

// For a stored spec, which must open even if a later release would refuse it.
CompiledSpecPtr compile_stored_spec(const std::shared_ptr<const PoolSpec>& spec, const SizeSteps& steps);

// For a new spec: fills in the default role, and refuses what the operator forbids or what is too costly.
CompiledSpecPtr admit(PoolSpec spec, const Admission& admission);

// An application's spec with those of its two pools.
struct CompiledApplication {
  std::shared_ptr<const ApplicationSpec> spec;
  CompiledSpecPtr jobmanager;
  CompiledSpecPtr taskmanager;
};

// As for a pool.
CompiledApplication admit(ApplicationSpec spec, const Admission& admission);

int64_t bytes_to_keep(const ApplicationSpec& spec);

// A copy that asks for so many workers.
CompiledSpecPtr at_count(const CompiledSpec& compiled, int count);

}  // namespace offergate
