#include "offer_flow.h"

#include <algorithm>

namespace offergate {
namespace {

constexpr Duration kBurstLasts = 3s;
constexpr Duration kLongestBriefFilter = 2s;
// Each brings an offer of every agent.
constexpr Duration kShortestPauseOfRevives = 500ms;
// Longer than any filter of ours, so that silence this long suggests a REVIVE that went missing.
constexpr Duration kSuspiciousSilence = 6min;

}  // namespace

OfferFlow::OfferFlow(const SchedulerSettings& settings, const Time& now) : settings_(settings), now_(now) {
  for (const std::string& role : settings.admission.roles) roles_[role];
}

void OfferFlow::start_subscription() {
  for (auto& [name, role] : roles_) role = {.last_offer = role.last_offer};
  want_all();
}

void OfferFlow::want(const std::string& role, Time until) {
  const auto found = roles_.find(role);
  if (found == roles_.end()) return;
  found->second.wanted = true;
  found->second.burst_until = std::max({found->second.burst_until, until, now_ + kBurstLasts});
}

void OfferFlow::want_at_once(const std::string& role) {
  const auto found = roles_.find(role);
  if (found != roles_.end() && now_ - found->second.last_revive >= kShortestPauseOfRevives)
    found->second.filtered_until = Time::max();
  want(role);
}

void OfferFlow::want_all() {
  for (const auto& [name, role] : roles_) want(name);
}

void OfferFlow::note_offer(const std::string& role) {
  const auto found = roles_.find(role);
  if (found == roles_.end()) return;
  found->second.last_offer = now_;
  // Either it crossed our SUPPRESS or that was lost; saying it again costs one call.
  if (found->second.suppressed) {
    found->second.suppressed = false;
    found->second.filtered_until = Time::max();
  }
}

Duration OfferFlow::choose_filter(const std::string& role, Duration useless_for, size_t agents) {
  const auto found = roles_.find(role);
  if (found == roles_.end() || useless_for <= kLongestBriefFilter) return useless_for;
  if (now_ < found->second.burst_until || idle_hold(role) > 0s) {
    // It must outlast one of the master's rounds for the offer to reach our other role.
    if (others_wait(role)) return kLongestBriefFilter;
    // Every brief filter comes back as an offer, so a large cluster gets longer ones.
    return std::clamp<Duration>(Duration(agents / 4), 250ms, kLongestBriefFilter);
  }
  // Each filter that ends brings an offer, and a large cluster must not bring more than about a hundred a
  // second.
  useless_for = std::max<Duration>(useless_for, std::min<Duration>(2min, agents * 10ms));
  found->second.filtered_until = std::max(found->second.filtered_until, now_ + useless_for);
  return useless_for;
}

bool OfferFlow::add_due_calls(bool looking, std::vector<Call>& calls) {
  call::Revive revive;
  call::Suppress suppress;
  for (auto& [name, role] : roles_) {
    const bool has_work = contains(busy_, name);
    const bool holds_idle_offers = idle_hold(name) > 0s;
    if (!has_work && !looking && !holds_idle_offers) {
      // A reservation asked for a longer burst, but its work no longer waits.
      role.burst_until = std::min(role.burst_until, now_ + kBurstLasts);
      // A role that would keep idle offers steps aside at once, or it would take each that comes back.
      if (!role.suppressed && (now_ >= role.burst_until || settings_.idle_hold > 0s)) {
        role.suppressed = true;
        suppress.roles.push_back(name);
      }
      continue;
    }
    const bool silent = has_work && now_ - std::max(role.last_offer, role.last_revive) > kSuspiciousSilence;
    if (role.suppressed || silent || ((role.wanted || holds_idle_offers) && role.filtered_until > now_)) {
      role.suppressed = false;
      role.filtered_until = {};
      role.last_revive = now_;
      revive.roles.push_back(name);
    }
    role.wanted = false;
  }
  const bool revives = !revive.roles.empty();
  // A REVIVE makes the master allocate at once, so the roles that step aside must have done so.
  if (!suppress.roles.empty()) calls.emplace_back(std::move(suppress));
  if (revives) calls.emplace_back(std::move(revive));
  return revives;
}

std::map<std::string, Time> OfferFlow::last_offers() const {
  std::map<std::string, Time> times;
  for (const auto& [name, role] : roles_) times[name] = role.last_offer;
  return times;
}

}  // namespace offergate
