#pragma once

#include <string>

#include "offergate/model/protocol.h"
#include "offergate/model/records.h"

namespace offergate {

// How a worker ends.
struct Ending {
  WorkerState state;
  EndReason reason;
  std::string message;
  bool may_return = false;  // Its agent did not report it.
  bool may_have_run = true;
};

// What a terminal update means for a worker that nobody asked to stop. `spec` is null once its pool is gone.
Ending ending_of(const event::Update& update, const WorkerRecord& worker, const PoolSpec* spec,
                 const LaunchSettings& settings);

// Mesos's own words, cut to a length that is fit to store.
std::string message_of(const event::Update& update);

}  // namespace offergate
