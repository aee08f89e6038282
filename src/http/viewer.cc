#include "viewer.h"

#include "offergate/codec/disclosure.h"

namespace offergate::http {

Json Viewer::spec(Json spec) const {
  return sees_all_ ? spec : disclosed(std::move(spec), Audience::kOthers);
}

Json Viewer::changes(Json changes) const {
  if (sees_all_) return changes;
  for (Json& change : changes) {
    for (const char* side : {"from", "to"}) {
      if (change.contains(side)) change[side] = disclosed(change[side], Audience::kOthers, change.at("path"));
    }
  }
  return changes;
}

// The others speak of agents, amounts and constraints. These two quote a failure or the spec.
std::vector<Reason> Viewer::reasons(std::vector<Reason> reasons) const {
  for (Reason& reason : reasons) {
    if (reason.reason == "backoff" || reason.reason == "invalid") reason.message = text(reason.message);
  }
  return reasons;
}

}  // namespace offergate::http
