#include "terms.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "framework_claim.h"
#include "offergate/app/process.h"

namespace offergate::app {
namespace {

constexpr Duration kLookAtTermEvery = 20ms;
// A fault of this gateway's own gives the others their turn.
constexpr Duration kRestAfterFault = 500ms;
constexpr Duration kLongestRest = 8s;
constexpr Duration kFailureShownFor = 2s;
constexpr Duration kLongestStop = 30s;

Store& claimed(Store& store, const Settings& settings) {
  claim_framework(store, settings);
  return store;
}

// A thread cannot be ended from outside, and a gateway that can never lead again must not pass for a standby.
// The wait is counted in steps, so that a pause of the whole process does not use it up.
void stop_or_exit(CoreLoop& loop) {
  for (Duration waited = 0s; !loop.stop_within(1s); waited += 1s) {
    if (waited >= kLongestStop) exit_at_once("the scheduler hangs, so the gateway ends; please report this");
  }
  loop.stop();
}

}  // namespace

Terms::Reign::Reign(const Terms& terms, const LeaderTerm& term, std::shared_ptr<const Teams> teams)
    : store(terms.settings_.database, term),
      loop(terms.settings_.scheduler, claimed(store, terms.settings_), terms.masters_, terms.link_,
           term.holds, std::move(teams)) {}

Terms::Terms(const Settings& settings, Election& election, std::string own_id, mesos::Masters masters,
             mesos::LinkSettings link)
    : settings_(settings),
      election_(election),
      own_id_(std::move(own_id)),
      masters_(std::move(masters)),
      link_(std::move(link)),
      thread_([this] { run(); }) {}

std::shared_ptr<Terms::Reign> Terms::reign() const {
  const std::lock_guard lock(mutex_);
  return reign_;
}

std::shared_ptr<Terms::Reign> Terms::present() const {
  std::shared_ptr<Reign> found = reign();
  if (!found) throw http::NotLeading();
  return found;
}

bool Terms::leads() const {
  const std::shared_ptr<Reign> found = reign();
  return found && found->loop.leads();
}

std::shared_ptr<LastKnown> Terms::last_known() const {
  const std::lock_guard lock(mutex_);
  if (last_known_ && election_.others_epoch() > last_known_->epoch()) last_known_.reset();
  return election_.problem().empty() ? nullptr : last_known_;
}

std::optional<http::Staleness> Terms::staleness() const {
  using Source = http::Staleness::Source;
  if (const std::shared_ptr<LastKnown> known = last_known())
    return http::Staleness{Source::kStorage, known->age()};
  const std::shared_ptr<Reign> found = reign();
  if (!found) return std::nullopt;
  std::optional<http::Staleness> staleness = found->loop.staleness();
  if (staleness || !election_.has_lost_master()) return staleness;
  const auto silence = std::chrono::steady_clock::now() - found->loop.contact().heard_at;
  return http::Staleness{Source::kMaster, std::chrono::floor<Duration>(silence)};
}

Terms::Outcome Terms::read_later(Job job, const std::string& party) {
  const std::shared_ptr<LastKnown> known = last_known();
  if (!known) return present()->loop.read_later(std::move(job), party);
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Teams> teams = teams_;
  lock.unlock();
  return known->read(job, teams, election_.problem());
}

std::string Terms::store_problem() const {
  if (std::string problem = election_.problem(); !problem.empty()) return problem;
  const std::lock_guard lock(mutex_);
  if (reign_) return reign_->loop.leads() ? reign_->loop.store_problem() : "";
  return std::chrono::steady_clock::now() < failure_shown_until_ ? failure_ : "";
}

http::LoopStatistics Terms::statistics() const {
  const std::lock_guard lock(mutex_);
  http::LoopStatistics statistics = reign_ ? reign_->loop.statistics() : http::LoopStatistics();
  statistics.bugs += earlier_bugs_;
  return statistics;
}

void Terms::set_teams(std::shared_ptr<const Teams> teams) {
  const std::lock_guard lock(mutex_);
  teams_ = std::move(teams);
  changed_.notify_all();
}

Usage Terms::usage(const UsageQuery& query) const {
  try {
    return present()->store.usage(query);
  } catch (const DatabaseFailure& failure) {
    refuse(Refusal::Kind::kUnavailable, "usage cannot be read: {}; try again", failure.what());
  }
}

void Terms::stop() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  changed_.notify_all();
  election_.retire();
  if (thread_.joinable()) thread_.join();
}

void Terms::run() {
  while (const std::optional<int64_t> epoch = election_.await_term()) {
    try {
      serve_term(*epoch);
    } catch (const Refusal& refusal) {
      // One that has lost the lease may have read its successor's rows among its own.
      if (election_.holds(*epoch)) election_.withdraw(refusal);
      election_.end_term(0s);
    } catch (const std::exception& error) {
      election_.end_term(rest_after_fault());
      const std::string failure = "this gateway cannot lead: " + printable(error.what());
      const std::lock_guard lock(mutex_);
      if (std::exchange(failure_, failure) != failure) spdlog::error("{}", failure);
      failure_shown_until_ = rested_until_ + kFailureShownFor;
    }
  }
}

// It doubles while one fault follows on another, so that a lasting one makes no storm of leaders.
Duration Terms::rest_after_fault() {
  const auto now = std::chrono::steady_clock::now();
  const bool follows_another = now < rested_until_ + kFailureShownFor;
  rest_ = follows_another ? std::min(rest_ * 2, kLongestRest) : kRestAfterFault;
  rested_until_ = now + rest_;
  return rest_;
}

void Terms::serve_term(int64_t epoch) {
  std::unique_lock lock(mutex_);
  std::shared_ptr<const Teams> teams = teams_;
  lock.unlock();
  const auto reign = std::make_shared<Reign>(
      *this, LeaderTerm{epoch, own_id_, [this, epoch] { return election_.holds(epoch); }}, teams);
  spdlog::info("this gateway leads, in epoch {}", epoch);
  lock.lock();
  reign_ = reign;
  last_known_.reset();
  failure_.clear();
  while (!is_stopping_ && reign->loop.leads()) {
    election_.note_vitals({reign->loop.turned_at(), reign->loop.contact()});
    changed_.wait_for(lock, kLookAtTermEvery);
    if (teams == teams_) continue;
    teams = teams_;
    reign->loop.read_later([teams](Core& core) { core.set_teams(teams); }, http::kOperatorParty);
  }
  const bool is_planned = is_stopping_;
  lock.unlock();
  const std::string cause = election_.holds(epoch) ? "" : ", because " + election_.cause_of_end();
  spdlog::log(is_planned ? spdlog::level::info : spdlog::level::warn, "this gateway no longer leads{}",
              cause);
  stop_or_exit(reign->loop);
  const bool has_failed = !is_planned && !reign->loop.store_problem().empty();
  auto known = std::make_shared<LastKnown>(settings_.scheduler, epoch, reign->loop.take_copy(),
                                           reign->loop.contact().heard_at);
  // Before the core is freed, which takes a while.
  election_.end_term(has_failed ? rest_after_fault() : 0s);
  lock.lock();
  last_known_ = std::move(known);
  earlier_bugs_ += reign->loop.statistics().bugs;
  reign_.reset();
  lock.unlock();
}

}  // namespace offergate::app
