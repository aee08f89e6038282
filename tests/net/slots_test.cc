#include "offergate/net/slots.h"

#include <gtest/gtest.h>

#include <vector>

namespace offergate::net {
namespace {

TEST(Slots, OnePartyCanTakeAllButNotWhatIsKeptForAnother) {
  Slots slots(5, 2);
  std::vector<std::shared_ptr<void>> held;
  const auto take_all = [&](const char* party, const char* group = "") {
    int count = 0;
    for (; auto slot = slots.take(party, group); ++count) held.push_back(std::move(slot));
    return count;
  };
  EXPECT_EQ(take_all("ads"), 5);
  EXPECT_EQ(take_all("fraud"), 2);
  EXPECT_EQ(take_all("ads", "another agent"), 5);
  held.erase(held.begin(), held.begin() + 2);
  EXPECT_EQ(take_all("ads"), 0);
  held.clear();
  EXPECT_EQ(take_all("fraud"), 5);
}

}  // namespace
}  // namespace offergate::net
