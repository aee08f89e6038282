#pragma once

#include <algorithm>

#include "offergate/base/error.h"
#include "offergate/base/text.h"
#include "offergate/codec/mesos_json.h"

// What all decoders of a master's JSON share.
namespace offergate::mesos {

inline std::string id_at(const Json& object, const char* key) {
  return object.at(key).at("value").get<std::string>();
}

// Turns the JSON library's complaints into ours.
template <typename Read>
auto reading(const char* what, const Read& read) {
  try {
    return read();
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    reject("not {}: {}", what, printable(cause.substr(cause.find("] ") + 2, 200)));
  }
}

// Mesos passes on whatever bytes a program, a file's name or an attribute had.
inline Json parse_message(std::string_view bytes, std::string_view list,
                          const std::function<void(const Json&)>& take) {
  const bool is_ascii = std::none_of(bytes.begin(), bytes.end(), [](char c) { return (c & 0x80) != 0; });
  return is_ascii ? parse_json_draining(bytes, list, take) : parse_json_draining(as_utf8(bytes), list, take);
}

// For {list: [{...}, ...]}: hands each item to `take`, and never holds them all as a tree.
inline void each_listed(const char* what, std::string_view reply, const char* list,
                        const std::function<void(const Json&)>& take) {
  // The draining parser looks one level deeper, where the v1 APIs have their lists.
  const Json rest = parse_message(std::string(R"({"reply":)").append(reply).append("}"), list,
                                  [&](const Json& item) { reading(what, [&] { take(item); }); });
  reading(what, [&] {
    if (rest.at("reply").at(list) != Json::array())
      reject("not {}: {} must be a list of objects", what, list);
  });
}

}  // namespace offergate::mesos
