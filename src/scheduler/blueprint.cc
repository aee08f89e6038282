#include "offergate/scheduler/blueprint.h"

#include "offergate/base/error.h"

namespace offergate {

BlueprintPtr make_blueprint(std::shared_ptr<const PoolSpec> spec, const SizeSteps& steps) {
  const PlacementSpec& placement = spec->placement;
  Sizing sizing = size_worker(*spec, steps);
  Rules rules =
      compile_rules(placement.strategy, placement.constraints, placement.constraint_text, placement.gang);
  return std::make_shared<const Blueprint>(Blueprint{std::move(spec), std::move(sizing), std::move(rules)});
}

BlueprintPtr reopen_blueprint(const std::shared_ptr<const PoolSpec>& spec, const SizeSteps& steps) {
  try {
    return make_blueprint(spec, steps);
  } catch (const Refusal& refusal) {
    return std::make_shared<const Blueprint>(Blueprint{.spec = spec, .fault = refusal.what()});
  }
}

BlueprintPtr admit(PoolSpec spec, const Admission& admission) {
  if (spec.role.empty() && !admission.roles.empty()) spec.role = admission.roles.front();
  BlueprintPtr blueprint = make_blueprint(std::make_shared<const PoolSpec>(std::move(spec)), admission.steps);
  admission.check(*blueprint->spec, blueprint->sizing);
  return blueprint;
}

}  // namespace offergate
