#pragma once

#include <string>
#include <string_view>

#include "offergate/spec/pool_spec.h"

namespace offergate {

// Whether flink-mesos 1.13 used `key` to describe a TaskManager.
bool is_legacy_task_key(std::string_view key);

// Carries one such key into `spec`, whose `flink` must be set, and returns the field that now holds it.
// Refuses a malformed value, a clash with a field that is already set, and a key that has no
// counterpart, with what to do instead. `all` is the configuration that the key came from.
std::string apply_legacy_key(const std::string& key, const std::string& value, const TextMap& all,
                             WorkerSpec& spec);

// Moves every such key out of `flink.conf` into its field.
void fold_legacy_keys(WorkerSpec& spec);

// Reads "[host:]container[:RO|RW]".
Volume parse_volume(std::string_view text);

}  // namespace offergate
