#pragma once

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
  // The reply for a request that never reaches the handler, or that it throws on.
  std::function<Response(int status, const std::string& cause)> on_error;
};

// An HTTP server with a thread for each connection.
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
