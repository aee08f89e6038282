#include <unistd.h>

#include <algorithm>
#include <utility>

#include "chatter.h"
#include "target.h"
#include "terminal.h"

namespace offergate::client {
namespace {

constexpr const char* kPageBytes = "1048576";
constexpr size_t kLongestHeldLine = 64 << 10;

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
  Stream(Gateway& gateway, std::string path, std::string name, int descriptor, std::optional<int64_t> tail,
         bool is_raw)
      : gateway_(gateway),
        path_(std::move(path)),
        name_(std::move(name)),
        writer_(descriptor),
        tail_(tail),
        is_sifted_(!is_raw && name_ == "stderr") {}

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
      show(page);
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

  void finish() {
    writer_.write(sifted(std::exchange(cut_line_, "")));
    writer_.finish();
  }

 private:
  std::string sifted(std::string_view text) const {
    return is_sifted_ ? without_chatter(text) : std::string(text);
  }

  // Mesos writes a line at once, so only the end of a page can split one, and not the end of the file.
  void show(const Json& page) {
    const std::string text = std::exchange(cut_line_, "") + text_of(page, "text");
    const size_t last_line = text.rfind('\n') + 1;
    if (is_sifted_ && page.at("next") < page.at("size") && text.size() - last_line <= kLongestHeldLine)
      cut_line_ = text.substr(last_line);
    writer_.write(sifted(std::string_view(text).substr(0, text.size() - cut_line_.size())));
  }

  void show_tail(int64_t lines) {
    Json page = read("before", "");
    offset_ = page.at("next");
    std::string text;
    std::string first_line;  // It may begin on an earlier page.
    for (int64_t before = offset_;; page = read("before", std::to_string(before))) {
      const bool is_first = page.at("offset") == 0 || page.at("offset") == before;
      before = page.at("offset");
      const std::string raw = text_of(page, "text") + first_line;
      first_line = is_first ? "" : raw.substr(0, std::min(raw.find('\n'), raw.size() - 1) + 1);
      text.insert(0, sifted(std::string_view(raw).substr(first_line.size())));
      if (is_first || std::count(text.begin(), text.end(), '\n') > lines) break;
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
  bool is_sifted_;
  std::string cut_line_;  // The end of the last page, where that split a line.
  int64_t offset_ = 0;
  bool has_ended_ = false;
};

}  // namespace

int logs(const Arguments& arguments) {
  const std::optional<int64_t> tail = to_integer(arguments.tail);
  if (!arguments.tail.empty() && tail.value_or(-1) < 0)
    reject("--tail: {} is not a number of lines", quote(arguments.tail));
  Gateway gateway(arguments.access);
  gateway.take_last_known();
  const Target named = resolve(gateway, arguments.id);
  const bool is_worker = named.kind == Target::Kind::kWorker;
  const Target worker = is_worker ? named : resolve(gateway, "worker/" + pick_worker(gateway, named));
  std::vector<Stream> streams;
  const std::string path = worker.path() + "/logs";
  streams.emplace_back(gateway, path, arguments.stream.empty() ? "stdout" : arguments.stream, STDOUT_FILENO,
                       tail, arguments.raw);
  if (arguments.stream.empty())
    streams.emplace_back(gateway, path, "stderr", STDERR_FILENO, tail, arguments.raw);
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
