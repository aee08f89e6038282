#include "offergate/codec/json.h"

#include <cmath>
#include <set>
#include <vector>

#include "offergate/base/error.h"
#include "offergate/base/text.h"

namespace offergate {
namespace {

constexpr int kDeepestNesting = 32;

// Calls `visit` with each string literal, quotes included, and each other character.
template <typename Visit>
void scan(std::string_view text, const Visit& visit) {
  for (size_t at = 0; at < text.size();) {
    size_t end = at + 1;
    if (text[at] == '"') {
      while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
      ++end;
    }
    visit(text.substr(at, end - at));
    at = end;
  }
}

Json parse_checked(std::string_view text, const Json::parser_callback_t& callback) {
  if (text.find('\0') != std::string_view::npos)
    reject("not JSON: the text holds a NUL byte; save it as UTF-8, not UTF-16");
  int depth = 0;
  scan(text, [&](std::string_view token) {
    if (token[0] == ']' || token[0] == '}') --depth;
    if ((token[0] == '[' || token[0] == '{') && ++depth > kDeepestNesting)
      reject("the JSON is nested more than {} levels deep; flatten it", kDeepestNesting);
  });
  try {
    return Json::parse(text, callback);
  } catch (const Json::exception& error) {
    // The parser also quotes what it last read, which may be a secret.
    std::string_view cause = error.what();
    cause = cause.substr(cause.find("] ") + 2);
    reject("not valid JSON: {}; check the quotes, commas and brackets",
           printable(cause.substr(0, std::min<size_t>(cause.find("; last read"), 200))));
  }
}

}  // namespace

Json parse_json(std::string_view text) { return parse_checked(text, nullptr); }

Json parse_json_draining(std::string_view text, std::string_view list,
                         const std::function<void(const Json&)>& take) {
  bool in_list = false;
  return parse_checked(text, [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth <= 2 && event == Json::parse_event_t::key)
      in_list = depth == 2 && parsed.get_ref<const std::string&>() == list;
    if (!in_list || depth != 3 || event != Json::parse_event_t::object_end) return true;
    take(parsed);
    return false;
  });
}

Json parse_user_json(std::string_view text) {
  Json value = parse_json(text);
  std::vector<std::set<std::string>> keys;
  std::string_view last_string;
  scan(text, [&](std::string_view token) {
    if (token[0] == '"') last_string = token;
    if (token[0] == '{') keys.emplace_back();
    if (token[0] == '}') keys.pop_back();
    if (token[0] != ':') return;
    // With escapes, one key has many spellings.
    const auto [key, is_new] =
        keys.back().insert(last_string.find('\\') == std::string_view::npos
                               ? std::string(last_string.substr(1, last_string.size() - 2))
                               : Json::parse(last_string).get<std::string>());
    if (!is_new) reject("{}: the field appears twice; keep one", printable(key->substr(0, 80)));
  });
  return value;
}

std::string dump_json(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string as_utf8(std::string_view bytes) { return Json::parse(dump_json(bytes)).get<std::string>(); }

Json json_number(double value) {
  return std::abs(value) < 1e15 && value == std::floor(value) ? Json(static_cast<int64_t>(value))
                                                              : Json(value);
}

}  // namespace offergate
