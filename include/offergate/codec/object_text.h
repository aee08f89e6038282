#pragma once

#include <string>
#include <string_view>

#include "offergate/codec/json.h"

namespace offergate {

// Writes a JSON object straight to text, for the replies that are polled so often that a tree costs too much.
class ObjectText {
 public:
  void put(std::string_view key, std::string_view text);
  void put_flag(std::string_view key, bool flag) { put_json(key, flag ? "true" : "false"); }
  void put_number(std::string_view key, double number);
  // `json` is the text of any JSON value.
  void put_json(std::string_view key, std::string_view json);

  std::string finish() && { return std::move(text_ += '}'); }

 private:
  void begin_member(std::string_view key);
  void append_quoted(std::string_view text);

  std::string text_ = "{";
};

}  // namespace offergate
