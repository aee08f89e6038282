#include "offergate/mesos/probe.h"

#include <chrono>

#include "post.h"
#include "redirect.h"

namespace offergate::mesos {
namespace {

constexpr Duration kProbeTimeout = 2s;
constexpr Duration kLongestLookup = 3s;

}  // namespace

bool Probe::reaches_master() {
  std::vector<std::string> tried;
  try {
    if (last_reached_ && leads_to_master(*last_reached_, tried)) return true;
    const auto deadline = std::chrono::steady_clock::now() + kLongestLookup;
    const auto is_late = [&] { return std::chrono::steady_clock::now() > deadline; };
    for (const net::Url& master : masters_.candidates(is_late)) {
      if (leads_to_master(master, tried)) return true;
    }
    return false;
  } catch (const Refusal&) {
    return false;
  }
}

// Mesos looks at the method only after the credentials, and once it leads and has recovered. So its refusal
// of a GET proves all of those.
bool Probe::leads_to_master(net::Url master, std::vector<std::string>& tried) {
  net::ClientOptions options = settings_.client_options(kProbeTimeout);
  options.connect_timeout = options.total_timeout = kProbeTimeout;
  for (int redirects = 0; redirects <= kMostRedirects; ++redirects) {
    if (contains(tried, master.endpoint.url() + master.path)) break;
    tried.push_back(master.endpoint.url() + master.path);
    net::Request request = post(master.path + kSchedulerPath, "", settings_.authorization());
    request.method = "GET";
    const net::Response reply = net::Client(master.endpoint, options).send(request);
    if (reply.status == 405) {
      last_reached_ = master;
      return true;
    }
    const auto location = reply.headers.find("location");
    if (reply.status != 307 || location == reply.headers.end()) break;
    master = leader_from(location->second, master.endpoint.tls);
  }
  return false;
}

}  // namespace offergate::mesos
