#pragma once

#include <map>
#include <string>
#include <vector>

#include "offergate/model/protocol.h"
#include "offergate/scheduler/settings.h"

namespace offergate {

// Why an offer goes back, and for how long the master should then keep it from us.
struct Refusing {
  const char* reason;
  Duration duration;
};

// Decides when to ask for offers and when to stop. While requests keep coming, a role is lively: it declines
// only briefly, so that the whole burst needs one REVIVE. Afterwards it declines for long, or suppresses.
class Manners {
 public:
  Manners(const SchedulerSettings& settings, const Time& now);

  // We always subscribe with every role suppressed.
  void start_subscription();
  // Something has changed so that an offer declined earlier might now be of use.
  void want(const std::string& role);
  void want_all();
  void stay_lively(const std::string& role, Time until);
  void note_offer(const std::string& role);

  // The filter for a decline or for an ACCEPT's remainder.
  Duration refusal(const std::string& role, const Refusing& refusing, size_t agents);
  // `busy` has the roles with waiting work; `looking` revives every role to refresh the offer view.
  void speak(const std::vector<std::string>& busy, bool looking, std::vector<Call>& calls);

  std::map<std::string, Time> last_offers() const;

 private:
  struct Role {
    bool suppressed = true;
    bool wanted = false;
    Time lively_until;
    Time filtered_until;
    Time last_offer;
    Time last_revive;
  };

  const SchedulerSettings& settings_;
  const Time& now_;
  std::map<std::string, Role> roles_;
};

}  // namespace offergate
