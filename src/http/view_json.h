#pragma once

#include "offergate/codec/json.h"
#include "offergate/scheduler/views.h"

// Parts of replies that several routes share.
namespace offergate::http {

// cpus, mem, disk and gpus always, and every other scalar that is not zero.
Json amounts_to_json(const Amounts& amounts);
Json container_size_to_json(const ContainerSize& size);
Json state_counts_to_json(const StateCounts& counts);
Json window_to_json(const Window& window);
// Leaves out a time that was never set.
void put_time(Json& object, const char* key, Time time);

}  // namespace offergate::http
