#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "job.h"
#include "sandboxes.h"

namespace offergate::local {

// Gives each task a sandbox and a supervisor process, from a thread of its own.
class ProcessRunner : public Runner {
 public:
  // Runs on that thread. A task's last report comes when none of its processes is left.
  using OnReport = std::function<void(uint64_t key, const Report&)>;

  ProcessRunner(const std::filesystem::path& data_dir, std::filesystem::path supervisor, OnReport on_report);
  // Kills every task and waits for it.
  ~ProcessRunner() override;

  void start(uint64_t key, Job job) override;
  void stop(uint64_t key, Duration grace) override;

 private:
  struct Child {
    pid_t pid;
    Channel channel;
    std::filesystem::path sandbox;
    std::optional<Report> outcome;
  };

  void post(std::function<void()> order);
  void serve();
  void launch(uint64_t key, Job job);
  // Waits until something happens, or for `timeout_ms` if that is not negative.
  void listen(int timeout_ms);
  void bury(uint64_t key);

  std::filesystem::path supervisor_;
  std::filesystem::path cache_;
  OnReport on_report_;
  Sandboxes sandboxes_;
  std::map<uint64_t, Child> children_;
  bool closing_ = false;

  Descriptor bell_;
  std::mutex mutex_;
  std::vector<std::function<void()>> orders_;
  std::thread thread_;
};

}  // namespace offergate::local
