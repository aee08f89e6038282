#include "offergate/codec/pool_json.h"

#include "base/expect_refusal.h"

namespace offergate {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

PoolSpec read(const std::string& text) { return read_pool(Field(parse_user_json(text), "")); }
std::string sample(const std::string& name) {
  return read_text_file(OFFERGATE_TEST_DATA "/pools/" + name + ".json");
}
std::string written(const PoolSpec& spec, Secrets secrets = Secrets::kStored) {
  return dump_json(pool_to_json(spec, secrets));
}

TEST(PoolJson, EveryFieldIsReadAndWrittenBackAsGiven) {
  const PoolSpec spec = read(sample("taskmanager"));
  EXPECT_EQ(written(spec), dump_json(parse_json(sample("taskmanager"))));
  EXPECT_EQ(spec.memory, 2048 * kMiB);
  EXPECT_EQ(spec.flink->worker, (WorkerSizes{512 * kMiB, kMiB, 128 * kMiB, 256 * kMiB}));
  EXPECT_EQ(spec.restart, Restart::kOnFailure);
  EXPECT_TRUE(spec.owner_managed && spec.container->volumes.at(0).read_only && !spec.container->docker);
}

TEST(PoolJson, ShortFormsMeanTheirLongOnes) {
  const PoolSpec spec = read(sample("command"));
  EXPECT_THAT(spec.argv, ElementsAre("echo", "a b; $HOME", ""));
  EXPECT_THAT(spec.uris, ElementsAre(Uri{"https://files.example/tools.tgz"}));
  EXPECT_EQ(
      spec.container,
      (Container{true, "debian:12", false, {{"/data", "/data"}, {"", "scratch"}}, {{"shm-size", "1g"}}}));
  EXPECT_EQ(spec.placement.constraint_text, "rack");
}

TEST(PoolJson, AStoredPoolReadsBackEqual) {
  for (
      const std::string& text : std::vector<std::string>{
          sample("command"), sample("legacy"), R"({"flink": {}, "container": {}, "env": {"A": ""}})",
          R"({"flink": {"conf": {"mesos.constraints.hard.hostattribute": "a:b"}}, "placement": {"constraints": "rack"}})"}) {
    const PoolSpec spec = read(text);
    EXPECT_TRUE(read(written(spec)) == spec) << text;
  }
}

TEST(PoolJson, LegacyKeysLandInTheirFields) {
  EXPECT_EQ(written(read(sample("legacy"))), written(read(R"({
    "id": "legacy", "cpus": 2.5, "gpus": 2, "disk": "1g", "resources": {"bandwidth": 50}, "user": "etl",
    "flink": {"conf": {"jobmanager.rpc.address": "jm.example", "taskmanager.memory.process.size": "1728m",
                       "taskmanager.host": "_TASK_.flink.example"}},
    "placement": {"constraints": [["rack", "IS", "r1"], ["os", "IS", "debian"]]},
    "ports": [{"name": "metrics.reporter.prom.port"}], "uris": ["https://files.example/a.tgz"], "labels": {"team": "ml"},
    "container": {"type": "docker", "image": "flink:2.2", "force_pull": true, "parameters": {"env": "A=B"},
                  "volumes": [{"host_path": "/data/in", "container_path": "/in", "mode": "RO"}, {"container_path": "/scratch"}]}
  })")));
}

TEST(PoolJson, LegacyKeysCannotCarryWhatTheirFieldsRefuse) {
  const TextMap cases{
      {R"(container.image.name": "--privileged")", "container.image: an image's name cannot begin"},
      {R"(user": "a\nb")", "user: holds a line break"},
      {R"(labels": "a=b:c")", "a name cannot hold '='"}};
  for (const auto& entry : cases)
    EXPECT_REFUSAL(entry.second,
                   read(R"({"flink": {"conf": {"mesos.resourcemanager.tasks.)" + entry.first + "}}}"));
}

TEST(PoolJson, ABadFieldIsNamedWithItsCure) {
  const TextMap cases{
      {R"("id": "a/b")", "id: 'a/b' is not an id; use 1 to 128 letters"},
      {R"("count": -1)", "count: -1 is out of range; use a number from 0 to 50000"},
      {R"("count": 4294967297)", "count: 4294967297 is out of range"},
      {R"("count": "2")", "count: must be a number without quotes"},
      {R"("gpus": 0.5)", "gpus: 0.5 is a fraction; use a whole number"},
      {R"("cpus": 0)", "cpus: must be above 0"},
      {R"("cpus": 1e300)", "cpus: 1e+300 is out of range"},
      {R"("memory": 4096)", "memory: '4096' has no unit; write it like 2g"},
      {R"("memory": "0g")", "memory: must be above 0"},
      {R"("resources": {"mem": 1})", "resources.mem: has a field of its own; use memory"},
      {R"("command": "sleep 60")", R"(command: write it like {"argv": ["sleep", "60"]})"},
      {R"("command": {"argv": []})", "command.argv: must begin with a program"},
      {R"("command": {"argv": ["a", "\u0000"]})", "command.argv[1]: holds a NUL character; remove it"},
      {R"("flink": {"jobmanager": "http://jm:8081"})",
       "flink.jobmanager: 'http://jm:8081' is not an address; write it as host:port"},
      {R"("flink": {"worker": {"task_heap": "1g"}})", "flink.worker.network: is missing; add it"},
      {R"("flink": {"conf": {"a": [{"b": 1}]}})", "flink.conf.a[0]: must be text"},
      {R"("env": {"a": {"b": 1}})", "env.a: must be text"},
      {R"("ports": [{"port": 65536}])", "ports[0].port: 65536 is out of range"},
      {R"("ports": [8080])", "ports[0]: must be an object in {braces}"},
      {R"("placement": {"gang": "true"})", "placement.gang: must be true or false, without quotes"},
      {R"("placement": {"constraints": ["rack", "IS", "r1"]})",
       "placement.constraints[0]: each constraint is a list of its own"},
      {R"("env": {"A=B": "c"})", "env.A=B: a name cannot hold '='"},
      {R"("env": {"A": ")" + std::string(32'769, 'x') + "\"}",
       "env.A: is 32769 bytes long; use at most 32768"},
      {R"("container": {"volumes": [{"container_path": ""}]})",
       "container.volumes[0]: container_path is empty"},
      {R"("restart": "on_failure")", "restart: unknown value 'on_failure'; did you mean 'on-failure'?"},
      {R"("lease": "10ms")", "lease: is too short; use at least 1s"},
      {R"("kill_grace": 30)", "kill_grace: '30' has no unit; write it like 30s"},
      {R"("gpu": 1)", "gpu: unknown field; did you mean 'gpus'?"},
      {R"("flink": {"jobManager": "jm"})", "flink.jobManager: unknown field; did you mean 'jobmanager'?"},
      {R"("instances": 2)", "instances: unknown field; use count"},
      {R"("quantity": 2)", "quantity: unknown field; use one of: id, count, "},
      {R"("count": 1)", "flink: a pool needs something to run"},
      {R"("flink": {}, "command": {"argv": ["a"]})",
       "command: a pool runs either flink or a command; remove one"}};
  for (const auto& entry : cases)
    EXPECT_THAT(refusal_of([&] { read("{" + entry.first + "}"); }), StartsWith(entry.second));
  EXPECT_REFUSAL("the document: must be an object", read("[]"));
}

TEST(PoolJson, AllFaultsComeTogetherUnderThePoolsPath) {
  const Json pool = parse_json(R"({"count": -1, "flink": {"slots": 0, "hom": "/"}})");
  EXPECT_THAT(
      split(refusal_of([&] { read_pool(Field(pool, "[3]")); }), '\n'),
      ElementsAre(StartsWith("[3].count: "), StartsWith("[3].flink.slots: "), StartsWith("[3].flink.hom: ")));
}

TEST(PoolJson, NullIsAbsentAndStatusIsIgnored) {
  Json pool = parse_json(sample("taskmanager"));
  for (Json& value : pool) value = nullptr;
  pool.update(parse_json(
      R"({"flink": {"slots": null, "conf": {"a": null}}, "command": null, "other": null, "status": {"running": 1}})"));
  EXPECT_TRUE(read(pool.dump()) == PoolSpec{{.flink = FlinkSpec{}}});
}

TEST(PoolJson, AFileAsPeopleSaveItGivesTheSamePool) {
  EXPECT_TRUE(read("\xEF\xBB\xBF" + join(split(trim(sample("taskmanager")), '\n'), "\r\n")) ==
              read(sample("taskmanager")));
}

TEST(PoolJson, NoReplyShowsFileConf) {
  const std::string reply = written(read(sample("taskmanager")), Secrets::kForReply);
  EXPECT_THAT(reply, AllOf(Not(HasSubstr("file-secret")), HasSubstr("conf-secret"), HasSubstr("env-secret")));
  EXPECT_REFUSAL("this is the mask that replies show; send the real value", read(reply));
}

TEST(JsonText, ThatIsMalformedIsRefusedWithItsPlaceAndWithoutItsContent) {
  EXPECT_THAT(refusal_of([] { parse_json("{\n\"password\": \"hunter2\n}"); }),
              AllOf(HasSubstr("line 3"), Not(HasSubstr("hunter2"))));
  for (const char* text : {"", "{", "{} {}", "{'a': 1}", "[1,]", "1e999", "\"\xFF\"", "\"\\", "]]]"})
    EXPECT_REFUSAL("not valid JSON", parse_user_json(text)) << text;
  EXPECT_REFUSAL("save it as UTF-8", parse_json(std::string("{}\0x", 4)));
}

TEST(JsonText, IsLimitedInDepthButNotByBracketsInStrings) {
  const auto nested = [](size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_EQ(dump_json(parse_json(nested(32))), nested(32));
  for (const size_t depth : {33, 500'000})
    EXPECT_REFUSAL("nested more than 32 levels", parse_json(nested(depth)));
  EXPECT_TRUE(parse_json("\"\\\"" + nested(100) + "\"").is_string());
}

TEST(JsonText, FromAUserMayNotRepeatAKey) {
  for (const char* text : {R"({"a": 1, "b": {}, "a": 2})", R"([{"x": {"a": 1, "\u0061": 2}}])"})
    EXPECT_REFUSAL("a: the field appears twice; keep one", parse_user_json(text)) << text;
  EXPECT_EQ(parse_user_json(R"({"a": {"a": "a"}, "b": [{"a": "}:"}, {"a": 1}]})").size(), 2U);
}

TEST(JsonText, IsWrittenWhateverTheBytes) {
  EXPECT_EQ(dump_json(Json::array({"a\xFF", json_number(8), json_number(0.5)})), "[\"a\xEF\xBF\xBD\",8,0.5]");
}

}  // namespace
}  // namespace offergate
