#pragma once

#include <nlohmann/json.hpp>

#include <functional>
#include <string>
#include <string_view>

namespace offergate {

using Json = nlohmann::json;

// Refuses malformed text, and nesting deeper than 32 levels, which could overflow the stack later.
Json parse_json(std::string_view text);
// For {"...": {list: [{...}, ...]}}: hands each object of that list to `take` and leaves it out of the
// result. As a tree, a large cluster's agents would need ten times the memory of their text.
Json parse_json_draining(std::string_view text, std::string_view list,
                         const std::function<void(const Json&)>& take);
// For what people write: also refuses a repeated key, of which a parser would silently keep one.
Json parse_user_json(std::string_view text);
// Never throws: bytes that are not UTF-8 become U+FFFD.
std::string dump_json(const Json& value, int indent = -1);

// Likewise for any bytes.
std::string as_utf8(std::string_view bytes);

// A whole number when it is one, so that 8 CPUs print as 8.
Json json_number(double value);

}  // namespace offergate
