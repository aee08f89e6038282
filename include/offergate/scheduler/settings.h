#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "offergate/placement/demand.h"
#include "offergate/spec/admission.h"
#include "offergate/spec/launch_command.h"
#include "offergate/spec/team.h"

namespace offergate {

// config/offergate.yaml describes each of these.
struct SchedulerSettings {
  Admission admission;
  LaunchSettings launch;
  PlacementPolicy placement;

  Duration hold = 5s;
  Duration gang_hold = 30s;
  Duration idle_hold = 0s;
  Duration patience = 5s;
  Duration starvation_after = 5min;
  Duration upgrade_hold = 15min;

  Duration backoff_initial = 1s;
  Duration backoff_max = 5min;
  Duration stable_after = 1min;
  Duration rollout_settle = 10s;
  Duration launch_timeout = 30min;
  int avoid_after_failures = 3;
  Duration avoid_for = 10min;
  Duration maintenance_lead = 15min;
  Duration reconcile_interval = 5min;

  int most_pools = 50'000;
  int most_workers = 200'000;
  std::map<std::string, int> gpu_caps;  // By token name.
  int64_t most_spec_bytes = 128 * kMiB;

  Teams teams;  // At the start. Core::set_teams replaces them.
  Duration preemption_grace = 2min;
  Duration preemption_offer_wait = 20s;
  Duration preemption_backoff = 1min;
  int preemption_tries = 3;
  Duration usage_kept_for = 400 * 24h;

  // The limit holds whatever stops a preemptible worker, or its owner could keep borrowed GPUs by stopping it
  // first.
  Duration grace_of(const PoolSpec& spec) const {
    return spec.preemptible ? std::min(spec.kill_grace, preemption_grace) : spec.kill_grace;
  }
  // The pause after so many failures in a row.
  Duration backoff_after(int failures) const {
    return std::min(backoff_max, backoff_initial * (int64_t{1} << std::clamp(failures - 1, 0, 20)));
  }
};

}  // namespace offergate
