#include "scenario.h"

namespace offergate {
namespace {

using Reserving = Scenario;

TEST_F(Reserving, EachKindOfStarvingWorkGetsAnAgentAndEqualWorkQueues) {
  attributes_ = {{"t4", "gpu_model:T4"}, {"t4-b", "gpu_model:T4"}, {"a10", "gpu_model:A10"}};
  show_capacity({{"a10", kFourGpus, kOneGpu}, {"t4", kFourGpus, kOneGpu}, {"t4-b", kFourGpus, kSmall}});
  for (const auto& [id, model] : {std::pair("first", "T4"), {"equal", "T4"}, {"other", "A10"}}) {
    PoolSpec big = spec(id, 1, 4);
    big.placement.constraints = {{"gpu_model", "IS", model}};
    create(big);
  }
  pass(settings_.starvation_after + 10s);
  EXPECT_THAT(reserved(Purpose::kStarvation), ElementsAre("first@t4", "other@a10"));
}

TEST_F(Reserving, OneThatBringsNoRoomRunsOutAndTheNextTriesAnotherAgentForLonger) {
  show_capacity({{"a", kFourGpus, kOneGpu}, {"b", kFourGpus, kSmall}});
  create(spec("big", 1, 4));
  const auto is_reserved = [&] { return !reserved(Purpose::kStarvation).empty(); };
  pass_until(is_reserved);
  create(spec("small", 1, 1));
  EXPECT_THAT(launch_on("a", kOneGpu), IsEmpty());
  EXPECT_EQ(why("small").reason, "earmarked");
  EXPECT_EQ(pass_until([&] { return !contains(reserved(Purpose::kStarvation), "big@a"); }), 10min);
  EXPECT_EQ(worker(launch_on("a", kOneGpu).at(0)).pool, "small");

  show_capacity({{"a", kFourGpus, kOneGpu}, {"b", kFourGpus, kSmall}});
  EXPECT_GE(pass_until(is_reserved), 10min);
  EXPECT_THAT(reserved(Purpose::kStarvation), ElementsAre("big@b"));
  EXPECT_EQ(pass_until([&] { return !is_reserved(); }), 20min);
}

TEST_F(Reserving, TheHigherPriorityGetsTheAgentThoughItIsYounger) {
  show_capacity({{"a", kFourGpus, kOneGpu}});
  create(spec("old", 1, 4));
  PoolSpec urgent = spec("urgent", 1, 3);
  urgent.priority = 1;
  create(urgent);
  pass(settings_.starvation_after + 10s);
  EXPECT_THAT(reserved(Purpose::kStarvation), ElementsAre("urgent@a"));
}

TEST_F(Reserving, AStarvingGangGetsAsManyAgentsAsItNeeds) {
  show_capacity({{"a", kFourGpus, kOneGpu}, {"b", kFourGpus, kSmall}, {"c", kFourGpus, kOneGpu}});
  PoolSpec wide = gang("g", 2);
  wide.gpus = 4;
  create(wide);
  pass(settings_.starvation_after + 10s);
  EXPECT_THAT(reserved(Purpose::kStarvation), ElementsAre("g@a", "g@c"));
}

TEST_F(Reserving, AnEarmarkEndsWhenAnAgentOfHiddenSizeProvesTooSmall) {
  feed(event::NoCapacity{.forbidden = true});
  create(spec("old", 1, 2));
  const Ids old = run_on("a", "cpus:4;mem:4096;gpus:2");
  create(spec("big", 1, 4));
  // The worker has ended, and the news is late.
  offer("a", "cpus:4;mem:4096;gpus:2");
  pass(settings_.starvation_after + 10s);
  ASSERT_THAT(reserved(Purpose::kStarvation), ElementsAre("big@a"));
  report(old.at(0), TaskState::kFailed);
  pass(10s);
  EXPECT_THAT(reserved(Purpose::kStarvation), ElementsAre("big@a")) << "the freed room may yet be offered";
  offer("a", "cpus:4;mem:4096;gpus:2");
  pass(10s);
  EXPECT_THAT(reserved(Purpose::kStarvation), IsEmpty());
}

TEST_F(Reserving, APatientPoolKeepsItsAgentFromLowerPriority) {
  show_capacity({{"used", kFourGpus, kOneGpu}, {"whole", kFourGpus}});
  PoolSpec patient = spec("patient", 1, 1);
  patient.priority = 1;
  create(patient);
  create(spec("low", 1, 4));
  EXPECT_THAT(launch_on("whole", kFourGpus), IsEmpty());
  EXPECT_THAT(reserved(Purpose::kPatience), ElementsAre("patient@used", "patient@whole"));
  EXPECT_EQ(why("low").reason, "reserved");
  pass(settings_.patience);
  EXPECT_EQ(worker(take_launched().at(0)).pool, "patient");
}

TEST_F(Reserving, EachPatientWorkerKeepsAPlaceOfItsOwn) {
  constexpr const char* kTwoGpus = "cpus:1;mem:1024;gpus:2";
  show_capacity({{"a", kTwoGpus},
                 {"b", kTwoGpus},
                 {"c", kTwoGpus},
                 {"x", kFourGpus, kOneGpu},
                 {"y", kFourGpus, kOneGpu}});
  PoolSpec patient = spec("patient", 2, 1);
  patient.priority = 1;
  create(patient);
  create(spec("low", 3, 2));
  offer_together({"a", "b", "c"}, kTwoGpus);
  EXPECT_THAT(take_launched(), ElementsAre(testing::StartsWith("low-")));
  pass(settings_.patience);
  EXPECT_THAT(workers("patient", kLaunching), SizeIs(2));
}

TEST_F(Reserving, AReservationBindsOtherRolesToo) {
  settings_.admission.roles = {"*", "batch"};
  restart();
  subscribe();
  show_capacity({{"used", kFourGpus, kOneGpu}, {"whole", kFourGpus}});
  PoolSpec patient = spec("patient", 1, 1);
  patient.priority = 1;
  create(patient);
  offer("whole", kFourGpus);
  PoolSpec low = spec("low", 1, 1);
  low.role = "batch";
  create(low);
  offer("used", kOneGpu, "batch");
  EXPECT_THAT(take_launched(), IsEmpty());
  EXPECT_EQ(worker(launch_on("used", kOneGpu).at(0)).pool, "patient");
}

TEST_F(Reserving, IdleRolesStepAsideWhileAnotherHasWorkAndReturnAfterwards) {
  settings_.admission.roles = {"a", "b", "c"};
  settings_.idle_hold = 1min;
  restart();
  subscribe();
  offer("x", kLarge, "a");
  calls_.clear();
  PoolSpec work = spec("p");
  work.role = "c";
  create(work);
  EXPECT_THAT(take<call::Suppress>().at(0).roles, ElementsAre("a", "b"));
  EXPECT_THAT(take<call::Decline>(), SizeIs(1));
  offer("x", kLarge, "c");
  EXPECT_THAT(take_launched(), SizeIs(1));
  EXPECT_THAT(take<call::Revive>().at(0).roles, ElementsAre("a", "b"));
}

}  // namespace
}  // namespace offergate
