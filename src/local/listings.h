#pragma once

#include "cluster.h"

// The master's read-only routes, which are older than the operator API and write resources by name.
namespace offergate::local {

bool is_listing(const net::Request& request);
// GET /roles or GET /tasks.
net::Response serve_listing(const Cluster& cluster, const net::Request& request);

}  // namespace offergate::local
