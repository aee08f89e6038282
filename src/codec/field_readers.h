#pragma once

#include "offergate/codec/fields.h"

namespace offergate {

constexpr size_t kMostEntries = 1000;
constexpr size_t kMostShortList = 100;
constexpr size_t kLongestPath = 4096;

// Readers for Fields::on that store into `target`.
template <typename Target>
auto into_name(Target& target, size_t longest = 256) {
  return [&target, longest](const Field& field) { target = field.name(longest); };
}
template <typename Target>
auto into_int(Target& target, int least, int most) {
  return
      [&target, least, most](const Field& field) { target = static_cast<int>(field.integer(least, most)); };
}
template <typename Target>
auto into_size(Target& target) {
  return [&target](const Field& field) { target = field.size(); };
}
template <typename Target>
auto into_duration(Target& target, Duration least = 0s) {
  return [&target, least](const Field& field) {
    if (field.duration() < least) field.fail("is too short; use at least " + format_duration(least));
    target = field.duration();
  };
}
inline auto into_bool(bool& target) {
  return [&target](const Field& field) { target = field.boolean(); };
}
inline auto into_argv(std::vector<std::string>& target) {
  return [&target](const Field& field) {
    field.each_item(kMostEntries, [&](const Field& item) { target.push_back(item.text()); });
    if (target.empty() || target[0].empty()) field.fail(R"(must begin with a program, like ["sleep", "60"])");
  };
}

}  // namespace offergate
