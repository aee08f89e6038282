#pragma once

#include "cluster.h"

namespace offergate::local {

// Serves an ACCEPT: starts each task that passes Mesos's checks, and answers the others in Mesos's words.
void accept_offers(Cluster& cluster, Framework& framework, Call call);

}  // namespace offergate::local
