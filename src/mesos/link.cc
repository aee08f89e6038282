#include "offergate/mesos/link.h"

#include <deque>
#include <map>
#include <random>

#include "capacity_reader.h"
#include "lane.h"
#include "offergate/base/error.h"
#include "offergate/net/recordio.h"
#include "offergate/net/secrets.h"
#include "post.h"
#include "redirect.h"

namespace offergate::mesos {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration kFirstPause = 200ms;
constexpr Duration kLongestPause = 15s;
constexpr Duration kSubscribeTimeout = 15s;
// Calls also fail when a successor has taken over. The ERROR that says so must have time to arrive, or we
// would subscribe again and evict it.
constexpr Duration kLastWords = 500ms;
// One heartbeat may be late.
constexpr int kHeartbeatsUntilOverdue = 2;

std::string describe(const net::Response& reply) {
  if (reply.status == 0) return reply.body;
  const char* cure = reply.status == 401
                         ? " (check mesos.principal and mesos.secret_file, or mesos.authorization_file)"
                         : "";
  return fmt::format("HTTP {}: {}{}", reply.status, printable(reply.body.substr(0, 500)), cure);
}

}  // namespace

std::string LinkSettings::authorization() const {
  if (authorization_file.empty())
    return secret.empty() ? "" : "Basic " + net::base64(framework.principal + ":" + secret);
  std::string value(trim(read_text_file(authorization_file)));
  if (value.find_first_of(" =") == std::string::npos || has_control_characters(value)) {
    reject("{} must hold one line, the value of the Authorization header, like token=TOKEN or Bearer TOKEN",
           authorization_file);
  }
  return value;
}

net::ClientOptions LinkSettings::client_options(Duration silence) const {
  return {.ca_file = ca_file,
          .silence_timeout = silence,
          .certificate_file = certificate_file,
          .key_file = key_file};
}

class Link::Parts {
 public:
  Parts(Masters masters, LinkSettings settings, std::function<void(Event)> on_event)
      : masters_(std::move(masters)),
        settings_(std::move(settings)),
        on_event_(std::move(on_event)),
        subscriber_([this] { keep_subscribed(); }),
        watchdog_([this] { watch(); }) {}

  ~Parts() {
    change_wish([&] { closing_ = true; });
    subscriber_.join();
    watchdog_.join();
  }
  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  void subscribe(const std::string& framework_id) {
    change_wish([&] {
      framework_id_ = framework_id;
      wanted_ = true;
    });
  }

  void pause() {
    change_wish([&] { wanted_ = false; });
  }

  void send(uint64_t number, std::vector<Call> calls) {
    const std::lock_guard lock(mutex_);
    if (!stream_ || !stream_->lanes || stream_->number != number || !is_sound(*stream_)) return;
    Stream& stream = *stream_;
    Lanes& lanes = *stream.lanes;
    std::deque<Call> kills;
    for (Call& call : calls) {
      if (std::holds_alternative<call::Kill>(call)) {
        kills.push_back(std::move(call));
        continue;
      }
      if (auto* decline = std::get_if<call::Decline>(&call)) {
        queue_decline(stream, std::move(*decline));
        continue;
      }
      Lane& lane = lanes.lane_of(call);
      const auto* accept = std::get_if<call::Accept>(&call);
      const auto push = accept != nullptr && accept->is_urgent ? &Lane::push_urgent : &Lane::push;
      // A REVIVE clears the filters of earlier declines only.
      if (&lane == &lanes.calls && accept == nullptr) lanes.declines.clear();
      (lane.*push)([this, &stream, call = std::move(call)](net::Client& client) {
        deliver(stream, client, call);
        return false;
      });
    }
    if (kills.empty()) return;
    // Batches take turns, so that one worker's KILL does not wait for all those of a large pool.
    Lane::Job batch = [this, &stream, kills = std::move(kills)](net::Client& client) mutable {
      deliver(stream, client, kills.front());
      kills.pop_front();
      return !kills.empty();
    };
    // A batch first queues with the other calls. So no KILL overtakes the ACCEPT of its task, or the REVIVE
    // that asks for its room.
    lanes.calls.push([&lanes, batch = std::move(batch)](net::Client&) mutable {
      lanes.kills.push(std::move(batch));
      return false;
    });
  }

  Contact contact() {
    const std::lock_guard lock(mutex_);
    const bool is_subscribed = stream_ && stream_->lanes && is_sound(*stream_);
    const bool is_current = is_subscribed && Clock::now() - heard_at_ < kHeartbeatsUntilOverdue * heartbeat_;
    return {heard_at_, wanted_, is_subscribed, is_current, is_new_};
  }

  void flush(Duration limit) {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<Stream> stream = stream_;
    const std::shared_ptr<Lanes> lanes = stream ? stream->lanes : nullptr;
    lock.unlock();
    if (!lanes) return;
    const auto deadline = Clock::now() + limit;
    for (Lane* lane : {&lanes->calls, &lanes->kills, &lanes->starts, &lanes->stops, &lanes->ends})
      lane->drain(deadline);
  }

 private:
  struct Lanes {
    Lanes(const net::Endpoint& master, const net::ClientOptions& options)
        : kills(master, options),
          calls(master, options),
          starts(master, options),
          stops(master, options),
          ends(master, options),
          capacity(master, options) {}

    Lane& lane_of(const Call& call) {
      if (std::holds_alternative<call::ReadCapacity>(call)) return capacity;
      const auto* acknowledge = std::get_if<call::Acknowledge>(&call);
      if (acknowledge == nullptr) return calls;
      if (acknowledge->state == TaskState::kKilling) return stops;
      return acknowledge->state < TaskState::kKilling ? starts : ends;
    }

    // Those at the end of `calls` that later ones may still join, by their filter. The mutex guards it.
    std::map<Duration, std::shared_ptr<call::Decline>> declines;
    Lane kills;  // It must outlive `calls`, which feeds it.
    Lane calls;
    // Acknowledgements. A task's next update comes only after the last was acknowledged, and each KILL brings
    // two, so in one lane they would pile up in front of a new task's.
    Lane starts;
    Lane stops;
    Lane ends;
    Lane capacity;
  };

  // One SUBSCRIBE. The members from `silence_allowed` on are guarded by the mutex.
  struct Stream {
    Stream(net::Url url, const net::ClientOptions& options, uint64_t serial, uint64_t for_wish,
           const std::vector<std::string>& roles)
        : master(std::move(url)),
          client(master.endpoint, options),
          number(serial),
          wish(for_wish),
          capacity(roles) {}
    net::Url master;
    net::Client client;
    uint64_t number;
    uint64_t wish;
    CapacityReader capacity;    // Only its lane uses it.
    std::string authorization;  // At its start.
    std::string stream_id;
    std::string framework_id;
    Duration silence_allowed = kSubscribeTimeout;
    Clock::time_point deadline = Clock::now() + kSubscribeTimeout;
    std::string failure;  // The first thing that went wrong.
    std::shared_ptr<Lanes> lanes;
  };

  template <typename Change>
  void change_wish(const Change& change) {
    const std::lock_guard lock(mutex_);
    change();
    ++wish_;
    changed_.notify_all();
  }

  bool may_act() const { return !settings_.may_act || settings_.may_act(); }
  bool is_wanted(const Stream& stream) const { return stream.wish == wish_; }
  // A stream that has failed is still read until its deadline, but only for an ERROR.
  bool is_sound(const Stream& stream) const { return is_wanted(stream) && stream.failure.empty(); }
  bool is_over(const Stream& stream) const { return !is_wanted(stream) || Clock::now() >= stream.deadline; }

  // A token can be renewed under a live subscription. While its file is being replaced, the last one serves.
  net::Request addressed(const Stream& stream, net::Request request) const {
    std::string authorization = stream.authorization;
    try {
      if (!settings_.authorization_file.empty()) authorization = settings_.authorization();
    } catch (const Refusal&) {
    }
    if (!authorization.empty()) request.headers["Authorization"] = authorization;
    request.path.insert(0, stream.master.path);
    return request;
  }

  net::Request scheduler_request(const Stream& stream, std::string body) const {
    return addressed(stream, post(kSchedulerPath, std::move(body), ""));
  }

  // With the mutex held.
  void fail(Stream& stream, const std::string& cause, Duration grace = 0s) {
    if (stream.failure.empty()) stream.failure = cause;
    stream.deadline = std::min(stream.deadline, Clock::now() + grace);
    changed_.notify_all();
  }

  void emit(const Stream& stream, Event event) {
    const std::lock_guard lock(mutex_);
    if (is_sound(stream)) on_event_(std::move(event));
  }

  // With the mutex held. Each task that ends brings an offer, and a DECLINE for each would hold launches up.
  void queue_decline(Stream& stream, call::Decline decline) {
    Lanes& lanes = *stream.lanes;
    std::shared_ptr<call::Decline>& queued = lanes.declines[decline.refuse];
    if (queued) {
      queued->offer_ids.insert(queued->offer_ids.end(), decline.offer_ids.begin(), decline.offer_ids.end());
      return;
    }
    queued = std::make_shared<call::Decline>(std::move(decline));
    lanes.calls.push([this, &stream, &lanes, own = queued](net::Client& client) {
      std::unique_lock lock(mutex_);
      std::erase_if(lanes.declines, [&](const auto& entry) { return entry.second == own; });
      lock.unlock();
      deliver(stream, client, std::move(*own));
      return false;
    });
  }

  void read_capacity(Stream& stream, net::Client& client, const call::ReadCapacity& call) {
    emit(stream, stream.capacity.read(call, stream.framework_id, [&](net::Request request) {
      if (const std::lock_guard lock(mutex_); !is_sound(stream)) return net::Response{0};
      return client.send(addressed(stream, std::move(request)));
    }));
  }

  void deliver(Stream& stream, net::Client& client, const Call& call) {
    // No call may overtake one that failed.
    if (const std::lock_guard lock(mutex_); !is_sound(stream) || !may_act()) return;
    if (const auto* read = std::get_if<call::ReadCapacity>(&call))
      return read_capacity(stream, client, *read);
    net::Request request =
        scheduler_request(stream, encode_call(call, stream.framework_id, settings_.launch));
    request.headers["Mesos-Stream-Id"] = stream.stream_id;
    const net::Response reply = client.send(request);
    if (reply.status / 100 == 2) {
      if (std::optional<event::Sent> receipt = receipt_for(call)) emit(stream, std::move(*receipt));
      return;
    }
    // A launch that the master cannot even parse would otherwise be tried again without end or back-off.
    const auto* accept = std::get_if<call::Accept>(&call);
    if (accept != nullptr && reply.status == 400 && reply.body.starts_with("Failed to")) {
      for (const TaskLaunch& task : accept->tasks)
        emit(stream,
             event::Update{.task_id = task.id(), .state = TaskState::kError, .message = describe(reply)});
    }
    const std::lock_guard lock(mutex_);
    fail(stream, "a call failed: " + describe(reply), kLastWords);
  }

  void receive(Stream& stream, Event event) {
    const std::lock_guard lock(mutex_);
    const auto* error = std::get_if<event::Error>(&event);
    if (error != nullptr ? !is_wanted(stream) : !is_sound(stream)) return;
    if (auto* subscribed = std::get_if<event::Subscribed>(&event)) {
      if (stream.lanes) return;
      framework_id_ = stream.framework_id = subscribed->framework_id;
      subscribed->subscription = stream.number;
      subscribed->master_url = stream.master.endpoint.url() + stream.master.path;
      stream.silence_allowed = settings_.missed_heartbeats * subscribed->heartbeat;
      stream.deadline = Clock::now() + stream.silence_allowed;
      heartbeat_ = subscribed->heartbeat;
      stream.lanes =
          std::make_shared<Lanes>(stream.master.endpoint, settings_.client_options(settings_.call_timeout));
      changed_.notify_all();
    } else if (error != nullptr) {
      // Subscribing again would evict our successor, or be refused for ever.
      if (error->removed() || error->failed_over()) wanted_ = false;
      stream.failure.clear();  // It explains any call that failed before.
      fail(stream, "the master refuses the framework: " + printable(error->message));
    }
    if (error == nullptr) heard_at_ = Clock::now();
    is_new_ = false;
    if (!std::holds_alternative<event::Ignored>(event)) on_event_(std::move(event));
  }

  net::Response run_stream(Stream& stream, const std::string& framework_id) {
    net::RecordDecoder decoder;
    const auto on_headers = [&](const net::Response& head) {
      if (const auto id = head.headers.find("mesos-stream-id"); id != head.headers.end())
        stream.stream_id = id->second;
    };
    return stream.client.stream(
        scheduler_request(stream, encode_subscribe(settings_.framework, framework_id)), on_headers,
        [&](std::string_view bytes) {
          try {
            decoder.feed(bytes, [&](std::string_view record) { receive(stream, decode_event(record)); });
          } catch (const Refusal& refusal) {
            const std::lock_guard lock(mutex_);
            fail(stream, refusal.what());
          }
          const std::lock_guard lock(mutex_);
          if (is_sound(stream)) stream.deadline = Clock::now() + stream.silence_allowed;
          return !is_over(stream);
        });
  }

  struct Attempt {
    std::string cause;
    bool subscribed = false;
  };

  Attempt try_master(net::Url master, uint64_t wish) {
    const std::string authorization = settings_.authorization();
    for (int redirects = 0;; ++redirects) {
      std::unique_lock lock(mutex_);
      if (wish != wish_) return {};
      if (!may_act()) return {"this gateway no longer leads"};
      // The watchdog measures silence, because only the stream tells how long the heartbeats are apart.
      const auto stream = stream_ = std::make_shared<Stream>(master, settings_.client_options(24h),
                                                             ++streams_, wish, settings_.framework.roles);
      stream->authorization = authorization;
      const std::string framework_id = framework_id_;
      changed_.notify_all();
      lock.unlock();
      const net::Response reply = run_stream(*stream, framework_id);

      lock.lock();
      fail(*stream, reply.status == 200 ? "the master closed the stream" : describe(reply));
      Attempt attempt{master.endpoint.url() + ": " + stream->failure, stream->lanes != nullptr};
      if (attempt.subscribed && wish == wish_) on_event_(event::Disconnected{attempt.cause});
      std::shared_ptr<Lanes> lanes = std::move(stream->lanes);
      stream_.reset();
      lock.unlock();
      lanes.reset();
      const auto location = reply.headers.find("location");
      if (reply.status != 307 || location == reply.headers.end() || redirects == kMostRedirects)
        return attempt;
      try {
        master = leader_from(location->second, master.endpoint.tls);
      } catch (const Refusal& refusal) {
        return {master.endpoint.url() + ": " + refusal.what()};
      }
    }
  }

  Attempt try_all(uint64_t wish) {
    std::vector<std::string> causes;
    try {
      const auto cancelled = [&] {
        const std::lock_guard lock(mutex_);
        return wish != wish_;
      };
      for (const net::Url& master : masters_.candidates(cancelled)) {
        Attempt attempt = try_master(master, wish);
        if (attempt.subscribed) return attempt;
        causes.push_back(std::move(attempt.cause));
        const std::lock_guard lock(mutex_);
        if (!wanted_) break;
      }
    } catch (const Refusal& refusal) {
      causes.emplace_back(refusal.what());
    }
    return {"cannot subscribe to a Mesos master: " + join(causes, "; ")};
  }

  void keep_subscribed() {
    std::minstd_rand jitter(std::random_device{}());
    Duration pause = kFirstPause;
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return wanted_ || closing_; });
      if (closing_) return;
      const uint64_t wish = wish_;
      const auto began = Clock::now();
      lock.unlock();
      const Attempt attempt = try_all(wish);
      lock.lock();
      is_new_ = false;
      if (wish == wish_ && !attempt.subscribed) on_event_(event::Disconnected{attempt.cause});
      // A subscription that breaks at once does not reset the back-off.
      const bool lasted = attempt.subscribed && Clock::now() - began > pause + kLastWords;
      pause = lasted || wish != wish_ ? kFirstPause : std::min(pause * 2, kLongestPause);
      changed_.wait_for(lock, pause * (50 + jitter() % 51) / 100, [&] { return wish != wish_; });
    }
  }

  // Breaks a stream that is silent, has failed or is no longer wanted.
  void watch() {
    std::unique_lock lock(mutex_);
    while (stream_ || !closing_) {
      const std::shared_ptr<Stream> stream = stream_;
      if (!stream) {
        changed_.wait(lock);
      } else if (!is_over(*stream)) {
        changed_.wait_until(lock, Clock::time_point(stream->deadline));
      } else {
        fail(*stream, "silent for " + format_duration(stream->silence_allowed));
        lock.unlock();
        stream->client.interrupt();
        lock.lock();
        changed_.wait_for(lock, 20ms);
      }
    }
  }

  const Masters masters_;
  const LinkSettings settings_;
  const std::function<void(Event)> on_event_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool wanted_ = false;
  bool closing_ = false;
  uint64_t wish_ = 0;  // Counts changes to what the owner wants; a stream of an older wish must end.
  uint64_t streams_ = 0;
  std::string framework_id_;
  Clock::time_point heard_at_ = Clock::now();
  Duration heartbeat_{};
  bool is_new_ = true;
  std::shared_ptr<Stream> stream_;

  std::thread subscriber_;
  std::thread watchdog_;
};

Link::Link(Masters masters, LinkSettings settings, std::function<void(Event)> on_event)
    : parts_(std::make_unique<Parts>(std::move(masters), std::move(settings), std::move(on_event))) {}
Link::~Link() = default;
void Link::subscribe(const std::string& framework_id) { parts_->subscribe(framework_id); }
void Link::pause() { parts_->pause(); }
void Link::send(uint64_t subscription, std::vector<Call> calls) {
  parts_->send(subscription, std::move(calls));
}
Contact Link::contact() const { return parts_->contact(); }
void Link::flush(Duration limit) { parts_->flush(limit); }

}  // namespace offergate::mesos
