#include <unistd.h>

#include <algorithm>

#include "target.h"
#include "terminal.h"

namespace offergate::client {
namespace {

constexpr const char* kPageBytes = "1048576";

// A worker that runs, else the last that was launched, which is the one that tells why a pool fails.
std::string pick_worker(Gateway& gateway, const Target& target) {
  if (target.kind == Target::Kind::kApplication && target.status().at("jobmanager") != "")
    return text_of(target.status(), "jobmanager");
  std::tuple<bool, std::string, std::string> best;
  gateway.each(
      "/v1/workers", "workers", {{"pool", target.id}, {"limit", kLargestPage}}, [&](const Json& worker) {
        best = std::max(
            best, {worker.at("state") == "running", text_of(worker, "launched_at"), text_of(worker, "id")});
      });
  if (std::get<2>(best).empty())
    refuse(Refusal::Kind::kNotFound, "{} has no worker; offergate why {} tells more", target.name(),
           target.id);
  return std::get<2>(best);
}

// One file of a worker, from where it was last read.
class Stream {
 public:
  // With `tail`, it begins with that many last lines.
  Stream(Gateway& gateway, std::string path, std::string name, int descriptor, std::optional<int64_t> tail)
      : gateway_(gateway), path_(std::move(path)), name_(std::move(name)), writer_(descriptor), tail_(tail) {}

  // Throws if the file cannot be read.
  void check() { gateway_.get(path_, {{"stream", name_}, {"bytes", "1"}}); }

  // Shows what the file holds by now, and says whether more may come. After a throw, it can be called again.
  bool catch_up() {
    if (tail_) {
      show_tail(*tail_);
      tail_.reset();
      return true;
    }
    for (int64_t goal = -1; !has_ended_ && (goal < 0 || offset_ < goal) && !output_is_closed();) {
      const Json page = read("offset", std::to_string(offset_));
      if (goal < 0) goal = page.at("size");
      writer_.write(text_of(page, "text"));
      has_ended_ = page.at("ended");
      // A file that has been rotated is shorter, but one that the agent cannot show yet is empty.
      if (page.at("size") != 0 && page.at("size") < offset_) {
        offset_ = 0;
        has_ended_ = false;
      } else if (page.at("next") > offset_) {
        offset_ = page.at("next");
      } else {
        break;
      }
    }
    return !has_ended_;
  }

  void finish() { writer_.finish(); }

 private:
  void show_tail(int64_t lines) {
    Json page = read("before", "");
    offset_ = page.at("next");
    std::string text = text_of(page, "text");
    for (int64_t before = offset_; std::count(text.begin(), text.end(), '\n') <= lines;) {
      if (page.at("offset") == 0 || page.at("offset") == before) break;
      before = page.at("offset");
      page = read("before", std::to_string(before));
      text.insert(0, text_of(page, "text"));
    }
    size_t start = text.size();
    for (; lines > 0 && start > 0; --lines) start = start < 2 ? 0 : text.rfind('\n', start - 2) + 1;
    writer_.write(std::string_view(text).substr(start));
  }

  Json read(const char* direction, const std::string& position) {
    return gateway_.get(path_, {{"stream", name_}, {"bytes", kPageBytes}, {direction, position}});
  }

  Gateway& gateway_;
  std::string path_;
  std::string name_;
  LogWriter writer_;
  std::optional<int64_t> tail_;
  int64_t offset_ = 0;
  bool has_ended_ = false;
};

}  // namespace

int logs(const Arguments& arguments) {
  const std::optional<int64_t> tail = to_integer(arguments.tail);
  if (!arguments.tail.empty() && tail.value_or(-1) < 0)
    reject("--tail: {} is not a number of lines", quote(arguments.tail));
  Gateway gateway(arguments.access);
  const Target named = resolve(gateway, arguments.id);
  const bool is_worker = named.kind == Target::Kind::kWorker;
  const Target worker = is_worker ? named : resolve(gateway, "worker/" + pick_worker(gateway, named));
  std::vector<Stream> streams;
  const std::string path = worker.path() + "/logs";
  streams.emplace_back(gateway, path, arguments.stream.empty() ? "stdout" : arguments.stream, STDOUT_FILENO,
                       tail);
  if (arguments.stream.empty()) streams.emplace_back(gateway, path, "stderr", STDERR_FILENO, tail);
  // An agent that is gone for good is an error. Once anything has been shown, following outlasts any outage.
  if (arguments.follow) streams.front().check();

  if (!is_worker) {
    note(fmt::format("Showing {} {} of {}, which is {}",
                     named.kind == Target::Kind::kApplication ? "JobManager" : "worker", worker.id,
                     named.name(), text_of(worker.object, "state")));
  }
  if (worker.object.at("hostname") == "")
    note(fmt::format("{} has not been launched; offergate why {} tells why", worker.name(), worker.id));
  const auto is_over = [&] {
    bool may_grow = false;
    for (Stream& stream : streams) may_grow = stream.catch_up() || may_grow;
    return !may_grow || output_is_closed();
  };
  if (arguments.follow) {
    gateway.poll(Clock::time_point::max(), is_over);
  } else {
    is_over();
  }
  for (Stream& stream : streams) stream.finish();
  return 0;
}

}  // namespace offergate::client
