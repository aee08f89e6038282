#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "offergate/mesos/link.h"
#include "offergate/net/recordio.h"
#include "offergate/net/server.h"

namespace offergate::mesos {

constexpr Duration kPatience = 60s;

// What other threads have reported, in order.
template <typename Item>
class Inbox {
 public:
  void put(Item item) {
    const std::lock_guard lock(mutex_);
    items_.push_back(std::move(item));
    changed_.notify_all();
  }

  // Removes and returns the first item that `wanted` accepts.
  std::optional<Item> take(const std::function<bool(const Item&)>& wanted, Duration limit = kPatience) {
    std::unique_lock lock(mutex_);
    const auto find = [&] { return std::find_if(items_.begin(), items_.end(), wanted); };
    if (!changed_.wait_for(lock, limit, [&] { return find() != items_.end(); })) return std::nullopt;
    Item item = *find();
    items_.erase(find());
    return item;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Item> items_;
};

inline bool is_call(const net::Request& request, const std::string& type) {
  return request.body.find("\"type\":\"" + type + "\"") != std::string::npos;
}

// Subscribes anyone as framework "F" and answers 202 to every other call, unless `answer` has a reply.
class MockMaster {
 public:
  using Answer = std::function<std::optional<net::Response>(const net::Request&)>;

  explicit MockMaster(Answer answer = {}, const net::ServerOptions& options = {},
                      double heartbeat_seconds = 15)
      : answer_(std::move(answer)), heartbeat_seconds_(heartbeat_seconds), server_(options) {
    server_.start([this](const net::Request& request) { return handle(request); });
  }

  int port() const { return server_.endpoint().port; }
  std::string address() const { return "127.0.0.1:" + std::to_string(port()); }
  std::string url() const { return server_.endpoint().url(); }

  // To the newest subscription. An empty record closes it.
  void emit(const std::string& record) { records_.put({streams_, record}); }
  std::optional<net::Request> received(const std::string& type, Duration limit = kPatience) {
    return requests_.take([&](const net::Request& request) { return is_call(request, type); }, limit);
  }

 private:
  using Record = std::pair<int, std::string>;

  net::Response handle(const net::Request& request) {
    requests_.put(request);
    if (const auto reply = answer_ ? answer_(request) : std::nullopt) return *reply;
    if (!is_call(request, "SUBSCRIBE")) return {202};
    const int stream = ++streams_;
    emit(R"({"type":"SUBSCRIBED","subscribed":{"framework_id":{"value":"F"},"heartbeat_interval_seconds":)" +
         std::to_string(heartbeat_seconds_) + "}}");
    return {.content_type = "application/json",
            .headers = {{"Mesos-Stream-Id", "stream-" + std::to_string(stream)}},
            .stream = [this, stream](const net::Sink& sink) {
              const auto record =
                  records_.take([&](const Record& next) { return next.first == stream; }, 20ms);
              return !record || (!record->second.empty() && sink(net::frame_record(record->second)));
            }};
  }

  const Answer answer_;
  const double heartbeat_seconds_;
  std::atomic<int> streams_ = 0;
  Inbox<net::Request> requests_;
  Inbox<Record> records_;
  net::Server server_;
};

// A link that subscribes at once, and the events that it delivers.
class Subscriber {
 public:
  explicit Subscriber(const std::string& masters, const LinkSettings& settings = {})
      : link_(Masters(masters, false), settings, [this](Event event) { events_.put(std::move(event)); }) {
    link_.subscribe("");
  }

  Link& link() { return link_; }

  template <typename Kind>
  bool gets(Duration limit) {
    return take<Kind>(limit).has_value();
  }
  template <typename Kind>
  Kind next() {
    const std::optional<Event> event = take<Kind>(kPatience);
    if (!event) throw std::runtime_error("the awaited event did not come");
    return std::get<Kind>(*event);
  }
  uint64_t subscription() { return next<event::Subscribed>().subscription; }
  std::string master_url() { return next<event::Subscribed>().master_url; }
  std::string cause() { return next<event::Disconnected>().cause; }

 private:
  template <typename Kind>
  std::optional<Event> take(Duration limit) {
    return events_.take([](const Event& event) { return std::holds_alternative<Kind>(event); }, limit);
  }

  Inbox<Event> events_;
  Link link_;
};

}  // namespace offergate::mesos
