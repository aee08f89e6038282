#pragma once

#include <functional>
#include <vector>

#include "offergate/codec/fields.h"
#include "offergate/scheduler/blueprint.h"
#include "offergate/scheduler/plan.h"

// The JSON of a dry run, which `POST /v1/plan` and `offergate plan` share.
namespace offergate::http {

// One pool, a list of pools, or {"pools": [...]}. A pool without an id is named after its position.
// `prepare` sees each before it is admitted.
std::vector<CompiledSpecPtr> read_pools_to_plan(
    const Json& document, const Admission& admission, size_t most_workers = 200'000,
    const std::function<void(const Field&, PoolSpec&)>& prepare = {});
Json plan_to_json(const Plan& plan);
// The same as text, which takes a tenth of the memory. Each piece also names its role, as an offer's does.
// The members of `rest` come with it.
std::string plan_to_text(const Plan& plan, const Json& rest = Json::object());
Json reasons_to_json(const std::vector<Reason>& reasons);
int64_t steady_microseconds();

}  // namespace offergate::http
