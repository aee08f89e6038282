#pragma once

#include <gmock/gmock.h>

#include "allocator.h"
#include "events.h"
#include "frameworks.h"
#include "messages.h"
#include "offergate/base/text.h"

namespace offergate::local {

// The master's logic with a clock that the test turns, and a runner that only takes notes.
class Simulation : public testing::Test, private Runner {
 protected:
  struct Scheduler {
    std::string id;
    std::shared_ptr<Stream> stream;
    std::vector<Json> events;
    bool closed = false;
  };

  void start(const std::string& agents = R"([{"hostname": "a", "resources": "cpus:4;mem:4096"}])",
             bool with_runner = false) {
    cluster_.emplace(parse_agents(agents), net::Endpoint{"127.0.0.1", 5050}, 15s,
                     with_runner ? static_cast<Runner*>(this) : nullptr);
  }

  Scheduler& join(const Json& info = framework_info(), const std::vector<std::string>& suppressed = {}) {
    Scheduler& scheduler = schedulers_.emplace_back();
    scheduler.stream = subscribe(*cluster_, read_call(subscribe_call(info, suppressed).dump()));
    for (const Json& event : take(scheduler, "SUBSCRIBED")) scheduler.id = id_in(event, "framework_id");
    return scheduler;
  }

  Scheduler& rejoin(const std::string& id, Json info = framework_info()) {
    info["id"] = id_json(id);
    return join(info);
  }

  void send(const Scheduler& scheduler, Json call) {
    call["framework_id"] = id_json(scheduler.id);
    serve_call(*cluster_, read_call(call.dump()), scheduler.stream->id());
  }

  void pass(Duration time) {
    cluster_->now += time;
    run_round(*cluster_);
  }

  // Removes the events of one type, and returns their bodies.
  std::vector<Json> take(Scheduler& scheduler, const std::string& type) {
    while (!cluster_->to_offer.empty()) allocate(*cluster_);
    net::RecordDecoder().feed(scheduler.stream->take(0s).value_or(""), [&](std::string_view record) {
      scheduler.events.push_back(Json::parse(record));
    });
    scheduler.closed = !scheduler.stream->take(0s);
    std::vector<Json> bodies;
    std::erase_if(scheduler.events, [&](const Json& event) {
      if (event["type"] == type) bodies.push_back(event.value(lower(type), Json()));
      return event["type"] == type;
    });
    return bodies;
  }

  std::vector<Json> offers(Scheduler& scheduler) {
    std::vector<Json> all;
    for (const Json& event : take(scheduler, "OFFERS"))
      all.insert(all.end(), event["offers"].begin(), event["offers"].end());
    return all;
  }

  Json offer(Scheduler& scheduler) { return only(offers(scheduler)); }
  Json status(Scheduler& scheduler) { return only(take(scheduler, "UPDATE"))["status"]; }
  std::string error(Scheduler& scheduler) { return only(take(scheduler, "ERROR"))["message"]; }

  // Launches a task from the one offer that waits.
  void launch(Scheduler& scheduler, const std::string& task_id, double refuse_seconds = 0) {
    const Json held = offer(scheduler);
    send(scheduler, launch_call(held, {task_for(held, task_id)}, refuse_seconds));
  }

  // Acknowledges updates until none comes, and returns their states.
  std::string states(Scheduler& scheduler) {
    std::vector<std::string> seen;
    for (std::vector<Json> updates; !(updates = take(scheduler, "UPDATE")).empty();) {
      for (const Json& update : updates) {
        seen.push_back(update["status"]["state"]);
        if (update["status"].contains("uuid")) send(scheduler, acknowledge_call(update["status"]));
      }
    }
    return offergate::join(seen, " ");
  }

  static Json only(const std::vector<Json>& items) {
    if (items.size() != 1) throw std::runtime_error("expected one, got " + Json(items).dump());
    return items[0];
  }

  std::optional<Cluster> cluster_;
  std::vector<std::pair<uint64_t, Job>> started_;
  std::vector<Duration> graces_;

 private:
  void start(uint64_t key, Job job) override { started_.emplace_back(key, std::move(job)); }
  void stop(uint64_t /*key*/, Duration grace) override { graces_.push_back(grace); }

  std::deque<Scheduler> schedulers_;
};

}  // namespace offergate::local
