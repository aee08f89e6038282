#pragma once

#include "field_readers.h"
#include "offergate/spec/pool_spec.h"

// Reads variables, labels and Flink's keys.
namespace offergate {

inline void add_text(TextMap& target, const std::string& key, const Field& field, std::string text) {
  if (key.find('=') != std::string::npos) field.fail("a name cannot hold '='; put the value after the colon");
  if (!target.emplace(key, std::move(text)).second)
    field.fail("is given twice, nested and with dots; keep one");
}

inline auto into_text_map(TextMap& target) {
  return [&target](const Field& field) {
    field.each_member(kMostEntries, [&](const std::string& key, const Field& value) {
      add_text(target, key, value, value.loose_text());
    });
  };
}

// As in Flink's config.yaml, a nested object stands for keys with dots, and a list for values between ';'.
inline void read_flink_conf(const Field& field, const std::string& prefix, TextMap& target) {
  field.each_member(kMostEntries, [&](const std::string& key, const Field& value) {
    if (prefix.size() + key.size() > kLongestKey)
      value.fail(fmt::format("a key has at most {} bytes", kLongestKey));
    if (value.json().is_object()) return read_flink_conf(value, prefix + key + ".", target);
    if (target.size() == kMostEntries)
      field.fail(fmt::format("has too many keys; use at most {}", kMostEntries));
    if (!value.json().is_array()) return add_text(target, prefix + key, value, value.loose_text());
    std::vector<std::string> items;
    value.each_item(kMostEntries, [&](const Field& item) {
      if (items.emplace_back(item.loose_text()).find(';') != std::string::npos)
        item.fail(
            "Flink splits a list at ';'; write the whole list as one text, with this item in single quotes");
    });
    const Json joined = join(items, ";");
    add_text(target, prefix + key, value, Field(joined, value.path()).text());
  });
}

inline auto into_flink_conf(TextMap& target) {
  return [&target](const Field& field) { read_flink_conf(field, "", target); };
}

}  // namespace offergate
