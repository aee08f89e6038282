#include <algorithm>
#include <deque>
#include <map>

#include "bursts.h"

// The two ways of sharing that reckon in numbers of GPUs. Both place by best fit, and see every machine.
namespace offergate::bench {
namespace {

class QuotaReferee : public Referee {
 public:
  // Without `retry`, nobody borrows and nobody is evicted.
  explicit QuotaReferee(std::optional<Duration> retry) : retry_(retry) {}

  void decide(Floor& floor) override {
    without_room_.clear();
    std::vector<Job*> claimants;
    std::array<std::deque<Job*>, kTeams> borrowers;
    for (Job* job : std::vector(floor.waiting.begin(), floor.waiting.end())) {
      if (job->task->is_best_effort) {
        borrowers.at(static_cast<size_t>(job->team)).push_back(job);
      } else if (is_allowed(floor, *job) && !try_to_start(floor, *job) && job->gpus() > 0) {
        claimants.push_back(job);
      }
    }
    // The team that holds least goes next.
    for (;;) {
      std::optional<size_t> next;
      for (size_t team = 0; team < kTeams; ++team) {
        if (!borrowers[team].empty() && (!next || floor.used[team] < floor.used[*next])) next = team;
      }
      if (!next) break;
      Job& job = *borrowers[*next].front();
      borrowers[*next].pop_front();
      if (is_allowed(floor, job)) try_to_start(floor, job);
    }
    if (retry_) evict_for(floor, claimants);
  }

 private:
  bool is_allowed(const Floor& floor, const Job& job) const {
    const auto team = static_cast<size_t>(job.team);
    if (!retry_) return floor.used[team] + job.gpus() <= floor.guarantee();
    return job.task->is_best_effort || floor.firm[team] + job.gpus() <= floor.guarantee();
  }

  bool try_to_start(Floor& floor, Job& job) {
    const Amounts& size = job.task->size;
    const Shape shape{size.gpus, size.cpus, size.mem, job.task->models};
    if (without_room_.contains(shape)) return false;
    std::optional<size_t> best;
    for (size_t machine = 0; machine < floor.cluster.size(); ++machine) {
      if ((!best || floor.cluster.free(machine).gpus < floor.cluster.free(*best).gpus) &&
          floor.cluster.fits(*job.task, machine))
        best = machine;
    }
    if (!best) without_room_.insert(shape);
    if (best) floor.start(job, *best);
    return best.has_value();
  }

  void evict_for(Floor& floor, const std::vector<Job*>& claimants) {
    std::vector<Job*> newest;
    std::copy_if(floor.running.begin(), floor.running.end(), std::back_inserter(newest),
                 [](const Job* job) { return job->task->is_best_effort && job->gpus() > 0; });
    std::stable_sort(newest.begin(), newest.end(),
                     [](const Job* a, const Job* b) { return a->since > b->since; });
    std::array<Milli, kTeams> used = floor.used;
    std::array<Milli, kTeams> firm = floor.firm;
    for (const Job* job : claimants) {
      const auto team = static_cast<size_t>(job->team);
      Duration& next_try = next_tries_[job->number];
      if (floor.now < next_try || firm[team] + job->gpus() > floor.guarantee()) continue;
      next_try = floor.now + *retry_;
      firm[team] += job->gpus();
      used[team] += job->gpus();
      Milli freed = 0;
      for (auto victim = newest.begin(); victim != newest.end() && freed < job->gpus(); ++victim) {
        Milli& held = used[static_cast<size_t>((*victim)->team)];
        if ((*victim)->is_evicted || held - (*victim)->gpus() < floor.guarantee()) continue;
        floor.evict(**victim);
        held -= (*victim)->gpus();
        freed += (*victim)->gpus();
      }
    }
  }

  using Shape = std::tuple<Milli, Milli, Milli, std::vector<std::string>>;

  std::optional<Duration> retry_;
  std::set<Shape> without_room_;  // In this tick.
  std::map<size_t, Duration> next_tries_;
};

}  // namespace

std::unique_ptr<Referee> fixed_caps() { return std::make_unique<QuotaReferee>(std::nullopt); }

std::unique_ptr<Referee> by_quota(Duration retry) { return std::make_unique<QuotaReferee>(retry); }

}  // namespace offergate::bench
