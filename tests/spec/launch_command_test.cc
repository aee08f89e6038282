#include "offergate/spec/launch_command.h"

#include <gmock/gmock.h>

#include <numeric>

#include "base/child_process.h"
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
    const auto java = folder_.write("a java/bin/java", "#!/bin/sh\nprintf '%s\\n' \"$@\"\nenv\n");
    std::filesystem::permissions(java, std::filesystem::perms::owner_all);
    settings_.java_home = java.parent_path().parent_path();
    std::filesystem::create_directory(sandbox_);
  }

  LaunchCommand command() const {
    const Sizing sizing = size_worker(spec_, {});
    std::vector<int> ports(sizing.request.ports.size());
    std::iota(ports.begin(), ports.end(), 31000);
    return build_command(spec_, sizing, settings_, {"train-1", "KEY", agent_, ports});
  }
  ChildProcess start() const { return {command().argv, sandbox_, command().env}; }
  // Java's arguments, then its environment.
  std::vector<std::string> run() const {
    ChildProcess process = start();
    EXPECT_EQ(process.wait(), 0) << process.output();
    return split(process.output(), '\n');
  }

  TemporaryFolder folder_;
  std::filesystem::path sandbox_ = folder_.path() / "a sandbox";
  PoolSpec spec_;
  LaunchSettings settings_;
  AgentInfo agent_{"S1", "gpu-1.example", "192.0.2.7"};
};

TEST_F(Launching, ACommandRunsAsTypedWithItsIdAndPorts) {
  spec_.flink.reset();
  spec_.argv = {"echo", kAwkward, ""};
  spec_.ports = {{"http"}, {}};
  spec_.env = {{"MINE", kAwkward}, {"OFFERGATE_WORKER_ID", "forged"}};
  EXPECT_EQ(command().argv, spec_.argv);
  EXPECT_THAT(command().env, ElementsAre(Pair("MINE", kAwkward), Pair("OFFERGATE_POOL", "train"),
                                         Pair("OFFERGATE_WORKER_ID", "train-1"), Pair("PORT0", "31000"),
                                         Pair("PORT1", "31001")));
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

TEST_F(Launching, WhatAUserTypedStaysOneArgument) {
  spec_.flink->conf = {{kAwkward, kAwkward}, {"taskmanager.host", "_TASK_.example"}};
  spec_.flink->home =
      folder_.write(std::string(kAwkward) + "/lib/flink-dist.jar", "").parent_path().parent_path();
  EXPECT_THAT(run(), IsSupersetOf(std::vector<std::string>{std::string("-D") + kAwkward + "=" + kAwkward,
                                                           spec_.flink->home + "/lib/*:lib/*",
                                                           "-Dtaskmanager.host=train-1.example"}));
  EXPECT_FALSE(std::filesystem::exists(sandbox_ / "made"));
}

TEST_F(Launching, SecretsReachFlinkByFileAndNotByArgumentOrEnvironment) {
  spec_.flink->conf = {{"s3.Secret-Key", "hunter2 \"\\\n%s"}, {"env.java.opts.all", "-Dkey=hunter2"}};
  EXPECT_THAT(command().argv, Each(Not(HasSubstr("hunter2"))));
  EXPECT_THAT(run(), Each(Not(HasSubstr("hunter2"))));
  EXPECT_EQ(read_text_file(sandbox_ / "conf/config.yaml"), R"("s3.Secret-Key": "hunter2 \"\\\x0a%s")"
                                                           "\n");
  EXPECT_EQ(trim(read_text_file(sandbox_ / "conf/jvm.options")), "-Dkey=hunter2");
  EXPECT_EQ(std::filesystem::status(sandbox_ / "conf").permissions(), std::filesystem::perms::owner_all);
}

TEST_F(Launching, FileConfIsFetchedAndYieldsToConf) {
  settings_.files_url = "https://gateway.example/files";
  spec_.flink->file_conf = {{"taskmanager.host", "hunter2"}, {"both", "file"}};
  spec_.flink->conf = {{"both", "conf"}};
  const LaunchCommand launch = command();
  EXPECT_THAT(launch.argv, Each(Not(HasSubstr("taskmanager.host"))));
  EXPECT_THAT(launch.env, Each(Pair(testing::_, Not(HasSubstr("hunter2")))));
  EXPECT_THAT(launch.uris, Contains(Uri{"https://gateway.example/files/KEY/config.yaml", "conf/config.yaml",
                                        false, false}));
  EXPECT_EQ(trim(pool_files(spec_).at("config.yaml")), R"("taskmanager.host": "hunter2")");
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
  EXPECT_THAT(command().uris, ElementsAre());
}

TEST_F(Launching, AMissingJavaOrFlinkIsExplained) {
  const auto explanation = [&] {
    return explain_exit(spec_, settings_, "Command exited with status " + std::to_string(start().wait()));
  };
  EXPECT_EQ(explanation(), "");
  spec_.flink->java_home = "/absent";
  EXPECT_THAT(explanation(), HasSubstr("no java; install it or set flink.java_home"));
  spec_.flink->home = "/absent";
  EXPECT_THAT(explanation(), HasSubstr("no Flink in '/absent'; set flink.home"));
}

}  // namespace
}  // namespace offergate
