#include "health_checker.h"

#include <arpa/inet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "offergate/net/client.h"
#include "task_start.h"

namespace offergate::local {
namespace {

// Mesos checks a port on this address, whatever the agent's own is.
constexpr const char* kHost = "127.0.0.1";

bool accepts_connection(int port) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(static_cast<uint16_t>(port))};
  inet_pton(AF_INET, kHost, &address.sin_addr);
  const Descriptor socket(::socket(AF_INET, SOCK_STREAM, 0));
  return connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

bool answers_well(const Check& check) {
  net::Client client({kHost, check.port}, {.silence_timeout = 24h});
  const int status = client
                         .stream(
                             {.method = "GET", .path = check.path.empty() ? "/" : check.path},
                             [](const net::Response&) {}, [](std::string_view) { return true; })
                         .status;
  return status >= 200 && status < 400;
}

[[noreturn]] void run_check(const Job& job) {
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  setpgid(0, 0);
  try {
    if (job.check.kind == Check::Kind::kCommand) become_check(job);
    _exit((job.check.kind == Check::Kind::kTcp ? accepts_connection(job.check.port) : answers_well(job.check))
              ? 0
              : 1);
  } catch (const std::exception& error) {
    dprintf(STDERR_FILENO, "Health check: %s\n", error.what());
  }
  _exit(1);
}

}  // namespace

void HealthChecker::advance() {
  if (Clock::now() < due_) return;
  if (child_ != 0) {
    kill(-child_, SIGKILL);
    kill(child_, SIGKILL);
    due_ = Clock::time_point::max();
    return;
  }
  const pid_t child = fork();
  if (child == 0) run_check(job_);
  // A machine that is out of processes says nothing about the task.
  child_ = std::max(child, 0);
  due_ = Clock::now() + (child < 0 ? job_.check.interval : job_.check.timeout);
}

std::optional<Report::Kind> HealthChecker::reaped(pid_t child, int status) {
  if (child != child_) return std::nullopt;
  child_ = 0;
  due_ = Clock::now() + job_.check.interval;
  if (status == 0) {
    const bool is_news = !has_passed_ || failures_ > 0;
    has_passed_ = true;
    failures_ = 0;
    return is_news ? std::optional(Report::Kind::kHealthy) : std::nullopt;
  }
  if (!has_passed_ && job_.check.grace > 0s && Clock::now() - began_ <= job_.check.grace) return std::nullopt;
  return ++failures_ >= job_.check.failures ? Report::Kind::kTooOftenUnhealthy : Report::Kind::kUnhealthy;
}

}  // namespace offergate::local
