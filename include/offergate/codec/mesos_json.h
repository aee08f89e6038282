#pragma once

#include <memory>
#include <string>
#include <vector>

#include "offergate/codec/json.h"
#include "offergate/resources/agent.h"
#include "offergate/resources/aggregate.h"

// Mesos's JSON for the values that the wire, the store and `plan` all use. The readers throw Refusal or
// Json::exception on anything malformed.
namespace offergate {

// The `type` and its member, from a Resource or an Attribute.
Value read_mesos_value(const Json& object);
Json mesos_value_to_json(const std::string& name, const Value& value);

// Reads resources in either format. Entries that say the same about themselves share one Origin.
class ResourceReader {
 public:
  Resources read(const Json& list);

 private:
  std::shared_ptr<const Origin> origin_of(const Json& resource);

  std::vector<std::pair<Json, std::shared_ptr<const Origin>>> origins_;
};

// Each piece repeats what its entry said about itself.
Json resources_to_json(const Resources& resources);

// `hostname`, `attributes` and `domain`, as both an Offer and an AgentInfo have them, and the latter's
// `port`.
AgentInfo read_mesos_agent(const Json& object, std::string id, std::string ip);
Json mesos_agent_to_json(const AgentInfo& agent);

// The region of a DomainInfo's owner, or "".
std::string read_mesos_region(const Json& owner);
// Protobuf's JSON may write a 64-bit number as text.
int64_t read_mesos_integer(const Json& value);
// A repeated field, which is left out when empty.
const Json& repeated(const Json& object, const char* key);

}  // namespace offergate
