#include <gmock/gmock.h>

#include "handshake_queue.h"
#include "lanes.h"

namespace offergate::net {
namespace {

using testing::ElementsAre;

TEST(Handshakes, GoByAddressThenProgressThenNewest) {
  HandshakeQueue queue;
  for (const uint64_t id : {2U, 3U, 4U}) queue.push("crowd", id == 2, id);
  queue.push("probe", false, 1);
  std::vector<uint64_t> order;
  while (!queue.empty()) order.push_back(queue.pop());
  EXPECT_THAT(order, ElementsAre(2, 1, 4, 3));
}

TEST(Lanes, NarrowWhileRepliesAreLarge) {
  const Lane lane{"/", 3};
  Turns turns;
  for (uint64_t id = 1; id <= 7; ++id) EXPECT_EQ(turns.enter(lane, id), id <= 3);
  turns.stop_waiting(lane, 5);
  EXPECT_THAT(turns.leave(lane, true), ElementsAre());
  EXPECT_THAT(turns.leave(lane, true), ElementsAre(4));
  EXPECT_THAT(turns.leave(lane, false), ElementsAre(6, 7));
}

}  // namespace
}  // namespace offergate::net
