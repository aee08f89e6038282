#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>

#include "offergate/net/message.h"

namespace offergate::net {

struct ServerOptions {
  std::string host = "127.0.0.1";
  int port = 0;                  // 0 takes a free one.
  std::string certificate_file;  // With `key_file`, serves HTTPS.
  std::string key_file;
  size_t largest_body = size_t{1} << 20;
  // The reply for a request that never reaches the handler, or that it throws on. It must not block.
  std::function<Response(int status, const std::string& cause)> on_error;
  // For a request's head, for a pause in its body, and between requests.
  std::chrono::milliseconds patience = std::chrono::seconds(10);
  // The server raises the process's limit of open files to twice this, or else makes do with half the limit.
  size_t most_connections = 4096;
  // Bytes of unfinished handshakes, waiting requests and unread replies, apart from the largest.
  size_t most_buffered = size_t{48} << 20;
};

// An HTTP server on which a slow or idle client keeps no thread, except while it is sent a file or stream.
class Server {
 public:
  using Handler = std::function<Response(const Request&)>;

  // Binds at once, so that the port is known, and refuses an address or certificate that cannot be used.
  explicit Server(ServerOptions options);
  // Waits for running handlers.
  ~Server();
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;

  const Endpoint& endpoint() const;
  // `handler` runs on many threads at once.
  void start(Handler handler);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace offergate::net
