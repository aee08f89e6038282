#include "subscription.h"

#include <algorithm>

#include "offergate/net/recordio.h"

namespace offergate::local {
namespace {

constexpr auto kPatience = 30s;
constexpr const char* kScheduler = "/api/v1/scheduler";

net::Request request_of(const std::string& path, const Json& body, TextMap headers) {
  headers.emplace("Content-Type", "application/json");
  return {"POST", path, std::move(headers), body.dump()};
}

}  // namespace

net::Response post(const net::Endpoint& master, const std::string& path, const Json& body, TextMap headers) {
  return net::Client(master, {}).send(request_of(path, body, std::move(headers)));
}

Subscription::Subscription(const net::Endpoint& master, const Json& call, TextMap headers)
    : master_(master), client_(master, {}) {
  reader_ = std::thread([this, call, headers = std::move(headers)] { read(call, headers); });
  reply_ = [&] {
    const Json head = take_type("REPLY");
    return net::Response{head["status"], head["body"], "", head["headers"]};
  }();
}

Subscription::~Subscription() {
  client_.interrupt();
  reader_.join();
}

void Subscription::read(const Json& call, const TextMap& headers) {
  const auto deliver_reply = [&](const net::Response& reply) {
    deliver({{"type", "REPLY"}, {"status", reply.status}, {"body", reply.body}, {"headers", reply.headers}});
  };
  net::RecordDecoder decoder;
  deliver_reply(
      client_.stream(request_of(kScheduler, call, headers), deliver_reply, [&](std::string_view bytes) {
        decoder.feed(bytes, [&](std::string_view record) {
          Json event = Json::parse(record);
          if (event["type"] != "OFFERS") return deliver(std::move(event));
          for (Json& offer : event["offers"]["offers"])
            deliver({{"type", "OFFER"}, {"offer", std::move(offer)}});
        });
        return true;
      }));
  deliver({{"type", "CLOSED"}});
}

void Subscription::deliver(Json event) {
  const std::lock_guard lock(mutex_);
  if (event["type"] == "SUBSCRIBED") framework_id_ = id_in(event["subscribed"], "framework_id");
  events_.push_back(std::move(event));
  changed_.notify_all();
}

Json Subscription::take(const std::function<bool(const Json&)>& wanted) {
  std::unique_lock lock(mutex_);
  auto found = events_.end();
  const auto has_come = [&] {
    return (found = std::find_if(events_.begin(), events_.end(), wanted)) != events_.end();
  };
  if (!changed_.wait_for(lock, kPatience, has_come))
    throw std::runtime_error("the event did not come; these did: " + Json(events_).dump());
  Json event = std::move(*found);
  events_.erase(found);
  return event;
}

Json Subscription::take_type(const std::string& type) {
  return take([&](const Json& event) { return event["type"] == type; });
}

Json Subscription::take_offer(const std::string& hostname) {
  return take([&](const Json& event) {
    return event["type"] == "OFFER" && (hostname.empty() || event["offer"]["hostname"] == hostname);
  })["offer"];
}

Json Subscription::take_status(const std::string& task_id) {
  return take([&](const Json& event) {
    return event["type"] == "UPDATE" && id_in(event["update"]["status"], "task_id") == task_id;
  })["update"]["status"];
}

Json Subscription::follow(const std::string& task_id, const std::string& state) {
  while (true) {
    Json status = take_status(task_id);
    if (status.contains("uuid")) send(acknowledge_call(status));
    const std::string reached = status["state"];
    if (reached == state || !contains({"TASK_STARTING", "TASK_RUNNING", "TASK_KILLING"}, reached))
      return status;
  }
}

const std::string& Subscription::framework_id() {
  std::unique_lock lock(mutex_);
  if (!changed_.wait_for(lock, kPatience, [&] { return !framework_id_.empty(); }))
    throw std::runtime_error("SUBSCRIBED did not come");
  return framework_id_;
}

void Subscription::send(Json call) {
  call["framework_id"] = id_json(framework_id());
  const net::Response reply =
      post(master_, kScheduler, call, {{"Mesos-Stream-Id", reply_.headers.at("mesos-stream-id")}});
  if (reply.status != 202) throw std::runtime_error(std::to_string(reply.status) + " " + reply.body);
}

void wait_until(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error("the condition never held");
    std::this_thread::sleep_for(10ms);
  }
}

}  // namespace offergate::local
