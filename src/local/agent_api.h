#pragma once

#include <optional>

#include "calls.h"
#include "offergate/local/master.h"

// The part of a Mesos agent's API that reads sandboxes. It needs nothing of the cluster but its files.
namespace offergate::local {

net::Response serve_read_file(const OperatorCall& call, const std::filesystem::path& data_dir);

// GET of /files/browse, /files/read, /files/download and the page that a `sandbox_url` opens. Nothing for any
// other request.
std::optional<net::Response> serve_file_route(const net::Request& request, const MasterOptions& options);

}  // namespace offergate::local
