#pragma once

#include <map>
#include <string>

#include "offergate/model/protocol.h"

namespace offergate {

// Tasks that only sleep. Each uses up part of a role's quota for a moment, so that Mesos cuts its next offer
// to the size of one of a gang's workers. They are not workers, and are not stored.
class Spacers {
 public:
  // No worker's id can have the last character.
  static constexpr std::string_view kPrefix = "offergate-spacer~";
  // It ends by itself after this, in case the gateway does not get to kill it.
  static constexpr Duration kLifetime = 20s;

  struct Spacer {
    std::string agent_id;
    std::string role;
    Amounts size;
    Time launched_at;
  };

  const std::map<std::string, Spacer>& all() const { return all_; }
  Amounts size_in(const std::string& role) const {
    Amounts sum;
    for (const auto& [id, spacer] : all_) {
      if (spacer.role == role) sum += spacer.size;
    }
    return sum;
  }
  // Whether a quota that was read since `time` may count some of them.
  bool ran_since(Time time) const { return !all_.empty() || (last_end_ != Time() && last_end_ >= time); }

  void add(const std::string& id, Spacer spacer) { all_.emplace(id, std::move(spacer)); }
  void remove(const std::string& id, Time now) {
    if (all_.erase(id) > 0) last_end_ = now;
  }

 private:
  std::map<std::string, Spacer> all_;
  Time last_end_;
};

}  // namespace offergate
