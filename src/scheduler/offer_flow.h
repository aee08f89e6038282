#pragma once

#include <map>
#include <string>
#include <vector>

#include "offergate/model/protocol.h"
#include "offergate/scheduler/settings.h"

namespace offergate {

// Opens and closes the flow of offers to each role, with REVIVE, SUPPRESS and the length of filters. While
// requests keep coming, a role is in a burst: it declines only briefly, so that all of them need one REVIVE.
class OfferFlow {
 public:
  OfferFlow(const SchedulerSettings& settings, const Time& now);

  // We always subscribe with every role suppressed.
  void start_subscription();
  // An offer that was declined earlier might now be of use. The burst lasts until `until` at least.
  void want(const std::string& role, Time until = {});
  // For work within a guarantee, which does not wait out the brief filters of other work's burst.
  void want_at_once(const std::string& role);
  void want_all();
  void note_offer(const std::string& role);
  // Those with work that may launch, or with room that is kept for work to come. True when they are others
  // than before.
  bool set_busy_roles(std::vector<std::string> roles) {
    return std::exchange(busy_, std::move(roles)) != busy_;
  }
  bool has_busy_role() const { return !busy_.empty(); }

  // How long the role keeps offers that nothing waits for. They would be out of reach for another role's
  // work.
  Duration idle_hold(const std::string& role) const { return others_wait(role) ? 0s : settings_.idle_hold; }
  // The filter to set on an offer that is of no use for `useless_for`.
  Duration choose_filter(const std::string& role, Duration useless_for, size_t agents);
  // `looking` revives every role, to refresh the offer view. Returns whether it revived any.
  bool add_due_calls(bool looking, std::vector<Call>& calls);

  std::map<std::string, Time> last_offers() const;

 private:
  struct Role {
    bool suppressed = true;
    bool wanted = false;
    Time burst_until;
    Time filtered_until;
    Time last_offer;
    Time last_revive;
  };

  bool others_wait(const std::string& role) const { return busy_.size() > (contains(busy_, role) ? 1 : 0); }

  const SchedulerSettings& settings_;
  const Time& now_;
  std::map<std::string, Role> roles_;
  std::vector<std::string> busy_;
};

}  // namespace offergate
