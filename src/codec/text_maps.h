#pragma once

#include "field_readers.h"
#include "offergate/spec/pool_spec.h"

// Variables, labels and Flink's keys, of which a reply may hide some values.
namespace offergate {

inline auto into_text_map(TextMap& target) {
  return [&target](const Field& field) {
    field.each_member(kMostEntries, [&](const std::string& key, const Field& value) {
      if (key.find('=') != std::string::npos)
        value.fail("a name cannot hold '='; put the value after the colon");
      target[key] = value.loose_text();
      if (target[key] == kHidden) value.fail("this is the mask that replies show; send the real value");
    });
  };
}

inline Json text_map_to_json(const TextMap& map, bool (*is_hidden)(const TextMap::value_type&)) {
  Json object = Json::object();
  for (const auto& entry : map) object[entry.first] = is_hidden(entry) ? kHidden : entry.second;
  return object;
}

inline bool always(const TextMap::value_type& /*entry*/) { return true; }
inline bool never(const TextMap::value_type& /*entry*/) { return false; }
// JVM options carry keys of their own, such as -Djavax.net.ssl.keyStorePassword.
inline bool if_secret(const TextMap::value_type& entry) {
  return is_secret_key(entry.first) || (entry.first.starts_with("env.java.") && is_secret_key(entry.second));
}

}  // namespace offergate
