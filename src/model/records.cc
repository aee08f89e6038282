#include "offergate/model/records.h"

#include <algorithm>

#include "offergate/base/error.h"

namespace offergate {

WorkerState parse_worker_state(std::string_view name) {
  const auto* found = std::find(kWorkerStateNames.begin(), kWorkerStateNames.end(), name);
  if (found == kWorkerStateNames.end()) {
    reject("unknown state {}; {}", quote(name),
           suggest(name, {kWorkerStateNames.begin(), kWorkerStateNames.end()}));
  }
  return static_cast<WorkerState>(found - kWorkerStateNames.begin());
}

}  // namespace offergate
