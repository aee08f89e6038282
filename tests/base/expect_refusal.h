#pragma once

#include <gmock/gmock.h>

#include "support/refusal.h"

// The statement, which comes last so that it may hold commas, is refused with a message that holds `words`.
#define EXPECT_REFUSAL(words, ...) \
  EXPECT_THAT(::offergate::refusal_of([&] { __VA_ARGS__; }), ::testing::HasSubstr(words))
