#pragma once

#include "cluster.h"

// Frameworks come, call and go. Everything here acts at `cluster.now`, which the caller sets.
namespace offergate::local {

// A refused subscription's stream holds an ERROR and is closed.
std::shared_ptr<Stream> subscribe(Cluster& cluster, const Call& call);
// Serves any other call. Refuses one that does not come from the framework's current subscription.
void serve_call(Cluster& cluster, Call call, const std::string& stream_id);
// The stream's connection has ended.
void hang_up(Cluster& cluster, const Stream& stream);
// Does all that is due: heartbeats, failover timeouts, repeated updates, filters and inverse offers.
void run_round(Cluster& cluster);

}  // namespace offergate::local
