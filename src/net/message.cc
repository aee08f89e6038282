#include "offergate/net/message.h"

#include <arpa/inet.h>

#include "offergate/base/error.h"

namespace offergate::net {

std::string Endpoint::url() const {
  const bool is_v6 = host.find(':') != std::string::npos;
  return fmt::format("{}://{}:{}", tls ? "https" : "http", is_v6 ? "[" + host + "]" : host, port);
}

std::string host_of(std::string_view authority) {
  if (const size_t scheme = authority.find("://"); scheme != std::string_view::npos)
    authority.remove_prefix(scheme + 3);
  if (authority.starts_with('[')) return lower(authority.substr(1, authority.find(']') - 1));
  return lower(authority.substr(0, authority.find(':')));
}

Url parse_url(std::string_view text) {
  const bool tls = text.starts_with("https://");
  if (!tls && !text.starts_with("http://")) reject("{} is not an http:// or https:// URL", quote(text));
  const std::string_view rest = text.substr(tls ? 8 : 7);
  const std::string_view authority = rest.substr(0, rest.find('/'));
  if (authority.find('@') != std::string_view::npos)
    reject("a URL cannot carry credentials here; remove the part before '@'");
  Url url{{host_of(authority), tls ? 443 : 80, tls}, std::string(rest.substr(authority.size()))};
  if (const size_t colon = authority.rfind(':');
      colon != std::string_view::npos && !authority.ends_with(']')) {
    const int64_t port = to_integer(authority.substr(colon + 1)).value_or(0);
    url.endpoint.port = port > 0 && port <= 65535 ? static_cast<int>(port) : 0;
  }
  const bool bracketed = authority.starts_with('[') && authority.find(']') != std::string_view::npos;
  if (url.endpoint.host.empty() || url.endpoint.port == 0 || has_control_characters(text) ||
      url.endpoint.host.find_first_of(bracketed ? " ?#[" : " ?#[]:") != std::string::npos) {
    reject("{} has no valid host and port", quote(text));
  }
  return url;
}

std::string encode_path(std::string_view path) {
  std::string encoded;
  for (char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || std::string_view("-._~/").find(c) != std::string_view::npos;
    if (plain) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

bool is_loopback(std::string_view host) {
  if (host.starts_with("::ffff:")) host.remove_prefix(7);
  in_addr address{};
  if (inet_pton(AF_INET, std::string(host).c_str(), &address) == 1)
    return ntohl(address.s_addr) >> 24U == 127;
  return host == "localhost" || host == "::1";
}

}  // namespace offergate::net
