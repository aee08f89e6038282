#pragma once

#include "claim_rounds.h"
#include "controllers.h"
#include "offergate/base/error.h"
#include "offergate/scheduler/core.h"
#include "rounds.h"

namespace offergate {

// A page of pools or applications ends early once their specs have this much.
constexpr int64_t kMostSpecBytesPerPage = 8 * kMiB;
// Or once explaining their waits takes this many visits to an agent.
constexpr size_t kMostVisitsPerPage = 10'000'000;

inline void refuse_part_of_application(const Pool& pool) {
  if (pool.spec->application.empty()) return;
  refuse(Refusal::Kind::kConflict,
         "pool {} is part of an application; change or delete that at /v1/applications/{}", quote(pool.id()),
         pool.spec->application);
}

// It comes before any comparison of specs, whose outcome would tell of hidden values.
inline void refuse_other_owner(std::string_view kind, const std::string& id, const std::string& present,
                               const std::optional<std::string>& wanted) {
  if (wanted.value_or(present) == present) return;
  refuse(Refusal::Kind::kConflict, "id: {} {} exists, and does not belong to {}; choose another id", kind,
         quote(id), quote(*wanted));
}

// What a change and its preview both check, in core_commands.cc. The first is false when the same pool exists
// already, and the second gives the pool's next count.
bool check_new_pool(const State& state, const CompiledSpec& compiled, const std::string& actor,
                    const std::optional<std::string>& owner);
int check_replacement(const State& state, const Pool& pool, const CompiledSpec& compiled,
                      const std::string& actor);

// In core_previews.cc, for a replacement that has passed its checks.
Preview preview_of(const State& state, const Pool& pool, const CompiledSpecPtr& compiled, int count,
                   bool is_forced);

struct Core::Parts {
  Parts(const SchedulerSettings& settings, StoredState stored, uint64_t seed, Time start)
      : state(settings, std::move(stored), seed, start), last_sweep(start) {}

  // These refuse an unknown id.
  const Application& application(const std::string& id) const {
    const Application* found = state.applications.find(id);
    if (found == nullptr)
      refuse(Refusal::Kind::kNotFound, "there is no application {}; GET /v1/applications lists them",
             quote(id));
    return *found;
  }
  const Pool& pool(const std::string& id) const {
    const Pool* found = state.records.find_pool(id);
    if (found == nullptr)
      refuse(Refusal::Kind::kNotFound, "there is no pool {}; GET /v1/pools lists them", quote(id));
    return *found;
  }
  const Worker& worker(const std::string& id) const {
    const Worker* found = state.records.find_worker(id);
    if (found == nullptr)
      refuse(Refusal::Kind::kNotFound, "there is no worker {}; GET /v1/workers lists them", quote(id));
    return *found;
  }

  // Applies the steps, and then those that the controllers want in turn.
  void carry_out(Steps steps);
  // Lets the application's controller take every step that it can take now.
  void advance(const std::string& id);
  void end_outage();
  void catch_up();
  void sweep();

  // In core_events.cc.
  void resume_tasks();
  void reconcile_all();
  void weigh_guarantees();
  void receive(const event::Subscribed& subscribed);
  void receive(const event::Update& update);
  void receive(const event::Error& error);
  void receive(event::Capacity& capacity);

  State state;
  Applier applier{state};
  Rounds rounds{state, applier};
  ClaimRounds claim_rounds{state, applier};
  Time last_sweep;
  Time time_before;  // The reading of the clock before the present one.
  Time last_silence_check;
  std::optional<std::string> subscribe_as;
};

}  // namespace offergate
