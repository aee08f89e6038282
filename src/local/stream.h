#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "offergate/base/units.h"
#include "offergate/net/recordio.h"

namespace offergate::local {

// One subscription's events on their way to its connection, so that a slow reader never stalls the master.
class Stream {
 public:
  explicit Stream(std::string id) : id_(std::move(id)) {}

  const std::string& id() const { return id_; }

  void send(std::string_view event) {
    const std::string record = net::frame_record(event);
    const std::lock_guard lock(mutex_);
    waiting_ += record;
    changed_.notify_one();
  }

  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    changed_.notify_one();
  }

  // The records that wait or come within `patience`. Nothing once the stream is closed and drained.
  std::optional<std::string> take(Duration patience) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, patience, [&] { return closed_ || !waiting_.empty(); });
    if (closed_ && waiting_.empty()) return std::nullopt;
    return std::exchange(waiting_, {});
  }

 private:
  const std::string id_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string waiting_;
  bool closed_ = false;
};

}  // namespace offergate::local
