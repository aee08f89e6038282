#include "offergate/app/process.h"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

#include <csignal>

#include "log_queue.h"
#include "offergate/base/units.h"
#include "offergate/codec/json.h"

namespace offergate::app {
namespace {

// Enough for a line on each of 50,000 workers at once.
constexpr size_t kMostQueuedLogBytes = size_t{32} << 20;

class JsonFormatter : public spdlog::formatter {
 public:
  void format(const spdlog::details::log_msg& message, spdlog::memory_buf_t& out) override {
    const auto level = spdlog::level::to_string_view(message.level);
    const std::string line =
        dump_json({{"time", format_time(std::chrono::floor<Duration>(message.time))},
                   {"level", std::string(level.data(), level.size())},
                   {"message", std::string(message.payload.data(), message.payload.size())}}) +
        "\n";
    out.append(line);
  }

  std::unique_ptr<spdlog::formatter> clone() const override { return std::make_unique<JsonFormatter>(); }
};

void flush_log() { spdlog::default_logger()->flush(); }

sigset_t awaited_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, number);
  return signals;
}

}  // namespace

void with_log(const std::string& level, bool as_json, const std::function<void()>& work) {
  spdlog::set_default_logger(std::make_shared<spdlog::logger>(
      "offergate",
      LogQueue::start(std::make_shared<spdlog::sinks::stderr_color_sink_mt>(), kMostQueuedLogBytes)));
  spdlog::set_level(spdlog::level::from_str(level));
  spdlog::set_pattern("%Y-%m-%d %T.%e %^%-7l%$ %v");
  if (as_json) spdlog::set_formatter(std::make_unique<JsonFormatter>());
  try {
    work();
  } catch (...) {
    flush_log();
    throw;
  }
  flush_log();
}

void exit_at_once(const std::string& cause) {
  spdlog::critical("{}", cause);
  flush_log();
  _exit(1);
}

void block_signals() {
  const sigset_t signals = awaited_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // A closed socket and a full disk come back as errors instead.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

Signal wait_for_signal() {
  const sigset_t signals = awaited_signals();
  int number = 0;
  sigwait(&signals, &number);
  return number == SIGHUP ? Signal::kReload : Signal::kStop;
}

void ask_to_stop() { kill(getpid(), SIGTERM); }

// A slow client or a silent master can hold a thread for longer, and everything is stored by then.
void set_exit_deadline() {
  std::signal(SIGALRM, [](int) { _exit(0); });
  const itimerval timer{.it_value = {.tv_sec = 1, .tv_usec = 700'000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

}  // namespace offergate::app
