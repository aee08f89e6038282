#include "cheapest_room.h"

#include <algorithm>
#include <tuple>

namespace offergate {
namespace {

using Standing = Vacancy::Standing;

// Enough for every set of a dozen tenants. With more, the first sets that are tried are the likeliest.
constexpr int64_t kStepsPerNode = 10'000;
constexpr int64_t kStepsInHaste = 4;  // For each tenant.
constexpr size_t kMostRelievers = 16;

bool is_cheaper(const Candidate& a, const Candidate& b) {
  return std::tie(a.priority, a.gpus, a.work_lost) < std::tie(b.priority, b.gpus, b.work_lost);
}

bool is_met(std::span<const Milli> lack) {
  return std::all_of(lack.begin(), lack.end(), [](Milli amount) { return amount <= 0; });
}

}  // namespace

CheapestRoom::CheapestRoom(Vacancy& vacancy, int64_t& steps, int64_t most_steps)
    : vacancy_(vacancy), steps_(steps), most_steps_(most_steps) {
  const Contest& contest = vacancy.contest();
  for (size_t candidate = 0; !contest.limits.empty() && candidate < contest.candidates.size(); ++candidate) {
    if (std::any_of(contest.limits.begin(), contest.limits.end(),
                    [&](const Limit& limit) { return limit.relief[candidate] > 0; }))
      relievers_.push_back(candidate);
  }
  std::stable_sort(relievers_.begin(), relievers_.end(), [&](size_t a, size_t b) {
    return is_cheaper(contest.candidates[a], contest.candidates[b]);
  });
  steps_ += 4 * std::ssize(relievers_);
}

// The most of its GPUs that could be had, beside those of the tenants before it.
Milli CheapestRoom::take_from_spare(const Candidate& tenant) {
  if (tenant.goes_whole || tenant.is_outranked) return tenant.gpus;
  auto team = std::find_if(spare_.begin(), spare_.end(),
                           [&](const auto& entry) { return entry.first == tenant.team; });
  if (team == spare_.end())
    team = spare_.emplace(team, tenant.team, vacancy_.spare_of(tenant.team, vacancy_.contest().demand.count));
  const Milli taken = std::min(tenant.gpus, team->second);
  team->second -= taken;
  return taken;
}

// By GPUs alone, as if a part of a tenant could go.
std::optional<Harm> CheapestRoom::least_harm(size_t node) {
  if (vacancy_.has_room(node)) return Harm{};
  vacancy_.find_lack(node, lack_);
  const Milli gpus = lack_.front();
  Milli obtainable = 0;
  spare_.clear();
  holders_.clear();
  for (uint32_t index : vacancy_.tenants_of(node)) {
    const Candidate& tenant = vacancy_.contest().candidates[index];
    if (vacancy_.is_stopped(index) || (gpus > 0 && tenant.gpus == 0)) continue;
    holders_.push_back(&tenant);
    obtainable += take_from_spare(tenant);
  }
  steps_ += std::ssize(vacancy_.tenants_of(node));
  if (holders_.empty() || obtainable < gpus) return std::nullopt;

  std::sort(holders_.begin(), holders_.end(),
            [](const Candidate* a, const Candidate* b) { return a->priority < b->priority; });
  Harm least{.gpus = gpus, .victims = 1};
  Milli freed = 0;
  for (auto holder = holders_.begin(); holder == holders_.begin() || freed < gpus; ++holder) {
    least.priority = (*holder)->priority;
    freed += (*holder)->gpus;
  }
  std::erase_if(holders_, [&](const Candidate* holder) { return holder->priority > least.priority; });
  const auto loss_rate = [](const Candidate* holder) {
    return holder->work_lost / std::max<Milli>(1, holder->gpus);
  };
  std::sort(holders_.begin(), holders_.end(),
            [&](const Candidate* a, const Candidate* b) { return loss_rate(a) < loss_rate(b); });
  Milli left = gpus;
  for (auto holder = holders_.begin(); left > 0; left -= (*holder++)->gpus)
    least.work_lost += loss_rate(*holder) * std::min(left, (*holder)->gpus);
  return least;
}

void CheapestRoom::list_useful(size_t node, int workers) {
  const std::span<const Candidate> candidates = vacancy_.contest().candidates;
  useful_.clear();
  gains_.resize(lack_.size());
  const auto consider = [&](size_t candidate) {
    if (vacancy_.is_stopped(candidate)) return false;
    steps_ += std::ssize(candidates[candidate].footprints);
    vacancy_.find_gain(candidate, node, row(gains_, 0));
    bool helps = false;
    for (size_t i = 0; i < lack_.size(); ++i) helps |= lack_[i] > 0 && gains_[i] > 0;
    if (!helps) return false;
    vacancy_.stop(candidate);
    const bool may_go = vacancy_.standing_of(candidates[candidate].team, workers) != Standing::kForbidden;
    vacancy_.stop(candidate, -1);
    if (may_go) useful_.push_back(candidate);
    return may_go;
  };
  const std::span<const uint32_t> tenants = vacancy_.tenants_of(node);
  for (uint32_t tenant : tenants) consider(tenant);
  size_t found = 0;
  for (size_t i = 0; i < relievers_.size() && found < kMostRelievers && !vacancy_.is_within_limits(1); ++i) {
    ++steps_;
    if (std::find(tenants.begin(), tenants.end(), relievers_[i]) == tenants.end() && consider(relievers_[i]))
      ++found;
  }
  std::stable_sort(useful_.begin(), useful_.end(),
                   [&](size_t a, size_t b) { return is_cheaper(candidates[a], candidates[b]); });

  gains_.resize(useful_.size() * lack_.size());
  gains_after_.assign(gains_.size() + lack_.size(), 0);
  for (size_t index = useful_.size(); index-- > 0;) {
    vacancy_.find_gain(useful_[index], node, row(gains_, index));
    for (size_t i = 0; i < lack_.size(); ++i)
      row(gains_after_, index)[i] = row(gains_after_, index + 1)[i] + row(gains_, index)[i];
  }
}

void CheapestRoom::search(size_t next, const Harm& harm, int workers) {
  if (best_) {
    Harm least = harm;
    least.gpus += std::max<Milli>(0, lack_.front());
    if (best_->harm <= least) return;
  }
  if (is_met(lack_)) {
    best_ = Room{harm, chosen_};
    return;
  }
  for (; next < useful_.size() && ++steps_ < last_step_; ++next) {
    const std::span<const Milli> gain = row(gains_, next);
    const std::span<const Milli> most = row(gains_after_, next);
    bool helps = false;
    for (size_t i = 0; i < lack_.size(); ++i) {
      if (most[i] < lack_[i]) return;
      helps |= lack_[i] > 0 && gain[i] > 0;
    }
    if (!helps) continue;
    const Candidate& candidate = vacancy_.contest().candidates[useful_[next]];
    const auto stop = [&](int times) {
      vacancy_.stop(useful_[next], times);
      for (size_t i = 0; i < lack_.size(); ++i) lack_[i] -= times * gain[i];
    };
    steps_ += std::ssize(candidate.footprints);
    last_step_ += std::ssize(candidate.footprints) - 1;  // A large gang is still one choice.
    stop(1);
    chosen_.push_back(useful_[next]);
    const Standing standing = vacancy_.standing_of(candidate.team, workers);
    if (standing != Standing::kForbidden)
      search(next + 1, harm.with(candidate, standing == Standing::kPastGuarantee), workers);
    chosen_.pop_back();
    stop(-1);
  }
}

std::optional<CheapestRoom::Room> CheapestRoom::find(size_t node, int workers) {
  vacancy_.find_lack(node, lack_);
  if (is_met(lack_)) return Room{};
  list_useful(node, workers);
  last_step_ = steps_ + (steps_ < most_steps_ ? kStepsPerNode : kStepsInHaste * std::ssize(useful_));
  search(0, {}, workers);
  return std::exchange(best_, std::nullopt);
}

}  // namespace offergate
