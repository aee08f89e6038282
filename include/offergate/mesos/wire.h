#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "offergate/model/protocol.h"

// The JSON of the v1 scheduler and operator APIs. Decoders refuse anything malformed.
namespace offergate::mesos {

struct FrameworkInfo {
  std::string name = "offergate";
  std::string user;
  std::string principal;
  std::string webui_url;
  std::vector<std::string> roles;
  Duration failover_timeout = 7 * 24h;
  bool region_aware = false;
};

// With every role suppressed. An empty `framework_id` registers a new framework.
std::string encode_subscribe(const FrameworkInfo& info, const std::string& framework_id);
std::string encode_call(const Call& call, const std::string& framework_id,
                        const LaunchSettings& settings = {});

// An event of an unknown type is Ignored, since a newer master may add some.
Event decode_event(std::string_view record);
// A list of offers, or a whole OFFERS event.
std::vector<Offer> decode_offers(std::string_view text);
// The reply to GET_AGENTS, without resources that `roles` cannot use. Agents that take no work are
// `withdrawn`.
event::Capacity decode_capacity(std::string_view reply, const std::vector<std::string>& roles);
// Whether a file that someone saved holds such a reply. Refuses a malformed one, naming the place.
bool is_saved_capacity(std::string_view text);

}  // namespace offergate::mesos
