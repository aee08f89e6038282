#include "offergate/logs/last_output.h"

#include <algorithm>

#include "offergate/base/error.h"
#include "offergate/base/glog.h"

namespace offergate::logs {
namespace {

constexpr int kThreads = 4;
constexpr size_t kMostKept = 2000;
constexpr size_t kMostOnOrder = 256;
constexpr Duration kPatience = 2s;
constexpr Duration kRetryAfter = 10s;

constexpr int64_t kBytesRead = 48 << 10;
constexpr size_t kMostLines = 15;
constexpr size_t kLongestLine = 500;
constexpr int kFramesKept = 2;

// Why a check failed may be the cause, but how often is not.
bool is_mesos_chatter(std::string_view line) {
  const std::optional<GlogHeader> header = glog_header(line);
  return header && (header->severity == 'I' ||
                    (header->severity == 'W' && line.find(" times consecutively") != std::string_view::npos));
}

// So that a line which repeats with a new time counts as the same.
std::string_view without_time(std::string_view line) {
  return line.substr(std::min(line.size(), line.find_first_not_of("0123456789-:,. ", 1)));
}

}  // namespace

std::string telling_lines(std::string_view text, bool is_flink_log) {
  std::vector<std::string> lines = split(text, '\n');
  const auto is_routine = [](const std::string& line) { return line.find(" INFO ") != std::string::npos; };
  const auto is_trouble = [](const std::string& line) {
    return line.find(" ERROR ") != std::string::npos || line.find(" WARN ") != std::string::npos;
  };
  if (is_flink_log && std::any_of(lines.begin(), lines.end(), is_trouble)) std::erase_if(lines, is_routine);
  std::vector<std::string> kept;
  int frames = 0;
  for (const std::string& line : lines) {
    // A stack trace would crowd out the exception that heads it.
    const bool is_frame = line.starts_with("at ") || line.starts_with("... ") || line.starts_with("@ ");
    frames = is_frame ? frames + 1 : 0;
    if (line.empty() || frames > kFramesKept || is_mesos_chatter(line)) continue;
    const std::string shown((is_frame ? "  " : "") + std::string(cut_to(line, kLongestLine)));
    if (!is_frame)
      std::erase_if(kept,
                    [&](const std::string& earlier) { return without_time(earlier) == without_time(shown); });
    kept.push_back(shown);
    if (kept.size() > kMostLines) kept.erase(kept.begin());
  }
  return kept.empty() ? "" : join(kept, "\n") + "\n";
}

LastOutputs::LastOutputs(Reader& reader) : reader_(reader) {
  for (int i = 0; i < kThreads; ++i) threads_.emplace_back([this] { serve(); });
}

LastOutputs::~LastOutputs() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

std::optional<LastOutputs::Output> LastOutputs::get(const WorkerRecord& worker,
                                                    const std::string& framework_id, Duration wait) {
  std::unique_lock lock(mutex_);
  if (entries_.size() >= kMostKept && !entries_.contains(worker.serial)) entries_.erase(entries_.begin());
  Entry& entry = entries_[worker.serial];
  if (Clock::now() >= entry.read_again_at && (orders_.size() < kMostOnOrder || wait > 0s)) {
    entry.read_again_at = Clock::time_point::max();
    // A caller who waits goes first.
    orders_.insert(wait > 0s ? orders_.begin() : orders_.end(), {worker, framework_id});
    changed_.notify_all();
  }
  std::optional<Output> output;
  changed_.wait_for(lock, wait, [&] {
    const auto found = entries_.find(worker.serial);
    if (found != entries_.end()) output = found->second.output;
    return output.has_value();
  });
  return output;
}

LastOutputs::Output LastOutputs::fetch(const Order& order) {
  try {
    const std::vector<Page> pages =
        reader_.read(order.worker, order.framework_id,
                     {{.file = kTaskManagerLog, .bytes = kBytesRead, .may_be_absent = true},
                      {.file = kStderr, .bytes = kBytesRead}},
                     "last outputs", kPatience);
    return {telling_lines(pages[0].text, true) + telling_lines(pages[1].text, false)};
  } catch (const Refusal& refusal) {
    return {.problem = refusal.what()};
  }
}

void LastOutputs::serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return closing_ || !orders_.empty(); });
    if (closing_) return;
    const Order order = std::move(orders_.front());
    orders_.pop_front();
    lock.unlock();
    Output output = fetch(order);
    lock.lock();
    if (const auto entry = entries_.find(order.worker.serial); entry != entries_.end()) {
      if (!output.problem.empty()) entry->second.read_again_at = Clock::now() + kRetryAfter;
      entry->second.output = std::move(output);
    }
    changed_.notify_all();
  }
}

}  // namespace offergate::logs
