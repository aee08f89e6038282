#include "offergate/spec/launch_command.h"

#include <gmock/gmock.h>

#include <numeric>

#include "base/child_process.h"
#include "offergate/spec/file_keys.h"
#include "support/temporary_folder.h"

namespace offergate {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::Not;
using testing::Pair;

constexpr const char* kAwkward = "a b; $(touch made) `touch made` \"$HOME\" 'q' * \\ #";

class Launching : public testing::Test {
 protected:
  Launching() {
    spec_.id = "train";
    spec_.memory = 1728 * kMiB;
    spec_.flink = {.jobmanager = "jm.example"};
    settings_.flink_home = folder_.write("a flink/lib/flink-dist-2.2.0.jar", "").parent_path().parent_path();
    // It stands in for Java to show what arrives there.
    const auto java = folder_.write("a java/bin/java", R"(#!/bin/sh
[ "$1" != -Xmx32m ] || exec echo "    java.specification.version = ${VERSION:-17}"
printf '%s\n' "$@"
/usr/bin/env
)");
    std::filesystem::permissions(java, std::filesystem::perms::owner_all);
    settings_.java_home = java.parent_path().parent_path();
    settings_.files_url = "https://gateway.example/files";
    settings_.sign = [](const std::string& text) { return std::to_string(std::hash<std::string>()(text)); };
    std::filesystem::create_directory(sandbox_);
  }

  LaunchCommand command(const std::string& worker_id = "train-1") const {
    const Sizing sizing = size_worker(spec_, {});
    std::vector<int> ports(sizing.request.ports.size());
    std::iota(ports.begin(), ports.end(), 31000);
    return build_command(spec_, sizing, settings_,
                         {worker_id, std::make_shared<const AgentInfo>(agent_), ports, salt_});
  }
  // All that Mesos is told.
  std::string task() const {
    const LaunchCommand launch = command();
    std::string text = join(launch.argv, "\n") + (launch.check ? join(launch.check->argv, "\n") : "");
    for (const auto& [name, value] : launch.env) text += "\n" + value;
    for (const Uri& uri : launch.uris) text += "\n" + uri.value;
    return text;
  }
  ChildProcess start() const {
    const LaunchCommand launch = command();
    for (const auto& [place, text] : launch.private_files) folder_.write("a sandbox/" + place, text);
    return {launch.argv, sandbox_, launch.env};
  }
  // Java's arguments, then its environment.
  std::vector<std::string> run() const {
    ChildProcess process = start();
    EXPECT_EQ(process.wait(), 0) << process.output();
    return split(process.output(), '\n');
  }

  // What the JVM reads from its argument file.
  std::vector<std::string> jvm_options() const {
    std::filesystem::remove_all(sandbox_ / "conf");
    run();
    std::vector<std::string> lines = split(read_text_file(sandbox_ / "conf/jvm.options"), '\n');
    std::erase(lines, "");
    return lines;
  }

  TemporaryFolder folder_;
  std::filesystem::path sandbox_ = folder_.path() / "a sandbox";
  PoolSpec spec_;
  LaunchSettings settings_;
  std::string salt_ = "salt";
  AgentInfo agent_{"S1", "gpu-1.example", "192.0.2.7"};
};

TEST_F(Launching, ACommandRunsAsTypedWithItsIdAndPorts) {
  spec_.flink.reset();
  spec_.argv = {"echo", kAwkward, ""};
  spec_.ports = {{"http"}, {}};
  spec_.env = {{"MINE", kAwkward}, {"OFFERGATE_WORKER_ID", "forged"}};
  EXPECT_THAT(run(), ElementsAre(kAwkward, ""));
  EXPECT_THAT(command().env,
              ElementsAre(Pair("OFFERGATE_POOL", "train"), Pair("OFFERGATE_WORKER_ID", "train-1"),
                          Pair("PORT0", "31000"), Pair("PORT1", "31001")));
}

TEST_F(Launching, VariablesReachACommandAndItsCheckButNotMesos) {
  spec_.flink.reset();
  spec_.argv = {"env"};
  spec_.env = {{"MINE", std::string("hunter2 ") + kAwkward},
               {"dotted.name", "hunter2"},
               {"UID", "hunter2"},
               {"OPTIND", "hunter2"}};
  spec_.health_check = {.kind = HealthCheck::Kind::kCommand, .argv = {"printenv", "MINE"}};
  EXPECT_THAT(task(), Not(HasSubstr("hunter2")));
  EXPECT_THAT(run(), IsSupersetOf(std::vector<std::string>{"MINE=" + spec_.env["MINE"], "dotted.name=hunter2",
                                                           "UID=hunter2"}));
  // Some systems have bash as /bin/sh.
  std::vector<std::string> check = command().check->argv;
  check[0] = "--posix";
  check.insert(check.begin(), "bash");
  ChildProcess checking(check, sandbox_);
  EXPECT_EQ(checking.wait(), 0);
  EXPECT_EQ(checking.output(), spec_.env["MINE"] + "\n");
  EXPECT_FALSE(std::filesystem::exists(sandbox_ / "made"));
}

TEST_F(Launching, DockerReadsACommandsVariablesFromAFileButThoseThatChooseGpus) {
  spec_.flink.reset();
  spec_.argv = {"serve"};
  spec_.env = {{"MINE", kAwkward}, {"CUDA_VISIBLE_DEVICES", "0"}};
  spec_.container = {.docker = true, .image = "debian"};
  const LaunchCommand launch = command();
  EXPECT_EQ(launch.argv, spec_.argv);
  EXPECT_THAT(launch.container->parameters, ElementsAre(Pair("env-file", "offergate.env")));
  EXPECT_THAT(launch.private_files,
              ElementsAre(Pair("offergate.env", std::string("MINE=") + kAwkward + "\n")));
  EXPECT_THAT(launch.env, Contains(Pair("CUDA_VISIBLE_DEVICES", "0")));
}

TEST_F(Launching, WithVariablesInTasksNothingComesFromTheGateway) {
  spec_.env = {{"MINE", "mine"}};
  spec_.flink->conf = {{"s3.secret-key", "hunter2"}};
  spec_.uris = {{"https://files.example/a?signature=1", "a"}};
  EXPECT_TRUE(fetches_from_gateway(spec_, settings_));
  settings_.variables_in_tasks = true;
  EXPECT_FALSE(fetches_from_gateway(spec_, settings_));
  EXPECT_EQ(command().uris, spec_.uris);
  EXPECT_THAT(run(), Contains("MINE=mine"));
  EXPECT_EQ(trim(read_text_file(sandbox_ / "conf/config.yaml")), R"("s3.secret-key": "hunter2")");
}

TEST_F(Launching, ASignedUrlLiesBehindOneOfThePool) {
  spec_.uris = {{"https://files.example/dir%2Fa.tgz?signature=hunter2"},
                {"https://files.example/b?token=hunter2"},
                {"https://me:stored@files.example/c"}};
  EXPECT_THAT(task(), Not(HasSubstr("hunter2")));
  const std::vector<Uri> uris = command().uris;
  std::vector<std::string> leading_on;
  for (const auto& [key, file] : pool_files(spec_, settings_, salt_)) {
    const bool is_first = file.location == spec_.uris[0].value;
    leading_on.push_back(settings_.files_url + "/pools/train/" + key + (is_first ? "/dir_2Fa.tgz" : "/b"));
  }
  EXPECT_THAT(leading_on, testing::UnorderedElementsAre(uris.at(0).value, uris.at(1).value));
  EXPECT_EQ(uris[0].output_file, "dir%2Fa.tgz");
  EXPECT_EQ(uris.at(2), spec_.uris[2]);
}

TEST_F(Launching, WorkersShareTheUrlsOfThePoolAndNoUrlOutlivesItsSalt) {
  settings_.named_files["keytab"] = {"version/keytab", "keytab"};
  spec_.files = {"keytab"};
  spec_.env = {{"MINE", "mine"}};
  const auto key_of = [&](const char* worker, size_t index) {
    return std::filesystem::path(command(worker).uris.at(index).value).parent_path().filename().string();
  };
  const std::vector<std::string> before{key_of("one", 0), key_of("one", 1)};
  EXPECT_EQ(key_of("two", 0), before[0]);
  EXPECT_NE(key_of("two", 1), before[1]);
  salt_ = "of the next owner";
  EXPECT_NE(key_of("one", 0), before[0]);
  EXPECT_NE(key_of("one", 1), before[1]);
}

TEST_F(Launching, ATaskManagerGetsItsSizesIdentityAndPorts) {
  spec_.ports = {{"metrics.reporter.prom.port"}};
  spec_.flink->conf = {{"taskmanager.memory.network.min", "1m"}};
  EXPECT_THAT(run(),
              IsSupersetOf({"-Xmx536870902", "-Dtaskmanager.memory.network.min=134217730b",
                            "-Dtaskmanager.resource-id=train-1", "-Djobmanager.rpc.address=jm.example",
                            "-Djobmanager.rpc.port=6123", "-Dtaskmanager.host=192.0.2.7",
                            "-Dinternal.taskmanager.node-id=S1", "-Dmetrics.reporter.prom.port=31000",
                            "-Dtaskmanager.rpc.port=31001", "-Dtaskmanager.data.port=31002",
                            "-Dmetrics.internal.query-service.port=31003", "-Dexternal-resources=none"}));
  EXPECT_EQ(read_text_file(sandbox_ / "conf/config.yaml"), "");
}

TEST_F(Launching, WhatAUserTypedStaysText) {
  spec_.flink->conf = {{kAwkward, kAwkward}, {"taskmanager.host", "_TASK_.example"}};
  spec_.flink->home =
      folder_.write(std::string(kAwkward) + "/lib/flink-dist.jar", "").parent_path().parent_path();
  EXPECT_THAT(run(), IsSupersetOf(std::vector<std::string>{
                         spec_.flink->home + "/lib/flink-dist.jar:" + sandbox_.string(),
                         "-Dtaskmanager.host=train-1.example"}));
  const std::string quoted = R"("a b; $(touch made) `touch made` \"$HOME\" 'q' * \\ #")";
  EXPECT_EQ(trim(read_text_file(sandbox_ / "conf/config.yaml")), quoted + ": " + quoted);
  EXPECT_FALSE(std::filesystem::exists(sandbox_ / "made"));
}

TEST_F(Launching, SecretsReachFlinkByFileAndNotByArgumentOrEnvironment) {
  spec_.flink->conf = {{"s3.Secret-Key", "hunter2 \"\\\n%s"}, {"env.java.opts.all", "-Dkey=hunter2"}};
  EXPECT_THAT(task(), Not(HasSubstr("hunter2")));
  EXPECT_THAT(run(), Each(Not(HasSubstr("hunter2"))));
  EXPECT_EQ(read_text_file(sandbox_ / "conf/config.yaml"), R"("s3.Secret-Key": "hunter2 \"\\\x0a%s")"
                                                           "\n");
  EXPECT_EQ(trim(read_text_file(sandbox_ / "conf/jvm.options")), "-Dkey=hunter2");
  EXPECT_EQ(std::filesystem::status(sandbox_ / "conf").permissions(), std::filesystem::perms::owner_all);
}

TEST_F(Launching, FileConfIsFetchedAndYieldsToConf) {
  spec_.flink->file_conf = {{"taskmanager.host", "hunter2"}, {"both", "file"}};
  spec_.flink->conf = {{"both", "conf"}};
  const LaunchCommand launch = command();
  EXPECT_THAT(launch.argv, Each(Not(HasSubstr("taskmanager.host"))));
  EXPECT_THAT(task(), Not(HasSubstr("hunter2")));
  const std::string key = worker_files_key(settings_, {.worker_id = "train-1", .salt = salt_});
  EXPECT_THAT(launch.uris, Contains(Uri{settings_.files_url + "/workers/train-1/" + key + "/config.yaml",
                                        "conf/config.yaml", false, false}));
  EXPECT_THAT(split(launch.private_files.at("conf/config.yaml"), '\n'),
              IsSupersetOf({R"("taskmanager.host": "hunter2")", R"("both": "conf")"}));
  EXPECT_THAT(launch.private_files.at("conf/config.yaml"), Not(HasSubstr("file")));
}

TEST_F(Launching, GpusAreListedWithoutShellQuotesAndNumberedFromZero) {
  spec_.gpus = 3;
  spec_.flink->conf = {{"external-resources", "fpga"}, {"external-resource.fpga.amount", "1"}};
  EXPECT_THAT(
      run(),
      IsSupersetOf({"-Dexternal-resources=fpga;gpu", "-Dexternal-resource.gpu.amount=3",
                    "-Dexternal-resource.gpu.param.discovery-script.path=/proc/self/cwd/conf/gpus.sh"}));
  ChildProcess discovery({"/proc/self/cwd/conf/gpus.sh", "3", "null"}, sandbox_);
  EXPECT_EQ(discovery.wait(), 0);
  EXPECT_EQ(discovery.output(), "0,1,2\n");
}

TEST_F(Launching, FlinkComesFromThePoolElseFromTheOperator) {
  settings_.flink_files = {{"https://gateway.example/flink.tgz"}};
  EXPECT_EQ(command().env.at("FLINK_HOME"), "flink");
  EXPECT_EQ(command().uris, settings_.flink_files);
  spec_.env["FLINK_HOME"] = "/from/env";
  spec_.flink->home = "/from/field";
  EXPECT_EQ(command().env.at("FLINK_HOME"), "/from/field");
  EXPECT_THAT(command().uris, Not(Contains(settings_.flink_files[0])));
}

TEST_F(Launching, QuotesAroundJvmOptionsDoNotJoinThem) {
  const std::vector<std::pair<const char*, std::vector<std::string>>> cases{
      {R"("-XX:+UseSerialGC -Dteam=blue")", {"-XX:+UseSerialGC", "-Dteam=blue"}},
      {"'-Da=1  -Db=2'", {"-Da=1", "-Db=2"}},
      {R"("-Da=1" "-Db=2")", {"-Da=1", "-Db=2"}},
      {R"("--add-opens java.base/x=ALL-UNNAMED -Da=two words")",
       {"--add-opens", "java.base/x=ALL-UNNAMED", R"("-Da=two words")"}},
      {R"(-XX:OnOutOfMemoryError="kill -9 %p")", {R"("-XX:OnOutOfMemoryError=kill -9 %p")"}},
      {R"x(-Da=$(id) -Db=\$HOME -Dc='${HOME}' -Dd=#)x",
       {"-Da=$(id)", "-Db=$HOME", R"("-Dc=$\{HOME}")", R"("-Dd=#")"}},
      {R"("-Da=1)", {"-Da=1"}},
      {R"("")", {}}};
  for (const auto& [given, expected] : cases) {
    spec_.flink->conf = {{"env.java.opts", given}};
    EXPECT_EQ(jvm_options(), expected) << given;
  }
}

TEST_F(Launching, VariablesInJvmOptionsAreFilledInAndNeverRun) {
  spec_.env = {{"MINE", "$(touch made) \"${MINE}\""}, {"MORE", "-Dx=1 -Dy=2"}};
  spec_.flink->conf = {
      {"env.java.opts.all", "-Xloggc:${FLINK_LOG_PREFIX}.gc -Da=$MINE -Db=${UNSET:-c}$UNSET $MORE"}};
  EXPECT_THAT(jvm_options(), ElementsAre("\"-Xloggc:" + sandbox_.string() + "/log/taskmanager.gc\"",
                                         R"("-Da=$(touch made) \"${MINE}\"")", R"("-Db=c")", "-Dx=1 -Dy=2"));
  EXPECT_FALSE(std::filesystem::exists(sandbox_ / "made"));
}

TEST_F(Launching, JavaFrom18To23IsAllowedASecurityManager) {
  for (const std::string version : {"11", "17", "18", "21", "23", "24", "25"}) {
    spec_.env["VERSION"] = version;
    EXPECT_EQ(contains(run(), "-Djava.security.manager=allow"), version >= "18" && version <= "23")
        << version;
  }
}

TEST_F(Launching, ATaskManagerListensWhereItAdvertises) {
  const auto bind_host = [&](const std::string& ip, const TextMap& conf) {
    agent_.ip = ip;
    spec_.flink->conf = conf;
    LaunchCommand launch = command();
    for (const std::string& argument : launch.argv) {
      if (argument.starts_with("-Dtaskmanager.bind-host=")) return argument.substr(argument.find('=') + 1);
    }
    const std::vector<std::string> in_file = split(launch.private_files["conf/config.yaml"], '"');
    return contains(in_file, "taskmanager.bind-host") ? in_file.at(3) : "";
  };
  EXPECT_EQ(bind_host("192.0.2.7", {}), "");
  EXPECT_EQ(bind_host("192.0.2.7", {{"taskmanager.bind-host", "localhost"}}), "0.0.0.0");
  EXPECT_EQ(bind_host("192.0.2.7", {{"taskmanager.bind-host", "192.0.2.8"}}), "192.0.2.8");
  EXPECT_EQ(bind_host("127.0.0.2", {{"taskmanager.bind-host", "localhost"}}), "127.0.0.2");
  EXPECT_EQ(bind_host("127.0.0.2", {{"taskmanager.host", "localhost"}}), "localhost");
}

TEST_F(Launching, TheTaskIsNamedAsItsHostNameNeeds) {
  EXPECT_EQ(command().task_name, "");
  spec_.flink->conf = {{"taskmanager.host", "_TASK_.flink.mesos"}};
  const std::string id = std::string(70, 'x') + "_Team.A-0123";
  const LaunchCommand launch = command(id);
  EXPECT_EQ(launch.task_name, std::string(51, 'x') + "-team-a-0123");
  EXPECT_THAT(launch.argv, Contains("-Dtaskmanager.host=" + launch.task_name + ".flink.mesos"));
}

TEST_F(Launching, KeysInAFileSetVariablesWithoutShowingInTheTask) {
  spec_.flink->file_conf = {{"env.hadoop.conf.dir", "/etc/my hadoop"},
                            {"containerized.taskmanager.env.TEAM", kAwkward},
                            {"env.java.home", "/only/on/the/jobmanager"}};
  EXPECT_THAT(command().env, Each(Pair(testing::_, Not(HasSubstr("hadoop")))));
  EXPECT_THAT(run(), IsSupersetOf(std::vector<std::string>{"HADOOP_CONF_DIR=/etc/my hadoop",
                                                           std::string("TEAM=") + kAwkward}));
}

TEST_F(Launching, AVolumeWithoutAHostPathComesFromTheSandbox) {
  spec_.container = {.image = "flink", .volumes = {{"", "/scratch"}, {"", "cache"}, {"/data", "/in"}}};
  EXPECT_THAT(command().container->volumes,
              ElementsAre(Volume{"volume-0", "/scratch"}, Volume{"cache", "/mnt/mesos/sandbox/cache"},
                          Volume{"/data", "/in"}));
  spec_.container = {.volumes = {{"", "-a cache"}}};
  run();
  EXPECT_TRUE(std::filesystem::is_directory(sandbox_ / "-a cache"));
}

TEST_F(Launching, TheCheckOfATaskManagerGoesByItsRegistrationAndHeartbeats) {
  const auto passes = [&] { return ChildProcess(command().check->argv, sandbox_).wait() == 0; };
  const std::string connecting = "t Connecting to ResourceManager jm.\n";
  const std::string registered = connecting + "t Successful registration at resource manager jm.\n";
  EXPECT_FALSE(passes());
  const auto heartbeat = folder_.write("a sandbox/log/heartbeat", ".");
  for (const auto& [log, expected] :
       {std::pair(connecting, false), {registered + connecting, false}, {registered, true}}) {
    folder_.write("a sandbox/log/registration", log);
    EXPECT_EQ(passes(), expected) << log;
  }
  std::filesystem::last_write_time(heartbeat, std::filesystem::file_time_type::clock::now() - 10min);
  EXPECT_FALSE(passes());
  spec_.flink->conf["heartbeat.timeout"] = "1 h";
  EXPECT_TRUE(passes());

  spec_.health_check = {.argv = {"test", "-e", "fine"}};
  EXPECT_FALSE(passes());
  folder_.write("a sandbox/fine", "");
  EXPECT_TRUE(passes());
  folder_.write("a sandbox/log/registration", connecting);
  EXPECT_FALSE(passes());
}

TEST_F(Launching, AMissingJavaOrFlinkIsExplained) {
  const auto explanation = [&] {
    return explain_exit(spec_, settings_, "Command exited with status " + std::to_string(start().wait()));
  };
  EXPECT_EQ(explanation(), "");
  spec_.flink->java_home = "/absent";
  EXPECT_THAT(explanation(), HasSubstr("no java; install it or set flink.java_home"));
  spec_.flink->java_home.clear();
  spec_.env["VERSION"] = "1.8";
  EXPECT_THAT(explanation(), HasSubstr("older than 11"));
  folder_.write("a flink/lib/flink-dist-1.20.1.jar", "");
  EXPECT_THAT(explanation(), HasSubstr("more than one flink-dist"));
  spec_.flink->home = "/absent";
  EXPECT_THAT(explanation(), HasSubstr("no Flink in '/absent'; set flink.home"));
}

TEST_F(Launching, OnlyAJobManagersOwnStatusSaysThatAPortIsTaken) {
  const auto end_message = [&](int status) {
    const std::string said = "Command exited with status " + std::to_string(status);
    return said + explain_exit(spec_, settings_, said);
  };
  EXPECT_FALSE(lacked_port(end_message(82)));
  spec_.flink->is_jobmanager = true;
  EXPECT_TRUE(lacked_port(end_message(82) + "; before that, Flink does not answer"));
  EXPECT_FALSE(lacked_port(end_message(81)));
}

}  // namespace
}  // namespace offergate
