#include "manners.h"

#include <algorithm>

namespace offergate {
namespace {

constexpr Duration kLivelyFor = 3s;
constexpr Duration kLongestBriefRefusal = 2s;
// Longer than any filter of ours, so that silence this long suggests a REVIVE that went missing.
constexpr Duration kSuspiciousSilence = 6min;

}  // namespace

Manners::Manners(const SchedulerSettings& settings, const Time& now) : settings_(settings), now_(now) {
  for (const std::string& role : settings.admission.roles) roles_[role];
}

void Manners::start_subscription() {
  for (auto& [name, role] : roles_) role = {.last_offer = role.last_offer};
  want_all();
}

void Manners::want(const std::string& role) {
  if (const auto found = roles_.find(role); found != roles_.end()) found->second.wanted = true;
  stay_lively(role, now_ + kLivelyFor);
}

void Manners::want_all() {
  for (const auto& [name, role] : roles_) want(name);
}

void Manners::stay_lively(const std::string& role, Time until) {
  if (const auto found = roles_.find(role); found != roles_.end())
    found->second.lively_until = std::max(found->second.lively_until, until);
}

void Manners::note_offer(const std::string& role) {
  const auto found = roles_.find(role);
  if (found == roles_.end()) return;
  found->second.last_offer = now_;
  // Either it crossed our SUPPRESS or that was lost; saying it again costs one call.
  if (found->second.suppressed) {
    found->second.suppressed = false;
    found->second.filtered_until = Time::max();
  }
}

Duration Manners::refusal(const std::string& role, const Refusing& refusing, size_t agents) {
  // Every brief refusal comes back as an offer, so a large cluster gets longer ones.
  const Duration brief = std::clamp<Duration>(Duration(agents / 4), 250ms, kLongestBriefRefusal);
  const auto found = roles_.find(role);
  if (found == roles_.end() || refusing.duration <= kLongestBriefRefusal) return refusing.duration;
  if (now_ < found->second.lively_until || settings_.idle_hold > 0s) return brief;
  found->second.filtered_until = std::max(found->second.filtered_until, now_ + refusing.duration);
  return refusing.duration;
}

void Manners::speak(const std::vector<std::string>& busy, bool looking, std::vector<Call>& calls) {
  call::Revive revive;
  call::Suppress suppress;
  for (auto& [name, role] : roles_) {
    const bool has_work = contains(busy, name);
    if (!has_work && !looking && settings_.idle_hold == 0s) {
      // A gang or a patient worker asked for more, but it no longer waits.
      role.lively_until = std::min(role.lively_until, now_ + kLivelyFor);
      if (!role.suppressed && now_ >= role.lively_until) {
        role.suppressed = true;
        suppress.roles.push_back(name);
      }
      continue;
    }
    const bool silent = has_work && now_ - std::max(role.last_offer, role.last_revive) > kSuspiciousSilence;
    if (role.suppressed || silent || (role.wanted && role.filtered_until > now_)) {
      role.suppressed = false;
      role.filtered_until = {};
      role.last_revive = now_;
      revive.roles.push_back(name);
    }
    role.wanted = false;
  }
  if (!revive.roles.empty()) calls.emplace_back(std::move(revive));
  if (!suppress.roles.empty()) calls.emplace_back(std::move(suppress));
}

std::map<std::string, Time> Manners::last_offers() const {
  std::map<std::string, Time> times;
  for (const auto& [name, role] : roles_) times[name] = role.last_offer;
  return times;
}

}  // namespace offergate
