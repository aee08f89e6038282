#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <cstdio>
#include <optional>

#include "health_checker.h"
#include "offergate/local/master.h"
#include "task_start.h"

namespace offergate::local {
namespace {

using Clock = std::chrono::steady_clock;

// For a signal to the supervisor itself, as when a service manager stops everything at once.
constexpr Duration kGraceOnSignal = 3s;

// Adopts every orphan of its task, so none escapes by daemonising. It ends them all when the task's first
// process ends, when the grace period does, or when the master's end of the socket closes.
class Supervisor {
 public:
  void run() {
    while (!job_) {
      if (!hear_master()) return;
    }
    Report outcome;
    try {
      start();
      watch();
      outcome = finish();
    } catch (const std::system_error& error) {
      outcome = {Report::Kind::kNotLaunched, error.what()};
    }
    send(outcome);
  }

 private:
  void send(const Report& report) { master_.send(static_cast<char>(report.kind) + report.message); }

  bool hear_master() {
    return master_.receive([&](std::string_view record) {
      if (job_) return ask_to_stop(Duration(to_integer(record).value_or(0)));
      job_ = decode_job(record);
    });
  }

  void ask_to_stop(Duration grace) {
    deadline_ = std::min(deadline_.value_or(Clock::time_point::max()), Clock::now() + grace);
  }

  void start() {
    checked(prctl(PR_SET_CHILD_SUBREAPER, 1), "cannot become a subreaper");
    sigset_t handled;
    sigemptyset(&handled);
    for (const int signal : {SIGCHLD, SIGTERM, SIGINT, SIGHUP}) sigaddset(&handled, signal);
    sigprocmask(SIG_SETMASK, &handled, nullptr);
    signals_ = Descriptor(checked(signalfd(-1, &handled, SFD_CLOEXEC), "cannot make a signalfd"));
    auto [reader, writer] = make_pipe();
    task_ = checked(fork(), "cannot fork");
    if (task_ == 0) run_task(writer);
    start_pipe_ = std::move(reader);
  }

  [[noreturn]] void run_task(const Descriptor& start_pipe) const {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    try {
      become_task(*job_);
    } catch (const std::exception& error) {
      dprintf(STDERR_FILENO, "%s\n", error.what());
      dprintf(start_pipe.get(), "%s", error.what());
    }
    _exit(127);
  }

  void watch() {
    bool warned = false;
    while (!status_) {
      if (deadline_) {
        checker_.reset();
        if (!std::exchange(warned, true)) signal_descendants(SIGTERM);
        if (Clock::now() >= *deadline_) return;
      }
      if (checker_) checker_->advance();
      const Clock::time_point until =
          checker_ ? checker_->due() : deadline_.value_or(Clock::time_point::max());
      const int64_t timeout =
          std::clamp<int64_t>(std::chrono::ceil<Duration>(until - Clock::now()).count(), 0, INT_MAX);
      std::array<pollfd, 3> watched{
          {{start_pipe_.get(), POLLIN, 0}, {signals_.get(), POLLIN, 0}, {master_.descriptor(), POLLIN, 0}}};
      poll(watched.data(), watched.size(), static_cast<int>(timeout));
      if (watched[0].revents != 0) hear_start();
      if (watched[1].revents != 0) hear_signal();
      if (watched[2].revents != 0 && !hear_master()) return;
    }
  }

  // The pipe closes empty when the command has been executed.
  void hear_start() {
    start_fault_ = read_to_end(start_pipe_.get());
    start_pipe_ = Descriptor();
    if (!start_fault_.empty() || deadline_) return;
    send({Report::Kind::kStarted});
    if (job_->check.kind != Check::Kind::kNone) checker_.emplace(*job_);
  }

  void hear_signal() {
    signalfd_siginfo signal{};
    if (read(signals_.get(), &signal, sizeof signal) > 0 && signal.ssi_signo != SIGCHLD)
      ask_to_stop(kGraceOnSignal);
    reap(WNOHANG);
  }

  // False when no child is left.
  bool reap(int first_wait) {
    int status = 0;
    pid_t child = waitpid(-1, &status, first_wait);
    for (; child > 0; child = waitpid(-1, &status, WNOHANG)) {
      if (child == task_) status_ = status;
      if (const auto verdict = checker_ && !status_ ? checker_->reaped(child, status) : std::nullopt)
        send({*verdict});
    }
    return child == 0;
  }

  Report finish() {
    // Usually this is everything, and spares a walk through /proc.
    if (!status_ && kill(-task_, SIGKILL) == 0 && kill(task_, SIGKILL) == 0) status_ = wait_for(task_);
    for (bool any_left = reap(WNOHANG); any_left; any_left = reap(0)) signal_descendants(SIGKILL);
    if (start_pipe_.get() >= 0) hear_start();
    if (!start_fault_.empty()) return {Report::Kind::kNotLaunched, start_fault_};
    return {*status_ == 0 ? Report::Kind::kFinished : Report::Kind::kFailed,
            "Command " + describe_exit(*status_)};
  }

  Channel master_{Descriptor(STDIN_FILENO)};
  std::optional<Job> job_;
  Descriptor signals_;
  Descriptor start_pipe_;
  pid_t task_ = 0;
  std::string start_fault_;
  std::optional<Clock::time_point> deadline_;
  std::optional<int> status_;
  std::optional<HealthChecker> checker_;
};

}  // namespace

int supervise() {
  int domain = 0;
  socklen_t size = sizeof domain;
  if (getsockopt(STDIN_FILENO, SOL_SOCKET, SO_DOMAIN, &domain, &size) != 0 || domain != AF_UNIX) {
    std::fputs("supervise is started by the built-in master, once for each task; run serve instead\n",
               stderr);
    return 2;
  }
  // Otherwise `ps` would call it "exe".
  prctl(PR_SET_NAME, "og-supervisor");
  Supervisor().run();
  return 0;
}

}  // namespace offergate::local
