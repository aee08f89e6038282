#include "offergate/mesos/masters.h"
#define THREADED
#include <zookeeper/zookeeper.h>

#include <future>
#include <memory>
#include <span>

#include "offergate/base/error.h"
#include "offergate/codec/json.h"
#include "offergate/spec/admission.h"

namespace offergate::mesos {
namespace {

constexpr int kDefaultPort = 5050;
constexpr Duration kZooKeeperTimeout = 10s;
constexpr std::string_view kContenderPrefix = "json.info_";

struct Connected {
  std::once_flag once;
  std::promise<void> promise;
};

void on_zookeeper_event(zhandle_t* /*handle*/, int type, int state, const char* /*path*/, void* context) {
  auto& connected = *static_cast<Connected*>(context);
  if (type == ZOO_SESSION_EVENT && state == ZOO_CONNECTED_STATE)
    std::call_once(connected.once, [&] { connected.promise.set_value(); });
}

}  // namespace

Masters::Masters(std::string_view address, bool tls) : tls_(tls) {
  std::string text(trim(address));
  if (text.starts_with("file://")) text = trim(read_text_file(text.substr(7)));
  if (text.starts_with("zk://")) {
    read_zookeeper_address(std::string_view(text).substr(5));
    return;
  }
  for (const std::string& part : split(text, ',')) {
    if (part.find("://") != std::string::npos) {
      net::Url& url = fixed_.emplace_back(net::parse_url(part));
      while (url.path.ends_with('/')) url.path.pop_back();
    } else {
      // libmesos also took the master's process id.
      const HostPort master =
          parse_host_port(part.starts_with("master@") ? part.substr(7) : part, kDefaultPort);
      if (master.port == 0) reject("{} names port 0; the usual one is {}", quote(part), kDefaultPort);
      fixed_.push_back({{master.host, master.port, tls}, ""});
    }
    hosts_.push_back(fixed_.back().endpoint.host);
  }
  if (fixed_.empty())
    reject("no master is named; give local, host:port, a URL, zk://host:port/path or file:///path");
}

void Masters::read_zookeeper_address(std::string_view address) {
  if (const size_t at = address.rfind('@'); at != std::string_view::npos) {
    zookeeper_credentials_ = address.substr(0, at);
    address.remove_prefix(at + 1);
  }
  const size_t slash = address.find('/');
  if (slash == std::string_view::npos || slash + 1 == address.size())
    reject("a zk:// address needs a path, like zk://host:2181/mesos");
  if (address.find_first_of(",:; ", slash) != std::string_view::npos)
    reject("a zk:// address has one path, after the last server, like zk://zk-1:2181,zk-2:2181/mesos");
  std::vector<std::string> hosts;
  for (const std::string& part : split(address.substr(0, slash), ',')) {
    const HostPort server = parse_host_port(part, 2181);
    hosts_.push_back(server.host);
    hosts.push_back(fmt::format("{}:{}", server.host, server.port));
  }
  if (hosts.empty()) reject("a zk:// address needs a server, like zk://host:2181/mesos");
  zookeeper_hosts_ = join(hosts, ",");
  zookeeper_path_ = address.substr(slash);
  if (zookeeper_path_.ends_with('/')) zookeeper_path_.pop_back();
}

// The leader is the contender with the lowest number.
std::string Masters::read_leader(const std::function<bool()>& cancelled) const {
  Connected connected;
  const auto ready = connected.promise.get_future();
  const std::unique_ptr<zhandle_t, int (*)(zhandle_t*)> handle(
      zookeeper_init2(zookeeper_hosts_.c_str(), on_zookeeper_event,
                      static_cast<int>(kZooKeeperTimeout.count()), nullptr, &connected, 0,
                      [](const char*) {}),
      zookeeper_close);
  for (Duration waited = 0s; !handle || ready.wait_for(50ms) != std::future_status::ready; waited += 50ms) {
    if (!handle || cancelled() || waited >= kZooKeeperTimeout)
      reject("ZooKeeper at {} does not answer", zookeeper_hosts_);
  }
  if (!zookeeper_credentials_.empty()) {
    zoo_add_auth(handle.get(), "digest", zookeeper_credentials_.data(),
                 static_cast<int>(zookeeper_credentials_.size()), nullptr, nullptr);
  }
  const auto check = [&](int result) {
    if (result != ZOK) reject("cannot read {} in ZooKeeper: {}", zookeeper_path_, zerror(result));
  };
  String_vector children{};
  check(zoo_get_children(handle.get(), zookeeper_path_.c_str(), 0, &children));
  std::string lowest;
  for (const char* child : std::span(children.data, static_cast<size_t>(children.count))) {
    if (std::string_view(child).starts_with(kContenderPrefix) && (lowest.empty() || child < lowest))
      lowest = child;
  }
  deallocate_String_vector(&children);
  if (lowest.empty()) reject("no master is registered under {} in ZooKeeper", zookeeper_path_);
  std::string data(size_t{64} << 10, '\0');
  int length = static_cast<int>(data.size());
  check(zoo_get(handle.get(), (zookeeper_path_ + "/" + lowest).c_str(), 0, data.data(), &length, nullptr));
  data.resize(static_cast<size_t>(std::max(length, 0)));
  return data;
}

std::vector<net::Url> Masters::candidates(const std::function<bool()>& cancelled) const {
  if (!fixed_.empty()) return fixed_;
  try {
    const Json address = parse_json(as_utf8(read_leader(cancelled))).at("address");
    // A certificate names the host; without one, the address needs no DNS.
    const char* key = tls_ || !address.contains("ip") ? "hostname" : "ip";
    return {{{address.at(key).get<std::string>(), address.at("port").get<int>(), tls_}, ""}};
  } catch (const Json::exception&) {
    reject("the leader's node under {} in ZooKeeper holds no address", zookeeper_path_);
  }
}

}  // namespace offergate::mesos
