#pragma once

#include <functional>
#include <memory>
#include <string>

#include "offergate/base/units.h"
#include "offergate/net/message.h"

namespace offergate::net {

struct ClientOptions {
  std::string
      ca_file;  // Empty for the system's authorities. The certificate and its host name are always verified.
  std::string user;  // For Basic authentication.
  std::string password;
  Duration connect_timeout = 3s;
  Duration silence_timeout = 30s;
  Duration total_timeout = 0s;   // For each exchange. 0 for none.
  std::string certificate_file;  // With `key_file`, to show to the server.
  std::string key_file;
  std::string ip;                  // Where to connect, in place of asking DNS for the host.
  std::string pinned_certificate;  // The fingerprint of the only one to accept, whoever has signed it and for
                                   // what name.
};

// One keep-alive connection. It follows no redirect and repeats no request.
class Client {
 public:
  Client(const Endpoint& endpoint, const ClientOptions& options);
  ~Client();
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;

  Response send(const Request& request);
  // A 200's body goes to `sink` as it arrives, after `on_headers`; any other body is returned.
  Response stream(const Request& request, const std::function<void(const Response&)>& on_headers,
                  const Sink& sink);
  // Why the last exchange had the status 0. Only after kNoReply can the server have seen the request.
  enum class Fault { kNoConnection, kUntrusted, kNoReply };
  Fault fault() const;
  // From any thread: breaks the request in flight. One that has not yet begun is not affected.
  void interrupt();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace offergate::net
