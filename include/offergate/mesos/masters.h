#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "offergate/net/message.h"

namespace offergate::mesos {

// Where to look for the leading master: "host:port,...", URLs, "zk://[user:password@]host:port,.../path",
// or "file:///path" to a file that holds one of those.
class Masters {
 public:
  // `tls` applies to addresses without a scheme. Refuses a malformed address.
  Masters(std::string_view address, bool tls);

  // The masters to try, in order. With ZooKeeper that is the leader alone, and it refuses when there is none.
  std::vector<net::Url> candidates(const std::function<bool()>& cancelled) const;
  // Of the masters, or of ZooKeeper's servers.
  const std::vector<std::string>& hosts() const { return hosts_; }
  bool uses_tls() const { return fixed_.empty() ? tls_ : fixed_.front().endpoint.tls; }

 private:
  void read_zookeeper_address(std::string_view address);
  std::string read_leader(const std::function<bool()>& cancelled) const;

  bool tls_;
  std::vector<net::Url> fixed_;
  std::vector<std::string> hosts_;
  std::string zookeeper_hosts_;
  std::string zookeeper_path_;
  std::string zookeeper_credentials_;
};

}  // namespace offergate::mesos
