#pragma once

#include <vector>

#include "offergate/codec/json.h"
#include "offergate/scheduler/blueprint.h"
#include "offergate/scheduler/plan.h"

// The JSON of a dry run, which `POST /v1/plan` and `offergate plan` share.
namespace offergate::http {

// One pool, a list of pools, or {"pools": [...]}. A pool without an id is named after its position.
std::vector<BlueprintPtr> read_pools_to_plan(const Json& document, const Admission& admission);
Json plan_to_json(const Plan& plan);
Json reasons_to_json(const std::vector<Reason>& reasons);
int64_t steady_microseconds();

}  // namespace offergate::http
