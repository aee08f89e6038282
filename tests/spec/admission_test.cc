#include "offergate/spec/admission.h"

#include "base/expect_refusal.h"
#include "offergate/spec/legacy_keys.h"

namespace offergate {
namespace {

using testing::ElementsAre;
using testing::StartsWith;

constexpr const char* kAdmitted = "(not refused)";

class Admitting : public testing::Test {
 protected:
  void check() const { admission_.check(spec_, size_worker(spec_, admission_.steps)); }

  Admission admission_{.roles = {"flink", "batch"},
                       .users = {"etl"},
                       .host_paths = {"/data", "/srv/models/"},
                       .docker_parameters = {"shm-size"},
                       .files = {"keytab"}};
  WorkerSpec spec_{.memory = 1024 * kMiB, .flink = FlinkSpec{}};
};

TEST_F(Admitting, TakesWhatTheOperatorLists) {
  spec_.role = "batch";
  spec_.user = "etl";
  spec_.files = {"keytab"};
  spec_.container = {.docker = true, .image = "flink", .parameters = {{"shm-size", "1g"}}};
  EXPECT_REFUSAL(kAdmitted, check());
}

TEST_F(Admitting, RefusesWhatAPrivateFileCannotCarryUnlessVariablesGoInTasks) {
  spec_.flink->conf = {{"a", "b"}};
  spec_.uris = {{"https://files.example/flink.yaml", "conf/config.yaml"}};
  EXPECT_REFUSAL("uris: conf/config.yaml collides", check());
  for (const char* url : {"https://token@files.example/a", "s3a://key:secret@bucket/a"}) {
    spec_.uris = {{url}};
    EXPECT_REFUSAL("uris: the URL for 'a' has a password", check());
  }
  spec_.uris = {{"abfs://container@account/a"}, {"https://files.example/a@1?signature=1"}};
  spec_.flink.reset();
  spec_.argv = {"true"};
  spec_.env = {{"PEM", "a\nb"}};
  EXPECT_REFUSAL(kAdmitted, check());
  spec_.container = {.docker = true, .image = "debian"};
  EXPECT_REFUSAL("env: 'PEM' has a line break", check());
  admission_.variables_in_tasks = true;
  EXPECT_REFUSAL(kAdmitted, check());
}

TEST_F(Admitting, GivesEveryCauseAtOnce) {
  admission_.steps.memory_mib.max = 1000;
  spec_.role = "flink/child";
  spec_.user = "root";
  spec_.files = {"keytabs"};
  spec_.gpus = 1;
  spec_.container = {.docker = true, .parameters = {{"privileged", "true"}}};
  EXPECT_THAT(split(refusal_of([&] { check(); }), '\n'),
              ElementsAre(StartsWith("memory: the container would need 1g"),
                          "role: the gateway does not subscribe to 'flink/child'; use one of: flink, batch",
                          "user: 'root' is not allowed; ask the operator to list it in allow.users",
                          testing::EndsWith("did you mean 'keytab'?"),
                          StartsWith("container.type: Mesos gives GPUs only to its own containerizer"),
                          StartsWith("container.image: the Docker containerizer needs an image"),
                          StartsWith("container.parameters: 'privileged' is not allowed")));
}

TEST_F(Admitting, SeesGpusThatComeByFlinkKeysToo) {
  spec_.flink->conf = {{"external-resources", "gpu"}, {"external-resource.gpu.amount", "1"}};
  spec_.container = {.image = "flink"};
  EXPECT_REFUSAL(kAdmitted, check());
  spec_.container->docker = true;
  EXPECT_REFUSAL("gives GPUs only", check());
}

TEST_F(Admitting, AllowsHostPathsOnlyBeneathAListedFolder) {
  for (const char* path :
       {"/data", "/data/", "/data/a..b", "//data/./in", "/srv/models", "/srv/models/x", "in/sandbox", ""}) {
    spec_.container = {.volumes = {{path, "/in"}}};
    EXPECT_REFUSAL(kAdmitted, check()) << path;
  }
  for (const char* path : {"/", "/srv", "/database", "/data-old/x", "/data/..", "/data/../etc",
                           "/data/a/../../etc", "..", "a/../../b"}) {
    spec_.container = {.volumes = {{path, "/in"}}};
    EXPECT_REFUSAL("list it in allow.host_paths", check()) << path;
  }
  spec_.container = {.volumes = {{"/data", "/in"}}};
  admission_ = {};
  EXPECT_REFUSAL("allow.host_paths", check());
}

TEST_F(Admitting, RefusesContainersThatCannotWork) {
  spec_.container = {.volumes = {{"/data", "../out"}}};
  EXPECT_REFUSAL("container_path must be a path without '..'", check());
  spec_.container = {.docker = true, .image = "flink", .volumes = {{"", "/etc:/host"}}};
  EXPECT_REFUSAL("cannot mount a path that holds ':'", check());
  spec_.container = {.parameters = {{"shm-size", "1g"}}};
  EXPECT_REFUSAL("set container.type to \"docker\"", check());
}

TEST_F(Admitting, KeepsDownloadsInsideTheSandbox) {
  for (const char* file : {"/etc/x", "lib/../../x"}) {
    spec_.uris = {{"https://files.example/x", file}};
    EXPECT_REFUSAL("output_file must stay inside the sandbox", check()) << file;
  }
  spec_.uris = {{"--help"}};
  EXPECT_REFUSAL("is not a URI", check());
}

TEST_F(Admitting, RefusesPortsAndIdsThatClash) {
  spec_.ports = {{"a", 80}, {"a", 80}, {}, {}};
  spec_.flink->conf = {{"taskmanager.rpc.port", "6122"}, {"taskmanager.resource-id", "mine"}};
  EXPECT_THAT(
      split(refusal_of([&] { check(); }), '\n'),
      ElementsAre(StartsWith("ports: the name 'a' appears twice"), StartsWith("ports: port 80 appears twice"),
                  StartsWith("flink.conf: taskmanager.rpc.port comes from the offer"),
                  StartsWith("flink.conf: taskmanager.resource-id is always")));
}

TEST(JobManager, IsNamedOrFoundByHighAvailability) {
  EXPECT_REFUSAL("flink.jobmanager: a TaskManager needs", check_jobmanager({.flink = FlinkSpec{}}));
  EXPECT_REFUSAL(kAdmitted, check_jobmanager({.flink = FlinkSpec{.jobmanager = "jm"}}));
  EXPECT_REFUSAL(
      kAdmitted,
      check_jobmanager({.flink = FlinkSpec{.file_conf = {{"high-availability.type", "zookeeper"}}}}));
}

TEST(Ids, AreSafeAsFolderNamesAndInUrls) {
  EXPECT_REFUSAL(kAdmitted, check_id("Train_2.a-b"));
  for (const std::string& id :
       std::vector<std::string>{"", "..", "-a", "a/b", "a b", "é", std::string(129, 'a')})
    EXPECT_REFUSAL("is not an id", check_id(id)) << id;
}

WorkerSpec folded(const std::string& key, const std::string& value,
                  WorkerSpec spec = {.flink = FlinkSpec{}}) {
  spec.flink->conf["mesos.resourcemanager.tasks." + key] = value;
  fold_legacy_keys(spec);
  return spec;
}

TEST(LegacyKeys, AtTheirDefaultsChangeNothing) {
  const TextMap defaults{{"cpus", "0.0"},
                         {"gpus", "0"},
                         {"disk", "0"},
                         {"network.bandwidth", "0"},
                         {"container.type", "mesos"},
                         {"container.docker.force-pull-image", "false"},
                         {"uris", ""}};
  for (const auto& [key, value] : defaults)
    EXPECT_TRUE(folded(key, value) == WorkerSpec{.flink = FlinkSpec{}}) << key;
}

TEST(LegacyKeys, YieldToCoresAndMustAgreeWithFields) {
  EXPECT_EQ(folded("cpus", "4", {.flink = FlinkSpec{.conf = {{"taskmanager.cpu.cores", "2"}}}}).cpus,
            std::nullopt);
  EXPECT_EQ(folded("gpus", "2", {.gpus = 2, .flink = FlinkSpec{}}).gpus, 2);
  EXPECT_REFUSAL("flink.conf: mesos.resourcemanager.tasks.gpus: disagrees with the field gpus",
                 folded("gpus", "2", {.gpus = 1, .flink = FlinkSpec{}}));
}

TEST(LegacyKeys, ThatAreMalformedOrHaveNoCounterpartAreRefused) {
  EXPECT_REFUSAL("not a whole number from 0 to 1024", folded("gpus", "-1"));
  EXPECT_REFUSAL("not a whole number", folded("gpus", "0.5"));
  EXPECT_REFUSAL("'b' is not key:value", folded("labels", "a:1,b"));
  EXPECT_REFUSAL("[host:]container[:RO|RW]", folded("container.volumes", "/a:/b:rx"));
  EXPECT_REFUSAL("use mesos or docker", folded("container.type", "rkt"));
  EXPECT_REFUSAL("runs no shell text; fetch files with uris", folded("bootstrap-cmd", "true"));
  EXPECT_REFUSAL("flink.home", folded("taskmanager-cmd", "start.sh"));
  EXPECT_REFUSAL("set taskmanager.memory.process.size", folded("mem", "1024"));
  EXPECT_REFUSAL("no such option", folded("gpu", "1"));
}

}  // namespace
}  // namespace offergate
