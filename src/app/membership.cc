#include "membership.h"

#include <algorithm>

#include "framework_claim.h"
#include "offergate/net/secrets.h"

namespace offergate::app {
namespace {

// What the master is told at each subscription, so that a failover changes nothing of the framework.
TextMap framework_settings(const Settings& settings) {
  const mesos::FrameworkInfo& info = settings.link.framework;
  return {{"mesos.name", info.name},
          {"mesos.user", info.user},
          {"mesos.principal", info.principal},
          {"mesos.failover_timeout", format_duration(info.failover_timeout)},
          {"mesos.region_aware", info.region_aware ? "true" : "false"},
          {"role", join(info.roles, ",")},
          {"master", settings.has_built_in_master() ? "a built-in one" : "a separate one"}};
}

Candidate candidate_of(const Settings& settings, net::Endpoint own, const LeaderLease& lease) {
  if (own.host == "0.0.0.0" || own.host == "::") own.host = lease.own_address();
  return {.id = net::random_hex(16),
          .url = settings.peer_url.empty() ? own.url() : settings.peer_url,
          .certificate = own.tls ? net::fingerprint_in_file(settings.server.certificate_file) : "",
          .advertised_url = settings.advertise_url.empty() ? own.url() : settings.advertise_url,
          .settings = framework_settings(settings),
          .has_own_master = settings.has_built_in_master()};
}

std::string join_others(LeaderLease& lease, const Candidate& self, const Settings& settings) {
  return refuse_on_failure([&] {
    check_claim(lease.framework(), settings);
    lease.join(self);
    return lease.secret(net::random_hex(32));
  });
}

}  // namespace

Membership::Membership(const Settings& settings, const net::Endpoint& own)
    : settings_(settings),
      lease_(settings.database),
      self_(candidate_of(settings, own, lease_)),
      secret_(join_others(lease_, self_, settings)),
      forwarder_(secret_) {}

std::vector<std::string> Membership::other_urls() const {
  std::vector<std::string> urls = election_.value().advertised_urls();
  const std::string scheme = advertised_url().substr(0, advertised_url().find(':') + 1);
  std::erase_if(urls,
                [&](const std::string& url) { return url == advertised_url() || !url.starts_with(scheme); });
  return urls;
}

CoreOwner& Membership::start(mesos::Masters masters, mesos::LinkSettings link) {
  election_.emplace(lease_, self_.id, settings_.leader_lease, forwarder_,
                    master_.emplace(mesos::Probe(masters, link)));
  return terms_.emplace(settings_, *election_, self_.id, std::move(masters), std::move(link));
}

void Membership::check_end() const {
  if (const std::string refusal = election_.value().refusal(); !refusal.empty()) reject("{}", refusal);
}

}  // namespace offergate::app
