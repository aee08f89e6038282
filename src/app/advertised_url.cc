#include "advertised_url.h"

#include <netdb.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "offergate/base/error.h"
#include "offergate/mesos/masters.h"

namespace offergate::app {
namespace {

bool is_every_address(const std::string& host) { return host == "0.0.0.0" || host == "::"; }

// Connecting a datagram socket sends nothing, and makes the kernel choose a route. "" when there is none.
std::string own_address_towards(const std::string& host, int family) {
  const addrinfo wanted{.ai_family = family, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(host.c_str(), "5050", &wanted, &found) != 0) return "";
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> peers(found, freeaddrinfo);
  for (const addrinfo* peer = peers.get(); peer != nullptr; peer = peer->ai_next) {
    const int probe = socket(peer->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (probe < 0) continue;
    sockaddr_storage storage{};
    auto* own = reinterpret_cast<sockaddr*>(&storage);
    socklen_t length = sizeof storage;
    std::array<char, NI_MAXHOST> text{};
    const bool has_route =
        connect(probe, peer->ai_addr, peer->ai_addrlen) == 0 && getsockname(probe, own, &length) == 0 &&
        getnameinfo(own, length, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0;
    close(probe);
    if (has_route) return text.data();
  }
  return "";
}

}  // namespace

std::string url_towards_cluster(const Settings& settings, net::Endpoint own) {
  if (settings.has_built_in_master() || !is_every_address(own.host)) return "";
  const int family = own.host == "::" ? AF_UNSPEC : AF_INET;
  const mesos::Masters masters(settings.master, settings.master_tls);
  for (const std::string& host : masters.hosts()) {
    own.host = own_address_towards(host, family);
    if (own.host.empty()) continue;
    if (net::is_loopback(own.host)) return "";
    spdlog::info("advertise_url is not set, so agents are sent to {}, from where {} is reached", own.url(),
                 host);
    return own.url();
  }
  reject(
      "advertise_url: there is no route to {}, so the gateway cannot tell at which of its addresses agents "
      "reach it; check master, or set this to a URL like http://gateway.example.org:{}",
      join(masters.hosts(), " or "), own.port);
}

std::string url_for_agents(const Settings& settings, net::Endpoint own) {
  if (!settings.advertise_url.empty()) return settings.advertise_url;
  if (is_every_address(own.host)) own.host = "127.0.0.1";
  if (!settings.has_built_in_master() && net::is_loopback(own.host)) {
    spdlog::warn(
        "agents are sent to {}, so applications and workers with private files start only on this machine; "
        "for "
        "other machines, {}",
        own.url(),
        settings.guard.listens_on_loopback ? "set listen and token_file, or advertise_url"
                                           : "set advertise_url");
  }
  return own.url();
}

}  // namespace offergate::app
