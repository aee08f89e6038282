#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "offergate/base/text.h"

// HTTP messages. Only the two files that implement Server and Client include cpp-httplib, which is slow to
// compile.
namespace offergate::net {

struct Request {
  std::string method;
  std::string path;  // Decoded in a server; as it goes on the wire in a client.
  TextMap headers;   // A server gives names in lower case.
  std::string body;
  TextMap query;
  std::string peer;  // The IP address at the other end.

  std::string header(std::string_view name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
};

// Takes the next bytes of a stream. False when the other side wants no more.
using Sink = std::function<bool(std::string_view)>;

struct Response {
  int status = 200;  // In a client, 0 means that the exchange failed and `body` says why.
  std::string body;
  std::string content_type;
  TextMap headers;  // A client gives names in lower case.

  // A server can send one of these in place of `body`.
  std::filesystem::path file;
  std::function<bool(const Sink&)> stream;  // Called until it returns false, and must return now and then.
  std::shared_ptr<void> guard;              // Lives until the file or stream has been sent.
};

struct Endpoint {
  std::string host;
  int port = 0;
  bool tls = false;

  std::string url() const;
};

struct Url {
  Endpoint endpoint;
  std::string path;  // Empty or beginning with '/'.
};

// Reads an http or https URL. Refuses anything else.
Url parse_url(std::string_view text);
// Percent-encodes all but unreserved characters and '/'.
std::string encode_path(std::string_view path);
// By name or literal address, without asking DNS.
bool is_loopback(std::string_view host);
// The host of a Host header or an origin, in lower case and without port or brackets.
std::string host_of(std::string_view authority);

}  // namespace offergate::net
