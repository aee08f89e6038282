#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "offergate/spec/pool_spec.h"

// Reads Flink's keys as Flink and its launch scripts do.
namespace offergate {

// Keys that name a file which a TaskManager must be able to read. flink-mesos copied these to its workers.
inline constexpr std::array kKeysOfFiles{
    "security.kerberos.login.keytab", "security.kerberos.krb5-conf.path", "security.ssl.keystore",
    "security.ssl.truststore",        "security.ssl.internal.keystore",   "security.ssl.internal.truststore"};
// The rest of such a key is the name of a variable for the TaskManager.
constexpr std::string_view kVariablePrefix = "containerized.taskmanager.env.";

// Renames the deprecated keys that Flink still honours and that the gateway reads too. As in Flink, a
// current name wins over an old one.
TextMap with_current_names(TextMap conf);
// All that a TaskManager is given: `conf` over `file_conf`, under current names.
TextMap merged_conf(const FlinkSpec& flink);
// "" when the key is absent.
std::string value_of(const TextMap& conf, std::string_view key);

// `conf` has current names.
bool is_highly_available(const TextMap& conf);
bool serves_rest_over_tls(const TextMap& conf);

// The process size that taskmanager.heap.size or .mb stood for under flink-mesos, unless a later key sizes
// the TaskManager.
std::optional<std::string> legacy_total_memory(const TextMap& conf);

// A duration in Flink's notation, in which no unit means milliseconds. Nothing for any other text.
std::optional<Duration> parse_flink_duration(std::string_view text);

// Where a TaskManager looks for its JobManager, in words. It shows no value of `file_conf`.
std::string describe_jobmanager(const FlinkSpec& flink);

}  // namespace offergate
