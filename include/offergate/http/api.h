#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "offergate/http/artifacts.h"
#include "offergate/http/core_access.h"
#include "offergate/http/forwarder.h"
#include "offergate/http/guard.h"
#include "offergate/http/offer_views.h"
#include "offergate/http/turns.h"
#include "offergate/logs/last_output.h"
#include "offergate/model/usage.h"
#include "offergate/net/message.h"
#include "offergate/net/slots.h"
#include "offergate/scheduler/settings.h"

namespace offergate::http {

// What the routes work with. Everything that it refers to must outlive the server.
struct Services {
  Services(CoreAccess& core, const Guard& guard, const Artifacts& artifacts,
           const SchedulerSettings& settings)
      : core(core), guard(guard), artifacts(artifacts), settings(settings) {}

  CoreAccess& core;
  const Guard& guard;
  const Artifacts& artifacts;
  const SchedulerSettings& settings;
  std::string version;
  std::string master;  // As configured, without credentials.
  std::string openapi_json;
  std::string credential_key;  // For the credentials of JobManagers.
  std::function<std::optional<std::string>(const std::string& name)> web_file;
  bool has_built_in_master = false;
  logs::Reader* logs = nullptr;
  logs::LastOutputs* last_outputs = nullptr;
  // For a program that sets no `logs`, and has the sandboxes on its own disk.
  std::function<std::filesystem::path(const std::string& framework_id, const std::string& worker_id)> sandbox;
  std::function<Usage(const UsageQuery&)> usage;
  Forwarder* forwarder = nullptr;  // Set where gateways share a database.
  mutable OfferViews offer_views;
  // Each of these two is a quarter of the server's threads.
  mutable net::Slots requests{256, 16};  // Of all but the operator.
  mutable net::Slots downloads{256, 8};  // By the agent's address.
  mutable Turns plans{4, "plans"};
  mutable Turns large_plans{1, "plans"};
  mutable Turns usage_reports{2, "usage reports"};
  mutable Turns waits{8, "waits"};  // Requests that keep their thread until a JobManager has answered.
};

// Answers one request. Many threads may call it at once.
net::Response answer(const Services& services, const net::Request& request);

// The one shape of every error.
net::Response error_response(int status, const std::vector<std::string>& messages);

}  // namespace offergate::http
