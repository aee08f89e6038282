#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "offergate/base/units.h"
#include "offergate/net/message.h"

namespace offergate::local {

struct MasterOptions {
  std::string host = "127.0.0.1";     // Must be loopback.
  int port = 0;                       // 0 takes a free one.
  std::filesystem::path data_dir;     // Sandboxes go beneath it.
  std::filesystem::path agents_file;  // Empty for one agent that is this machine.
  std::string principal;              // With `secret`, the only Basic credentials that are admitted.
  std::string secret;
  bool run_processes = true;  // When false, a task is reported as running and nothing starts.
  Duration heartbeat = 15s;
  std::filesystem::path supervisor =
      "/proc/self/exe";  // A program whose `supervise` subcommand calls supervise().
  // Gives sandbox.html and what it loads, for the page at /. Without it there is no page.
  std::function<std::optional<std::string>(const std::string& name)> web_file;
};

// A one-machine stand-in for Mesos that speaks the v1 scheduler API and really starts the processes.
class Master {
 public:
  // Serves at once. Refuses a faulty agents file and an address that is not loopback.
  explicit Master(MasterOptions options);
  // Ends every task within a second, and leaves no process.
  ~Master();
  Master(const Master&) = delete;
  Master& operator=(const Master&) = delete;

  const net::Endpoint& endpoint() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

// Refuses a faulty agents file, and starts nothing.
void check_agents_file(const std::filesystem::path& file);

// Where a task's `stdout` and `stderr` lie, while its sandbox is kept.
std::filesystem::path sandbox_of(const std::filesystem::path& data_dir, const std::string& framework_id,
                                 const std::string& task_id);

// The whole life of the process that watches over one task. Returns its exit status.
int supervise();

}  // namespace offergate::local
