#pragma once

#include <functional>

#include "listings.h"
#include "offergate/net/message.h"

namespace offergate::mesos {

// Answers ReadCapacity from a master's listings. Only GET_AGENTS must succeed; a failure of any other
// listing leaves out its part.
class CapacityReader {
 public:
  // Adds the master's path and the credentials.
  using Send = std::function<net::Response(net::Request)>;

  explicit CapacityReader(std::vector<std::string> roles) : roles_(std::move(roles)) {}

  // Capacity or NoCapacity.
  Event read(const call::ReadCapacity& call, const std::string& framework_id, const Send& send);

 private:
  void update_hidden_uses(const Amounts& allocated, const Send& send);

  std::vector<std::string> roles_;
  HiddenUses hidden_;
  int pause_ = 0;  // How many readings were last to go without a look for hidden use.
  int pause_left_ = 0;
};

}  // namespace offergate::mesos
