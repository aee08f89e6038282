#include "offergate/codec/object_text.h"

#include <gtest/gtest.h>

namespace offergate {
namespace {

TEST(ObjectText, WritesWhatATreeWould) {
  ObjectText object;
  object.put_flag("flag", false);
  object.put_number("fraction", 0.1);
  object.put_json("inner", ObjectText().finish());
  object.put("text", "plain");
  object.put_number("whole", -8);
  EXPECT_EQ(std::move(object).finish(),
            R"({"flag":false,"fraction":0.1,"inner":{},"text":"plain","whole":-8})");
}

TEST(ObjectText, KeepsEveryByteText) {
  for (int byte = 0; byte < 256; ++byte) {
    const std::string text{'a', static_cast<char>(byte), 'z'};
    ObjectText object;
    object.put(text, text);
    EXPECT_EQ(std::move(object).finish(), dump_json(Json{{text, text}})) << byte;
  }
}

}  // namespace
}  // namespace offergate
