#include "decide_parts.h"

namespace offergate {

Allowance::Allowance(const Snapshot& snapshot, bool with_quota)
    : left_(snapshot.allowances), limits_(snapshot.agents.limits), with_quota_(with_quota) {
  for (const QuotaLimit& limit : limits_) quotas_.push_back({limit.left, limit.claimed});
}

Allowance::Grant Allowance::grant(const Work& work, int workers) const {
  Grant grant{workers};
  const auto limit_to = [&](int64_t left, int64_t each, Wait::Cause cause,
                            const QuotaLimit* limit = nullptr) {
    if (each == 0 || left / each >= grant.workers) return;
    grant = {work.compiled->rules.gang ? 0 : static_cast<int>(std::max<int64_t>(0, left / each)), cause,
             limit};
  };
  const Amounts& wanted = work.request().scalars;
  for (size_t i = 0; i < limits_.size(); ++i) {
    const auto [left, claimed] = quotas_[i];
    if (!with_quota_ && claimed == 0) continue;
    const Milli each = wanted.get(limits_[i].resource);
    const Milli usable = work.claimed * each + std::max<Milli>(0, left - claimed);
    limit_to(with_quota_ ? std::min(usable, left) : usable, each, Wait::Cause::kQuota, &limits_[i]);
  }
  const Use each = work.each();
  for (const OwnerLimit& limit : limits_of(work.owner, *left_.teams, left_.gpu_caps)) {
    const int before = grant.workers;
    limit_to(left_.left_of(limit, work) + work.claimed * each.*limit.part, each.*limit.part,
             Wait::Cause::kOwnerLimit);
    if (grant.workers < before) grant.owner_limit = limit;
  }
  // A pool that is only planned has yet to meet this.
  if (work.waiting_since != Time())
    limit_to(kLaunchBudget - left_.account_of(work.owner).launch_weight, work.compiled->launch_weight(),
             Wait::Cause::kLaunchSize);
  return grant;
}

void Allowance::take(const Work& work, int workers) {
  const Amounts& wanted = work.request().scalars;
  for (size_t i = 0; i < limits_.size(); ++i) {
    const Milli each = wanted.get(limits_[i].resource);
    quotas_[i].left -= workers * each;
    quotas_[i].claimed -= std::min(workers, work.claimed) * each;
  }
  left_.note_launches(work, workers);
}

int Allowance::guaranteed(const Work& work) const {
  const NextInLine* next = left_.ahead_of(work);
  const Milli left = left_.guarantee_left(work.owner, work.compiled->spec->preemptible) -
                     (next == nullptr ? 0 : next->need.gpus);
  const Milli each = work.compiled->gpus();
  const int workers = work.count - work.claimed;
  if (work.needs_all()) {
    const Milli needed = std::max(work.application_lacks - work.claimed * each, workers * each);
    return needed > 0 && needed <= left ? workers : 0;
  }
  return each == 0 ? 0 : static_cast<int>(std::clamp<Milli>(left / each, 0, workers));
}

}  // namespace offergate
