#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>
#include <unordered_map>
#include <vector>

#include "connection.h"
#include "handshake_queue.h"
#include "lanes.h"
#include "offergate/net/server.h"
#include "request_reader.h"
#include "thread_pool.h"

namespace offergate::net {

// How long a client may take none of its reply.
constexpr std::chrono::seconds kReplyPatience{30};
// Files and streams under way. Each keeps a thread, and as many threads again are left for handlers.
constexpr size_t kMostTransfers = 512;

// One whole request, on a thread that may block.
struct Exchange {
  Connection& connection;
  RequestReader& request;
  const std::string& peer;
  // Lets the next request of the lane in, for a reply that takes long to send.
  std::function<void()> end_turn;
};

// Does all waiting for clients on one thread, so that a slow or idle client costs a socket and its bytes,
// never a thread. When sockets or bytes run short, it gives up those who have held them longest.
class Reception {
 public:
  // Writes the reply, and says whether the connection may carry another request.
  using Answer = std::function<bool(const Exchange&)>;
  // A whole HTTP reply. It must not block.
  using Explain = std::function<std::string(const Fault&)>;

  // Owns `listener`, a bound socket. `options` must outlive this.
  Reception(int listener, TlsContext tls, const ServerOptions& options);
  // Waits for running answers.
  ~Reception();

  void start(Answer answer, Explain explain);

 private:
  using Clock = std::chrono::steady_clock;
  enum class Stage { kReading, kQueued, kAnswering, kWriting, kLeaving };

  struct Visitor {
    Visitor(uint64_t id, int socket, SSL_CTX* tls) : id(id), connection(socket, tls) {}

    const uint64_t id;
    Connection connection;  // In kAnswering, this and `request` belong to another thread.
    std::optional<RequestReader> request;
    std::string peer;
    std::string unread;  // Came after the present request.
    Lane lane;
    Stage stage = Stage::kReading;
    bool may_stay = true;
    Clock::time_point since;  // Of the stage, or of the request's first byte.
    Clock::time_point deadline;
    size_t bytes_counted = 0;
  };

  void run();
  void post(std::function<void()> task);
  void run_posted();
  void watch(int operation, int socket, uint64_t id, uint32_t events) const;
  void accept_some();
  void notice(uint64_t id);
  void shake_one_hand();

  void enter(Visitor& visitor, Stage stage);
  void advance(Visitor& visitor);
  void read_request(Visitor& visitor);
  void begin_answer(Visitor& visitor);
  void end_turn(const Lane& lane, bool reply_was_large);
  void turn_away(Visitor& visitor, const Fault& fault);
  void count_bytes(Visitor& visitor);
  void remove(Visitor& visitor);

  void give_up(Visitor& visitor, const Fault& fault);
  void give_up_late();
  bool free_sockets();
  void free_bytes();

  const ServerOptions& options_;
  const TlsContext tls_;
  const size_t most_connections_;
  const int listener_;
  const int epoll_;
  const int bell_;
  Answer answer_;
  Explain explain_;

  std::unordered_map<uint64_t, Visitor> visitors_;
  uint64_t last_id_;
  size_t bytes_held_ = 0;
  bool bytes_grew_ = false;
  HandshakeQueue handshakes_;
  Turns turns_;
  Connection::Block block_{};
  bool is_stopping_ = false;

  std::mutex posted_mutex_;
  std::vector<std::function<void()>> posted_;
  std::optional<ThreadPool> pool_;
  std::thread thread_;
};

}  // namespace offergate::net
