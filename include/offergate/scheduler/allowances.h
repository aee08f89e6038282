#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "offergate/scheduler/compiled_spec.h"
#include "offergate/spec/team.h"

// What each owner holds and waits for, and what more it may launch.
namespace offergate {

// What counts against an owner's guarantee and limits.
struct Use {
  Milli gpus = 0;
  Milli firm_gpus = 0;  // Those that are not preemptible.
  Milli cpus = 0;
  Milli mem = 0;

  static Use of(const Amounts& size, bool preemptible) {
    return {size.gpus, preemptible ? 0 : size.gpus, size.cpus, size.mem};
  }
  Use& add(const Use& other, int64_t times) {
    for (const auto part : {&Use::gpus, &Use::firm_gpus, &Use::cpus, &Use::mem})
      this->*part += times * other.*part;
    return *this;
  }
  bool operator==(const Use&) const = default;
};

struct Account {
  Milli used = 0;  // The GPUs of workers that are launched, and have not ended.
  Use launched;    // Those workers, without the ones that are moving.
  Use waiting;
  Use claimed;                // Of the waiting ones, those that have a place promised.
  int64_t launch_weight = 0;  // Of its launches that are under way.

  Milli borrowed_by(const Team& team) const {
    return std::max<Milli>(0, used - team.guaranteed_gpus * kUnit);
  }
  bool operator==(const Account&) const = default;
};

// The most that an owner may hold of one part of its Use.
struct OwnerLimit {
  const char* name = "";  // The reason of a wait.
  Milli Use::*part = &Use::gpus;
  Milli most = 0;

  bool is_guarantee() const { return part == &Use::firm_gpus; }
};

// The waiting workers of one pool.
struct Work {
  CompiledSpecPtr compiled;
  Rank rank;
  int count = 0;
  std::string owner;
  Time waiting_since;
  std::vector<std::shared_ptr<const AgentInfo>> peers;  // Set when the rules need them.
  std::vector<std::string> avoided;
  std::shared_ptr<const FilterVerdicts> verdicts;
  bool is_explained = true;
  int claimed = 0;  // How many of the workers have a place promised.
  bool may_claim = true;
  Milli application_lacks = 0;  // The GPUs that its application needs before its job can run.

  const std::string& pool() const { return compiled->spec->id; }
  const Request& request() const { return compiled->sizing.request; }
  Use each() const { return Use::of(request().scalars, compiled->spec->preemptible); }
  // A gang or a job that gets only some of its workers does nothing with them.
  bool needs_all() const { return compiled->rules.gang || !compiled->spec->application.empty(); }
};

// A team's large request, for which its later work leaves some of the team's allowance.
struct NextInLine {
  std::string holder;  // The pool, or its application.
  Rank rank;           // Work after this is bound.
  Use need;
  bool operator==(const NextInLine&) const = default;
};

// What may still be launched, whatever room there is.
struct Allowances {
  std::shared_ptr<const Teams> teams = std::make_shared<const Teams>();
  std::map<std::string, int> gpu_caps;
  std::map<std::string, Account, std::less<>> accounts;         // Has the owners that hold or want something.
  std::map<std::string, NextInLine, std::less<>> next_in_line;  // By owner.
  std::shared_ptr<const GuaranteeLedger> ledger;                // Null where no team has a guarantee.

  // Whether any other owner has a guarantee.
  bool protects_others_from(std::string_view owner) const;
  void note_launches(const Work& work, int workers);
  Account account_of(std::string_view owner) const;
  // For more work of that kind. A team's preemptible work takes nothing from its firm work.
  Milli guarantee_left(std::string_view owner, bool preemptible) const;
  // Whether the work's next worker is within its team's guarantee, or all where it needs all.
  bool is_guaranteed(const Work& work) const;
  // Null unless the work must leave something to such a request.
  const NextInLine* ahead_of(const Work& work) const;
  // What the limit leaves for those of the work's workers that have no place promised.
  Milli left_of(const OwnerLimit& limit, const Work& work) const;
};

// The guarantee, which is the limit of firm work, and the maxima.
std::vector<OwnerLimit> limits_of(const std::string& owner, const Teams& teams,
                                  const std::map<std::string, int>& gpu_caps);

// An application's two pools hold room under one name.
inline const std::string& holder_name(const PoolSpec& spec) {
  return spec.application.empty() ? spec.id : spec.application;
}

}  // namespace offergate
