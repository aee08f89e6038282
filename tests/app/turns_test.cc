#include "offergate/http/turns.h"

#include <gtest/gtest.h>

#include <future>

#include "offergate/http/core_access.h"

namespace offergate::http {
namespace {

TEST(Turns, ATeamGetsHalfAndTheOperatorAllThatIsFree) {
  Turns turns(4, "plans");
  std::vector<Turns::Turn> held;
  const auto take_all = [&](const char* party) {
    int count = 0;
    for (; Turns::Turn turn = turns.take_if_free(party); ++count) held.push_back(std::move(turn));
    return count;
  };
  EXPECT_EQ(take_all("ads"), 2);
  EXPECT_EQ(take_all("fraud"), 2);
  EXPECT_EQ(take_all(kOperatorParty), 0);
  held.clear();
  EXPECT_EQ(take_all(kOperatorParty), 4);
}

TEST(Turns, ATeamThatAsksAgainAtOnceDoesNotKeepTheOnlyTurn) {
  Turns turns(1, "plans");
  Turns::Turn turn = turns.take("ads");
  std::future<Turns::Turn> other = std::async(std::launch::async, [&] { return turns.take("fraud"); });
  while (turn) {
    turn.reset();
    turn = turns.take_if_free("ads");
  }
  EXPECT_NE(other.get(), nullptr);
}

}  // namespace
}  // namespace offergate::http
