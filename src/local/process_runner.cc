#include "process_runner.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

namespace offergate::local {
namespace {

// A supervisor needs milliseconds to kill its task. This bounds the wait for one that is stuck.
constexpr auto kLongestFarewell = 5s;

}  // namespace

ProcessRunner::ProcessRunner(const std::filesystem::path& data_dir, std::filesystem::path supervisor,
                             OnReport on_report)
    : supervisor_(std::move(supervisor)),
      cache_(std::filesystem::absolute(data_dir) / "fetcher-cache"),
      on_report_(std::move(on_report)),
      sandboxes_(std::filesystem::absolute(data_dir)),
      bell_(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot make an eventfd")) {
  // Nothing revalidates an entry, so a restart is the way to fetch afresh, as with a Mesos agent.
  std::filesystem::remove_all(cache_);
  thread_ = std::thread([this] { serve(); });
}

ProcessRunner::~ProcessRunner() {
  post([this] { closing_ = true; });
  thread_.join();
}

void ProcessRunner::start(uint64_t key, Job job) {
  post([this, key, job = std::move(job)]() mutable { launch(key, std::move(job)); });
}

void ProcessRunner::stop(uint64_t key, Duration grace) {
  post([this, key, grace] {
    const auto child = children_.find(key);
    if (child != children_.end()) child->second.channel.send(std::to_string(grace.count()));
  });
}

void ProcessRunner::post(std::function<void()> order) {
  const std::lock_guard lock(mutex_);
  orders_.push_back(std::move(order));
  eventfd_write(bell_.get(), 1);
}

void ProcessRunner::serve() {
  while (!closing_) {
    listen(-1);
    std::vector<std::function<void()>> orders;
    {
      const std::lock_guard lock(mutex_);
      orders.swap(orders_);
    }
    for (const auto& order : orders) order();
  }
  // To a supervisor this looks just like the master's death.
  for (const auto& [key, child] : children_) shutdown(child.channel.descriptor(), SHUT_WR);
  const auto deadline = std::chrono::steady_clock::now() + kLongestFarewell;
  while (!children_.empty() && std::chrono::steady_clock::now() < deadline) listen(100);
  while (!children_.empty()) bury(children_.begin()->first);
}

void ProcessRunner::launch(uint64_t key, Job job) {
  if (!job.user.empty() && !has_user(job.user)) return on_report_(key, {Report::Kind::kNoSuchUser, job.user});
  std::filesystem::path sandbox;
  try {
    job.sandbox = sandbox = sandboxes_.create(job.framework_id, job.task_id);
    job.cache = cache_;
    std::array<int, 2> ends{};
    checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "cannot make a socket pair");
    Channel channel{Descriptor(ends[0])};
    // The far end closes here, or a supervisor that dies before it reads could block the send.
    const pid_t pid = spawn(supervisor_, {"offergate", "supervise"}, {.input = Descriptor(ends[1]).get()});
    channel.send(encode_job(job));
    children_.emplace(key, Child{pid, std::move(channel), sandbox});
  } catch (const std::system_error& error) {
    if (!sandbox.empty()) sandboxes_.retire(sandbox);
    on_report_(key, {Report::Kind::kNotLaunched, error.what()});
  }
}

void ProcessRunner::listen(int timeout_ms) {
  std::vector<pollfd> watched;
  std::vector<uint64_t> keys;
  for (const auto& [key, child] : children_) {
    watched.push_back({child.channel.descriptor(), POLLIN, 0});
    keys.push_back(key);
  }
  watched.push_back({bell_.get(), POLLIN, 0});
  poll(watched.data(), watched.size(), timeout_ms);
  eventfd_t rings = 0;
  eventfd_read(bell_.get(), &rings);
  for (size_t i = 0; i < keys.size(); ++i) {
    if (watched[i].revents == 0) continue;
    Child& child = children_.at(keys[i]);
    const bool alive = child.channel.receive([&](std::string_view record) {
      const Report report{static_cast<Report::Kind>(record.front()), std::string(record.substr(1))};
      if (!report.is_last()) return on_report_(keys[i], report);
      child.outcome = report;
    });
    if (!alive) bury(keys[i]);
  }
}

void ProcessRunner::bury(uint64_t key) {
  Child child = std::move(children_.extract(key).mapped());
  // Until the supervisor is reaped, no stranger can have its id as a session.
  if (!child.outcome) signal_session(child.pid, SIGKILL);
  const int status = wait_for(child.pid);
  sandboxes_.retire(child.sandbox);
  on_report_(key, child.outcome.value_or(
                      Report{Report::Kind::kFailed, "The task's supervisor " + describe_exit(status)}));
}

}  // namespace offergate::local
