#include "offergate/spec/sizing.h"

#include "base/expect_refusal.h"
#include "offergate/codec/json.h"

namespace offergate {
namespace {

using testing::ElementsAre;

// By way of the pool that asks for what the vector asked of Flink.
ProcessSpec derive(const Json& input) {
  WorkerSpec spec{.flink = FlinkSpec{.conf = input.at("config").get<TextMap>()}};
  if (input.contains("worker")) {
    const Json& worker = input.at("worker");
    spec.cpus = worker.at("cpu").get<double>();
    spec.flink->slots = worker.at("slots").get<int>();
    if (worker.at("extended").contains("gpu")) spec.gpus = worker.at("extended").at("gpu").get<int>();
    spec.flink->worker = WorkerSizes{worker.at("task_heap"), worker.at("task_off_heap"), worker.at("network"),
                                     worker.at("managed")};
  }
  return size_worker(spec, {}).process.value();
}

Json as_in_vectors(const ProcessSpec& spec) {
  return {{"cpu", spec.cpu},
          {"slots", spec.slots},
          {"extended", spec.extended},
          {"jvm_args", join(spec.jvm_args(), " ")},
          {"dynamic_configs", spec.dynamic_configs()},
          {"bytes",
           {{"framework_heap", spec.framework_heap},
            {"framework_off_heap", spec.framework_off_heap},
            {"task_heap", spec.task_heap},
            {"task_off_heap", spec.task_off_heap},
            {"network", spec.network},
            {"managed", spec.managed},
            {"metaspace", spec.metaspace},
            {"overhead", spec.overhead},
            {"total_flink", spec.total_flink()},
            {"total_process", spec.total_process()}}}};
}

TEST(FlinkMemory, AgreesWithFlinkOnEveryVector) {
  const TextMap words_for{{"size_syntax", "cannot read the size"},
                          {"size_overflow", "too large"},
                          {"flink_too_small", "too little memory"},
                          {"process_too_small", "too little memory"},
                          {"overhead_out_of_range", "for jvm-overhead"},
                          {"network_out_of_range", "for network"},
                          {"fraction_range", "not a fraction"},
                          {"fraction_syntax", "not a fraction"},
                          {"min_above_max", "is above"},
                          {"underspecified", "needs a size"},
                          {"cpu_not_positive", "not a CPU count"}};
  const std::vector<std::string> lines =
      split(trim(read_text_file(OFFERGATE_TEST_DATA "/memory-vectors.jsonl")), '\n');
  ASSERT_EQ(lines.size(), 211U);
  for (const std::string& line : lines) {
    Json vector = parse_json(line);
    const Json input = vector.at("input");
    SCOPED_TRACE(vector.at("id").dump() + input.dump());
    if (vector.at("error")) {
      EXPECT_REFUSAL(words_for.at(vector.at("kind")), derive(input));
      continue;
    }
    for (const char* key : {"id", "group", "input", "error"}) vector.erase(key);
    EXPECT_EQ(Json::diff(vector, as_in_vectors(derive(input))).dump(), "[]");
  }
}

WorkerSpec taskmanager(const TextMap& conf = {}, std::optional<int64_t> memory = 2048 * kMiB) {
  return {.memory = memory, .flink = FlinkSpec{.conf = conf}};
}

TEST(FlinkMemory, TheSmallestSizeIsTheOneThatTheRefusalNames) {
  EXPECT_EQ(size_worker(taskmanager({}, 982 * kMiB), {}).container.memory_mib, 982);
  for (const int64_t mib : {981, 1})
    EXPECT_THAT(refusal_of([&] { size_worker(taskmanager({}, mib * kMiB), {}); }),
                testing::MatchesRegex("memory: too little.*at least 982m.*"));
}

std::pair<int64_t, double> rounded(const SizeSteps& steps, int64_t mib, double cpus) {
  const ContainerSize size = steps.round_up(mib * kMiB, cpus);
  return {size.memory_mib, from_milli(size.cpus)};
}

TEST(ContainerSizes, RoundAsFlinksYarnAdapterDoes) {
  const SizeSteps minimum{{100}, {10 * kUnit}};
  EXPECT_THAT(rounded(minimum, 40, 1), testing::Pair(100, 10));
  EXPECT_THAT(rounded(minimum, 100, 10), testing::Pair(100, 10));
  EXPECT_THAT(rounded(minimum, 120, 5), testing::Pair(200, 10));
  EXPECT_THAT(rounded(minimum, 40, 15), testing::Pair(100, 20));
  const SizeSteps stepped{{100, 50}, {10 * kUnit, 5 * kUnit}};
  EXPECT_THAT(rounded(stepped, 80, 8), testing::Pair(100, 10));
  EXPECT_THAT(rounded(stepped, 120, 8), testing::Pair(150, 10));
  EXPECT_THAT(rounded(stepped, 80, 12), testing::Pair(100, 15));
}

TEST(ContainerSizes, AboveTheMaximumAreRefused) {
  const SizeSteps steps{{.min = 100, .max = 1000}, {.min = kUnit, .max = 10 * kUnit}};
  EXPECT_REFUSAL("memory: the container would need 1200m, above the maximum of 1000m",
                 steps.check(steps.round_up(1200 * kMiB, 5)));
  EXPECT_REFUSAL("cpus: the container would need 15, above the maximum of 10",
                 steps.check(steps.round_up(40 * kMiB, 15)));
  EXPECT_NO_THROW(steps.check(steps.round_up(1000 * kMiB, 10)));
}

TEST(ContainerSizes, RoundFractionsUpAndNeverDown) {
  EXPECT_THAT(rounded({}, 1, 1.1), testing::Pair(1, 1.1));
  EXPECT_THAT(rounded({}, 1, 0.0001), testing::Pair(1, 0.001));
  EXPECT_THAT(rounded({}, 1, 1.0 / 3), testing::Pair(1, 0.334));
  EXPECT_THAT(rounded({{}, {kUnit}}, 1, 1.01), testing::Pair(1, 2));
  EXPECT_EQ(SizeSteps{}.round_up(kMiB + 1, 1).memory_mib, 2);
}

TEST(Sizing, RoundsTheReservationAndNotTheTaskManager) {
  WorkerSpec spec = taskmanager({}, 1728 * kMiB);
  spec.cpus = 1.5;
  const Sizing sizing = size_worker(spec, {{1024}, {kUnit}});
  EXPECT_EQ(sizing.request.scalars, (Amounts{.cpus = 2000, .mem = 2048 * kUnit}));
  EXPECT_EQ(sizing.process->total_process(), 1728 * kMiB);
  EXPECT_EQ(sizing.process->cpu, 1.5);
}

TEST(Sizing, TakesCpusFromCoresElseSlotsElseOne) {
  EXPECT_EQ(size_worker(taskmanager({{"taskmanager.numberOfTaskSlots", "4"}}), {}).cpus, 4);
  EXPECT_EQ(
      size_worker(taskmanager({{"taskmanager.numberOfTaskSlots", "4"}, {"taskmanager.cpu.cores", "0.5"}}), {})
          .cpus,
      0.5);
  const WorkerSpec command{
      .gpus = 2, .memory = kMiB, .disk = 1, .resources = {{"network", 0.0001}}, .argv = {"true"}};
  EXPECT_EQ(size_worker(command, {}).request, (Request{{1000, 1000, 1000, 2000, {{"network", 1}}}}));
  EXPECT_REFUSAL("memory: a command needs a size", size_worker({.argv = {"true"}}, {}));
}

TEST(Sizing, LetsAFieldAndItsFlinkKeyAgreeButNotDiffer) {
  EXPECT_NO_THROW(size_worker(taskmanager({{"taskmanager.memory.process.size", "2048 MB"}}), {}));
  EXPECT_REFUSAL("memory: 2g disagrees with taskmanager.memory.process.size = '3g'",
                 size_worker(taskmanager({{"taskmanager.memory.process.size", "3g"}}), {}));
  EXPECT_REFUSAL("flink.conf: taskmanager.memory.managed.size: Flink cannot read",
                 size_worker(taskmanager({{"taskmanager.memory.managed.size", "0.5g"}}), {}));
}

TEST(Sizing, ReservesTheGpusThatFlinkIsToldOf) {
  const auto gpus_of = [](const WorkerSpec& spec) { return size_worker(spec, {}).request.scalars.gpus; };
  for (const char* listed : {"gpu", "fpga;gpu", "[fpga, 'gpu']"})
    EXPECT_EQ(gpus_of(taskmanager({{"external-resources", listed}, {"external-resource.gpu.amount", "2"}})),
              2000);
  WorkerSpec unlisted = taskmanager({{"external-resource.gpu.amount", "2"}});
  EXPECT_REFUSAL("set the field gpus", gpus_of(unlisted));
  unlisted.gpus = 2;
  EXPECT_EQ(gpus_of(unlisted), 2000);
  unlisted.gpus = 1;
  EXPECT_REFUSAL("gpus: 1 disagrees", gpus_of(unlisted));
}

TEST(Sizing, AddsFlinksThreePortsAfterThePoolsOwn) {
  WorkerSpec spec = taskmanager();
  spec.ports = {{"debug"}, {"taskmanager.data.port", 31005}};
  const Sizing sizing = size_worker(spec, {});
  EXPECT_THAT(sizing.port_names, ElementsAre("debug", "taskmanager.data.port", "taskmanager.rpc.port",
                                             "metrics.internal.query-service.port"));
  EXPECT_THAT(sizing.request.ports, ElementsAre(0, 31005, 0, 0));
}

}  // namespace
}  // namespace offergate
