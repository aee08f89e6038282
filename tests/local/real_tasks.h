#pragma once

#include <gmock/gmock.h>
#include <pwd.h>
#include <unistd.h>

#include "offergate/local/master.h"
#include "subscription.h"
#include "support/temporary_folder.h"

namespace offergate::local {

// A master that starts processes, and a scheduler subscribed to it.
class RealTasks : public testing::Test {
 protected:
  void SetUp() override { start(); }

  void start() {
    master_.emplace(MasterOptions{
        .data_dir = data_dir(),
        .agents_file =
            folder_.write("agents.json", R"([{"hostname": "a", "resources": "cpus:8;mem:4096;gpus:2"}])"),
        .supervisor = OFFERGATE_TEST_SUPERVISOR});
    subscribe_to(master_->endpoint());
  }

  void subscribe_to(const net::Endpoint& master) {
    Json info = framework_info();
    info["user"] = getpwuid(geteuid())->pw_name;
    scheduler_.emplace(master, subscribe_call(info));
  }

  // `patch` is merged into the task.
  void launch(const std::string& id, const Json& command, const Json& patch = Json::object()) {
    // What ended tasks give back comes in small offers of its own.
    Json offer = scheduler_->take_offer();
    while (amount_in(offer, "mem") < 1024) offer = scheduler_->take_offer();
    Json task = task_for(offer, id, command);
    task.merge_patch(patch);
    scheduler_->send(launch_call(offer, {task}));
  }

  // The final state and its message.
  std::string outcome(const std::string& id) {
    const Json status = scheduler_->follow(id);
    return status.value("state", "") + " " + status.value("message", "");
  }

  std::string run(const std::string& id, const Json& command) {
    launch(id, command);
    return outcome(id);
  }

  static Json shell(const std::string& script) { return {{"value", script}}; }
  std::filesystem::path data_dir() const { return folder_.path() / "data dir"; }
  std::filesystem::path sandbox(const std::string& id) {
    return sandbox_of(data_dir(), scheduler_->framework_id(), id);
  }
  std::string output(const std::string& id, const char* file = "stdout") {
    return read_text_file(sandbox(id) / file);
  }

  static constexpr const char* kSuccess = "TASK_FINISHED Command exited with status 0";

  TemporaryFolder folder_;
  std::optional<Master> master_;
  std::optional<Subscription> scheduler_;
};

}  // namespace offergate::local
