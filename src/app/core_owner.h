#pragma once

#include "offergate/http/core_access.h"
#include "offergate/model/usage.h"

namespace offergate::app {

// What runs the core for `serve`: all the time, or whenever this gateway leads.
class CoreOwner : public http::CoreAccess {
 public:
  // They outlast a core that is built again.
  virtual void set_teams(std::shared_ptr<const Teams> teams) = 0;
  virtual Usage usage(const UsageQuery& query) const = 0;
  // Returns held offers and ends the subscription. Later jobs are refused.
  virtual void stop() = 0;
};

}  // namespace offergate::app
