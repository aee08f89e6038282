#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

namespace offergate::net {

// Orders TLS handshakes that can go on, since a crowd of them is seconds of computing. Addresses take turns.
// Within one, those half done go first and then the newest, so that a newcomer passes a backlog.
class HandshakeQueue {
 public:
  bool empty() const { return by_peer_.empty(); }
  void push(const std::string& peer, bool is_half_done, uint64_t id) {
    by_peer_[peer].emplace(is_half_done, id);
  }

  uint64_t pop() {
    auto next = by_peer_.upper_bound(last_peer_);
    if (next == by_peer_.end()) next = by_peer_.begin();
    auto& [peer, handshakes] = *next;
    last_peer_ = peer;
    const uint64_t id = handshakes.extract(std::prev(handshakes.end())).value().second;
    if (handshakes.empty()) by_peer_.erase(next);
    return id;
  }

 private:
  std::map<std::string, std::set<std::pair<bool, uint64_t>>> by_peer_;
  std::string last_peer_;
};

}  // namespace offergate::net
