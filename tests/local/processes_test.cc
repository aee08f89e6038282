#include <csignal>
#include <set>

#include "process.h"
#include "real_tasks.h"
#include "sandboxes.h"

namespace offergate::local {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;

// Leaves an orphan in a session of its own that ignores SIGTERM, and lists it, the shell and the supervisor.
constexpr const char* kDaemonise =
    "(trap '' TERM; setsid sleep 600 & echo $! $$ $PPID > pids.new); mv pids.new pids; ";

class Processes : public RealTasks {
 protected:
  std::vector<std::string> pids_of(const std::string& id) {
    wait_until([&] { return fs::exists(sandbox(id) / "pids"); });
    return split(trim(output(id, "pids")), ' ');
  }

  // A zombie counts as ended: it waits only for an init that may be slow to reap.
  static std::vector<std::string> living(std::vector<std::string> pids) {
    std::erase_if(pids, [](const std::string& pid) {
      std::error_code gone;
      return fs::read_symlink("/proc/" + pid + "/cwd", gone).empty();
    });
    return pids;
  }

  std::vector<std::string> launch_daemon() {
    launch("t", shell(kDaemonise + std::string("exec sleep 600")));
    scheduler_->follow("t", "TASK_RUNNING");
    std::vector<std::string> pids = pids_of("t");
    EXPECT_THAT(living(pids), testing::SizeIs(3));
    return pids;
  }
};

TEST_F(Processes, ReportsEndsInMesosWords) {
  EXPECT_EQ(run("argv", {{"shell", false}, {"value", "echo"}, {"arguments", {"echo", "a b; $HOME", ""}}}),
            kSuccess);
  EXPECT_EQ(output("argv"), "a b; $HOME \n");
  EXPECT_EQ(run("exit", shell("echo why >&2; exit 3")), "TASK_FAILED Command exited with status 3");
  EXPECT_EQ(output("exit", "stderr"), "why\n");
  EXPECT_EQ(run("group", shell("kill -9 0")), "TASK_FAILED Command terminated with signal Killed");
}

TEST_F(Processes, ExplainsWhyATaskCannotStart) {
  EXPECT_THAT(run("absent", {{"shell", false}, {"value", "no-such-program"}}),
              testing::ContainsRegex("^TASK_FAILED Failed to launch.*no-such-program. was not found"));
  Json on_closed_path{{"shell", false}, {"value", "no-such-program"}};
  const fs::path closed = folder_.path() / "closed";
  fs::create_directory(closed);
  fs::permissions(closed, fs::perms::owner_read);
  on_closed_path["environment"]["variables"].push_back({{"name", "PATH"}, {"value", closed}});
  if (geteuid() == 0) on_closed_path["user"] = "nobody";
  EXPECT_THAT(run("closed", on_closed_path), HasSubstr("was not found"));
  EXPECT_THAT(run("text", {{"shell", false}, {"value", "./stdout"}}), HasSubstr("Permission denied"));
  EXPECT_THAT(run("user", {{"value", "true"}, {"user", "no-such-user"}}), HasSubstr("No such user"));
  launch("image", shell("true"), {{"container", {{"type", "MESOS"}}}});
  EXPECT_THAT(outcome("image"), testing::ContainsRegex("^TASK_FAILED .*runs no containers"));
}

TEST_F(Processes, ATaskInheritsNoVariableDescriptorOrSignalSetting) {
  setenv("OFFERGATE_TEST_SECRET", "1", 1);
  setenv("LANG", "C.UTF-8", 1);
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  const auto previous = std::signal(SIGXFSZ, SIG_IGN);
  const Descriptor inheritable(dup(STDERR_FILENO));
  start();
  pthread_sigmask(SIG_UNBLOCK, &blocked, nullptr);

  Json command = Json::parse(R"({"shell": false, "value": "env", "environment": {"variables": [
      {"name": "OWN", "value": "a=b"}, {"name": "CUDA_VISIBLE_DEVICES", "value": "0,1"}]}})");
  launch("env", command, {{"resources", {scalar("cpus", 1), scalar("gpus", 1)}}});
  EXPECT_EQ(outcome("env"), kSuccess);
  std::vector<std::string> variables = split(trim(output("env")), '\n');
  std::erase_if(variables, [](const std::string& line) { return line.starts_with("JAVA_HOME="); });
  EXPECT_THAT(variables,
              testing::ElementsAre("CUDA_VISIBLE_DEVICES=0", "MESOS_SANDBOX=" + sandbox("env").string(),
                                   "OWN=a=b", "PATH=" + std::string(std::getenv("PATH"))));
  EXPECT_EQ(run("files", shell("ls /proc/$$/fd; true")), kSuccess);
  EXPECT_EQ(output("files"), "0\n1\n2\n");
  for (const std::string name : {"TERM", "PIPE", "XFSZ"})
    EXPECT_THAT(run(name, shell("ulimit -c 0; kill -" + name + " $$")), HasSubstr("terminated with signal"));
  std::signal(SIGXFSZ, previous);
}

TEST_F(Processes, RunsAsTheNamedUser) {
  if (geteuid() != 0) GTEST_SKIP() << "only root can switch users";
  EXPECT_EQ(run("t", {{"value", "id -un && touch made"}, {"user", "nobody"}}), kSuccess);
  EXPECT_EQ(output("t"), "nobody\n");
  const fs::path secret = folder_.write("secret", "for root only");
  EXPECT_THAT(run("reader", {{"value", "true"}, {"user", "nobody"}, {"uris", {{{"value", secret}}}}}),
              HasSubstr("Permission denied"));
}

TEST_F(Processes, KillAsksFirstAndForcesAfterTheGrace) {
  const auto killed = [&](const std::string& id, const std::string& trap, Duration grace) {
    launch(id, shell("trap '" + trap + "' TERM; " + kDaemonise + "while :; do sleep 0.1; done"),
           {{"kill_policy", {{"grace_period", {{"nanoseconds", grace / 1ns}}}}}});
    const std::vector<std::string> pids = pids_of(id);
    scheduler_->send(kill_call(id));
    EXPECT_EQ(scheduler_->follow(id, "TASK_KILLING")["state"], "TASK_KILLING");
    std::string result = outcome(id);
    EXPECT_THAT(living(pids), IsEmpty());
    return result;
  };
  EXPECT_EQ(killed("polite", "exit 7", 1h), "TASK_KILLED Command exited with status 7");
  EXPECT_EQ(killed("stubborn", "", 50ms), "TASK_KILLED Command terminated with signal Killed");
}

TEST_F(Processes, NoneOutlivesItsTask) {
  EXPECT_EQ(run("t", shell(kDaemonise)), kSuccess);
  EXPECT_THAT(living(pids_of("t")), IsEmpty());
}

TEST_F(Processes, NoneOutlivesAMasterThatStops) {
  const std::vector<std::string> pids = launch_daemon();
  master_.reset();
  EXPECT_THAT(living(pids), IsEmpty());
}

TEST_F(Processes, NoneOutlivesAMasterThatIsKilled) {
  master_.reset();
  auto [reader, writer] = make_pipe();
  const pid_t master =
      spawn(OFFERGATE_TEST_SUPERVISOR, {"test", "master", data_dir()}, {.output = writer.get()});
  std::shared_ptr<void> killer(nullptr, [master](void*) {
    kill(master, SIGKILL);
    wait_for(master);
  });
  writer = Descriptor();
  subscribe_to({"127.0.0.1", std::stoi(read_to_end(reader.get()))});
  const std::vector<std::string> pids = launch_daemon();
  killer.reset();
  wait_until([&] { return living(pids).empty(); });
}

TEST_F(Processes, ATaskFailsWithItsSupervisor) {
  launch("t", shell("sleep 600 & echo $! $$ $PPID > pids.new; mv pids.new pids; wait"));
  const std::vector<std::string> pids = pids_of("t");
  kill(std::stoi(pids.at(2)), SIGKILL);
  EXPECT_EQ(outcome("t"), "TASK_FAILED The task's supervisor terminated with signal Killed");
  wait_until([&] { return living(pids).empty(); });
}

TEST(Sandboxes, KeepsTheLatestEndedOnesAlsoAcrossARestart) {
  const TemporaryFolder folder;
  const auto exists = [&](const std::string& id) { return fs::exists(sandbox_of(folder.path(), "f", id)); };
  Sandboxes sandboxes(folder.path());
  const fs::path live = sandboxes.create("f", "live");
  for (size_t i = 0; i <= Sandboxes::kKept; ++i) sandboxes.retire(sandboxes.create("f", std::to_string(i)));
  EXPECT_FALSE(exists("0"));
  EXPECT_TRUE(exists("1"));
  EXPECT_TRUE(exists("live"));

  std::ofstream(sandbox_of(folder.path(), "f", "1") / "stdout") << "an earlier task's";
  EXPECT_TRUE(fs::is_empty(sandboxes.create("f", "1")));

  fs::last_write_time(live, fs::file_time_type::clock::now() - 1h);
  const Sandboxes restarted(folder.path());
  EXPECT_FALSE(exists("live"));
  EXPECT_TRUE(exists("2"));
}

TEST(Sandboxes, AnyIdsGiveAFolderOfTheirOwnBeneathTheDataDirectory) {
  const std::vector<std::string> ids{"",
                                     ".",
                                     "..",
                                     "../../x",
                                     "/etc",
                                     "a/b",
                                     "a%2Fb",
                                     "a",
                                     {"a\0b", 3},
                                     std::string(300, 'x'),
                                     std::string(301, 'x'),
                                     std::string(99, '/')};
  const TemporaryFolder folder;
  std::set<fs::path> seen;
  for (const std::string& id : ids) {
    const fs::path sandbox = sandbox_of(folder.path(), id, id);
    EXPECT_EQ(sandbox.lexically_normal().parent_path().parent_path(), folder.path() / "sandboxes");
    EXPECT_LE(sandbox.filename().string().size(), 255U);
    EXPECT_TRUE(seen.insert(sandbox).second) << id;
  }
}

}  // namespace
}  // namespace offergate::local
