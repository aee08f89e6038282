#include "decide_parts.h"

namespace offergate {

Allowance::Allowance(const Snapshot& snapshot, bool with_quota) : left_(snapshot.allowances) {
  if (with_quota) limits_ = snapshot.agents.limits;
  for (const QuotaLimit& limit : limits_) quota_left_.push_back(limit.left);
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
  for (size_t i = 0; i < limits_.size(); ++i)
    limit_to(quota_left_[i], wanted.get(limits_[i].resource), Wait::Cause::kQuota, &limits_[i]);
  // A pool that is only planned has yet to meet these.
  if (work.waiting_since == Time()) return grant;
  if (const auto cap = left_.gpus_by_owner.find(work.owner); cap != left_.gpus_by_owner.end())
    limit_to(cap->second, wanted.gpus, Wait::Cause::kGpuCap);
  limit_to(left_.launch_weight, work.compiled->launch_weight(), Wait::Cause::kLaunchSize);
  return grant;
}

void Allowance::take(const Work& work, int workers) {
  const Amounts& wanted = work.request().scalars;
  for (size_t i = 0; i < limits_.size(); ++i) quota_left_[i] -= workers * wanted.get(limits_[i].resource);
  if (const auto cap = left_.gpus_by_owner.find(work.owner); cap != left_.gpus_by_owner.end())
    cap->second -= workers * wanted.gpus;
  left_.launch_weight -= workers * work.compiled->launch_weight();
}

}  // namespace offergate
