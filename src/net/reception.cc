#include "reception.h"

#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "offergate/base/error.h"

namespace offergate::net {
namespace {

constexpr uint64_t kListenerId = 0;
constexpr uint64_t kBellId = 1;
constexpr int kBatch = 64;
constexpr std::chrono::milliseconds kTick{250};

Fault overloaded() { return {503, "too many requests are under way; try again"}; }

// Half of the descriptors stay for files, the database and calls to others.
size_t affordable_connections(size_t wanted) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{std::clamp<rlim_t>(2 * wanted, limit.rlim_cur, limit.rlim_max), limit.rlim_max};
  if (setrlimit(RLIMIT_NOFILE, &raised) == 0) limit = raised;
  return std::min<size_t>(wanted, limit.rlim_cur / 2);
}

std::string address_text(const sockaddr_storage& address, socklen_t size) {
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(reinterpret_cast<const sockaddr*>(&address), size, text.data(), text.size(), nullptr, 0,
              NI_NUMERICHOST);
  return text.data();
}

bool has_input(int socket) {
  pollfd wanted{socket, POLLIN, 0};
  return poll(&wanted, 1, 0) == 1;
}

}  // namespace

Reception::Reception(int listener, TlsContext tls, const ServerOptions& options)
    : options_(options),
      tls_(std::move(tls)),
      most_connections_(affordable_connections(options.most_connections)),
      listener_(listener),
      epoll_(epoll_create1(EPOLL_CLOEXEC)),
      bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      last_id_(kBellId) {
  if (epoll_ < 0 || bell_ < 0) {
    for (const int descriptor : {listener_, epoll_, bell_}) close(descriptor);
    reject("cannot listen, as too many files are open; raise the limit");
  }
  fcntl(listener_, F_SETFL, O_NONBLOCK);
  // A client that finds the backlog full tries again only after a second.
  listen(listener_, SOMAXCONN);
  watch(EPOLL_CTL_ADD, listener_, kListenerId, EPOLLIN);
  watch(EPOLL_CTL_ADD, bell_, kBellId, EPOLLIN);
}

Reception::~Reception() {
  if (thread_.joinable()) {
    post([this] { is_stopping_ = true; });
    thread_.join();
  }
  close(listener_);
  pool_.reset();
  close(epoll_);
  close(bell_);
}

void Reception::start(Answer answer, Explain explain) {
  answer_ = std::move(answer);
  explain_ = std::move(explain);
  pool_.emplace(2 * kMostTransfers);
  thread_ = std::thread([this] { run(); });
}

void Reception::run() {
  std::array<epoll_event, kBatch> events{};
  Clock::time_point next_tick;
  while (!is_stopping_) {
    const int count = epoll_wait(epoll_, events.data(), kBatch, handshakes_.empty() ? kTick.count() : 0);
    // In a crowd, newcomers and finished answers do not wait for their place among the events.
    bool has_newcomers = count == kBatch;
    bool has_posts = count == kBatch;
    for (int i = 0; i < count; ++i) {
      const uint64_t id = events[static_cast<size_t>(i)].data.u64;
      has_newcomers |= id == kListenerId;
      has_posts |= id == kBellId;
      notice(id);
    }
    shake_one_hand();
    if (has_posts) run_posted();
    if (has_newcomers) accept_some();
    if (std::exchange(bytes_grew_, false)) free_bytes();
    if (Clock::now() >= next_tick) {
      next_tick = Clock::now() + kTick;
      give_up_late();
      watch(EPOLL_CTL_MOD, listener_, kListenerId, EPOLLIN);
    }
  }
  for (auto next = visitors_.begin(); next != visitors_.end();) {
    Visitor& visitor = (next++)->second;
    if (visitor.stage != Stage::kAnswering) give_up(visitor, {503, "the server is stopping"});
  }
}

void Reception::post(std::function<void()> task) {
  {
    const std::lock_guard lock(posted_mutex_);
    posted_.push_back(std::move(task));
  }
  eventfd_write(bell_, 1);
}

void Reception::run_posted() {
  eventfd_t rings = 0;
  eventfd_read(bell_, &rings);
  std::vector<std::function<void()>> tasks;
  {
    const std::lock_guard lock(posted_mutex_);
    tasks.swap(posted_);
  }
  for (const auto& task : tasks) task();
}

void Reception::watch(int operation, int socket, uint64_t id, uint32_t events) const {
  epoll_event event{events, {.u64 = id}};
  epoll_ctl(epoll_, operation, socket, &event);
}

void Reception::accept_some() {
  for (int i = 0; i < kBatch && has_input(listener_); ++i) {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    const bool has_room = visitors_.size() < most_connections_ || free_sockets();
    const int socket = has_room ? accept4(listener_, reinterpret_cast<sockaddr*>(&address), &size,
                                          SOCK_NONBLOCK | SOCK_CLOEXEC)
                                : -1;
    if (socket < 0) {
      const bool lacks_descriptors = has_room && (errno == EMFILE || errno == ENFILE);
      // The listener stays readable, so it rests until the next tick.
      if (!has_room || (lacks_descriptors && !free_sockets()))
        watch(EPOLL_CTL_MOD, listener_, kListenerId, 0);
      return;
    }
    const uint64_t id = ++last_id_;
    Visitor& visitor = visitors_.try_emplace(id, id, socket, tls_.get()).first->second;
    visitor.peer = address_text(address, size);
    watch(EPOLL_CTL_ADD, socket, id, EPOLLONESHOT);
    enter(visitor, Stage::kReading);
    notice(id);
  }
}

void Reception::notice(uint64_t id) {
  const auto found = visitors_.find(id);
  if (found == visitors_.end()) return;
  Visitor& visitor = found->second;
  if (visitor.stage == Stage::kReading && visitor.connection.is_shaking_hands()) {
    handshakes_.push(visitor.peer, visitor.connection.has_answered_hello(), id);
  } else {
    advance(visitor);
  }
}

// One at a time, so that open connections are served in between.
void Reception::shake_one_hand() {
  if (handshakes_.empty()) return;
  if (const auto found = visitors_.find(handshakes_.pop()); found != visitors_.end()) advance(found->second);
}

void Reception::enter(Visitor& visitor, Stage stage) {
  visitor.stage = stage;
  visitor.since = Clock::now();
  if (stage == Stage::kQueued || stage == Stage::kAnswering) {
    visitor.deadline = Clock::time_point::max();
    return;
  }
  visitor.deadline = visitor.since + (stage == Stage::kWriting ? kReplyPatience : options_.patience);
  visitor.request.emplace(options_.largest_body);
  std::string().swap(visitor.lane.name);
}

// Reads at most one block, so that a fast sender cannot keep the thread. May remove the visitor.
void Reception::advance(Visitor& visitor) {
  if (visitor.stage == Stage::kQueued || visitor.stage == Stage::kAnswering) return;
  Connection& connection = visitor.connection;
  if (connection.flush()) visitor.deadline = Clock::now() + kReplyPatience;
  if (visitor.stage == Stage::kWriting && !connection.has_output() && visitor.may_stay)
    enter(visitor, Stage::kReading);
  if (visitor.stage == Stage::kReading && !connection.has_output()) read_request(visitor);
  if (connection.is_over()) return remove(visitor);
  if (visitor.stage == Stage::kQueued) {
    count_bytes(visitor);
    if (turns_.enter(visitor.lane, visitor.id)) begin_answer(visitor);
    return;
  }
  if (visitor.stage == Stage::kWriting && !connection.has_output()) {
    // Closing with input unread would reset the connection, and the client might never see the reply.
    connection.end_output();
    enter(visitor, Stage::kLeaving);
  }
  if (visitor.stage == Stage::kLeaving) connection.read(block_);
  if (connection.is_over()) return remove(visitor);
  count_bytes(visitor);
  watch(EPOLL_CTL_MOD, connection.socket(), visitor.id,
        EPOLLONESHOT | (connection.waits_to_write() ? EPOLLOUT : EPOLLIN));
}

void Reception::read_request(Visitor& visitor) {
  const std::string earlier = std::exchange(visitor.unread, {});
  std::string_view bytes = earlier.empty() ? visitor.connection.read(block_) : earlier;
  if (bytes.empty()) return;
  RequestReader& request = *visitor.request;
  const bool had_begun = request.has_begun();
  if (const auto fault = request.take(bytes)) return turn_away(visitor, *fault);
  if (request.is_whole()) {
    visitor.unread = bytes;
    visitor.lane = lane_of(request);
    return enter(visitor, Stage::kQueued);
  }
  const bool begins = !had_begun && request.has_begun();
  if (begins) visitor.since = Clock::now();
  // A body may take any time while it moves, but a head has no reason to.
  if (begins || request.has_head()) visitor.deadline = Clock::now() + options_.patience;
  if (request.take_wish_to_continue()) visitor.connection.write("HTTP/1.1 100 Continue\r\n\r\n");
}

void Reception::begin_answer(Visitor& visitor) {
  enter(visitor, Stage::kAnswering);
  count_bytes(visitor);
  pool_->run([this, &visitor] {
    bool has_turn = true;
    const auto end_turn_early = [&] {
      if (std::exchange(has_turn, false)) post([this, &visitor] { end_turn(visitor.lane, false); });
    };
    const bool may_stay = answer_({visitor.connection, *visitor.request, visitor.peer, end_turn_early});
    post([this, &visitor, has_turn, may_stay] {
      if (has_turn) end_turn(visitor.lane, visitor.connection.has_output());
      visitor.may_stay = may_stay;
      enter(visitor, Stage::kWriting);
      advance(visitor);
    });
  });
}

void Reception::end_turn(const Lane& lane, bool reply_was_large) {
  for (const uint64_t id : turns_.leave(lane, reply_was_large)) begin_answer(visitors_.at(id));
}

void Reception::turn_away(Visitor& visitor, const Fault& fault) {
  if (visitor.stage == Stage::kQueued) turns_.stop_waiting(visitor.lane, visitor.id);
  visitor.connection.write(explain_(fault));
  visitor.may_stay = false;
  std::string().swap(visitor.unread);
  enter(visitor, Stage::kWriting);
}

// What handlers hold is bounded by their lanes, and cannot be freed from here.
void Reception::count_bytes(Visitor& visitor) {
  const size_t bytes =
      visitor.stage == Stage::kAnswering
          ? 0
          : visitor.connection.bytes_held() + visitor.request->size() + visitor.unread.size();
  bytes_grew_ |= bytes > visitor.bytes_counted;
  bytes_held_ = bytes_held_ + bytes - std::exchange(visitor.bytes_counted, bytes);
}

void Reception::remove(Visitor& visitor) {
  bytes_held_ -= visitor.bytes_counted;
  visitors_.erase(uint64_t{visitor.id});
}

// Keeps the socket a while where an error can be sent, so that a client that is still sending gets it.
void Reception::give_up(Visitor& visitor, const Fault& fault) {
  if (!visitor.request->has_begun()) return remove(visitor);
  turn_away(visitor, fault);
  advance(visitor);
}

void Reception::give_up_late() {
  const Clock::time_point now = Clock::now();
  for (auto next = visitors_.begin(); next != visitors_.end();) {
    Visitor& visitor = (next++)->second;
    if (visitor.deadline <= now)
      give_up(visitor, {408, "the request came too slowly; send it again without pauses"});
  }
}

// Takes the longest waits, which spares clients that poll or send promptly, and several, as the search is
// slow.
bool Reception::free_sockets() {
  std::vector<Visitor*> waiting;
  for (auto& [id, visitor] : visitors_) {
    if (visitor.stage != Stage::kAnswering) waiting.push_back(&visitor);
  }
  if (waiting.empty()) return false;
  const auto last = waiting.begin() + std::ssize(waiting) / 100;
  std::ranges::nth_element(waiting, last, {}, [](const Visitor* visitor) {
    return std::pair(visitor->stage != Stage::kLeaving, visitor->since);
  });
  std::for_each(waiting.begin(), last + 1, [this](Visitor* visitor) {
    if (visitor->request->has_begun()) turn_away(*visitor, overloaded());
    remove(*visitor);
  });
  return true;
}

void Reception::free_bytes() {
  // Someone is above this share whenever the budget is spent, so small requests are always safe.
  const size_t fair_share = options_.most_buffered / most_connections_;
  while (bytes_held_ > options_.most_buffered) {
    Visitor* oldest = nullptr;
    size_t largest = 0;
    for (auto& [id, visitor] : visitors_) {
      if (visitor.bytes_counted <= fair_share) continue;
      largest = std::max(largest, visitor.bytes_counted);
      if (oldest == nullptr || visitor.since < oldest->since) oldest = &visitor;
    }
    // The largest is left out, so that one message of any size gets through.
    if (oldest == nullptr || bytes_held_ - largest <= options_.most_buffered) return;
    give_up(*oldest, overloaded());
  }
}

}  // namespace offergate::net
