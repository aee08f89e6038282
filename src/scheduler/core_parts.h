#pragma once

#include <map>
#include <optional>
#include <string>

#include "dispatcher.h"
#include "keeper.h"
#include "offergate/base/error.h"
#include "offergate/scheduler/core.h"
#include "state.h"
#include "task_tracker.h"
#include "view_refresher.h"

namespace offergate {

struct Core::Parts : State {
  Parts(const SchedulerSettings& given, StoredState stored, uint64_t seed, Time start)
      : State(given, std::move(stored), seed, start), last_sweep(start) {}

  // Refuses an unknown id.
  Pool& pool(const std::string& id) {
    Pool* found = ledger.find_pool(id);
    if (found == nullptr)
      refuse(Refusal::Kind::kNotFound, "there is no pool {}; GET /v1/pools lists them", quote(id));
    return *found;
  }
  Worker& worker(const std::string& id) {
    Worker* found = ledger.find_worker(id);
    if (found == nullptr)
      refuse(Refusal::Kind::kNotFound, "there is no worker {}; GET /v1/workers lists them", quote(id));
    return *found;
  }

  Keeper keeper{*this};
  TaskTracker tracker{*this, keeper};
  Dispatcher dispatcher{*this};
  ViewRefresher refresher{*this};
  Time last_sweep;
  std::optional<std::string> subscribe_as;
};

}  // namespace offergate
