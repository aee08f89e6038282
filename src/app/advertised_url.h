#pragma once

#include <string>

#include "offergate/app/settings.h"
#include "offergate/net/message.h"

// Where agents reach the gateway. `own` is where it listens.
namespace offergate::app {

// For a gateway that listens on every address: the one from which it reaches Mesos. Otherwise "", and so too
// when Mesos is on loopback. Refuses when no master has a route.
std::string url_towards_cluster(const Settings& settings, net::Endpoint own);

// advertise_url, or else `own`, with a warning when that serves this machine alone.
std::string url_for_agents(const Settings& settings, net::Endpoint own);

}  // namespace offergate::app
