#include "offergate/codec/object_text.h"

#include <algorithm>

namespace offergate {

void ObjectText::put(std::string_view key, std::string_view text) {
  begin_member(key);
  append_quoted(text);
}

void ObjectText::put_number(std::string_view key, double number) {
  const Json value = json_number(number);
  put_json(key, value.is_number_integer() ? std::to_string(value.get<int64_t>()) : dump_json(value));
}

void ObjectText::put_json(std::string_view key, std::string_view json) {
  begin_member(key);
  text_ += json;
}

void ObjectText::begin_member(std::string_view key) {
  if (text_.size() > 1) text_ += ',';
  append_quoted(key);
  text_ += ':';
}

void ObjectText::append_quoted(std::string_view text) {
  const auto stands_for_itself = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::all_of(text.begin(), text.end(), stands_for_itself)) {
    text_.append(1, '"').append(text).append(1, '"');
  } else {
    text_ += dump_json(text);
  }
}

}  // namespace offergate
