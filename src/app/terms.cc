#include "terms.h"

#include <spdlog/spdlog.h>

#include "framework_claim.h"

namespace offergate::app {
namespace {

constexpr Duration kLookAtTermEvery = 20ms;
// A fault of this gateway's own gives the others their turn.
constexpr Duration kRestAfterFault = 500ms;
constexpr Duration kFailureShownFor = 2s;

Store& claimed(Store& store, const Settings& settings) {
  store.probe();
  claim_framework(store, settings);
  return store;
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

std::string Terms::store_problem() const {
  if (std::string problem = election_.problem(); !problem.empty()) return problem;
  const std::lock_guard lock(mutex_);
  return !reign_ && std::chrono::steady_clock::now() - failed_at_ < kFailureShownFor ? failure_ : "";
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
      election_.end_term(kRestAfterFault);
      const std::string failure = "this gateway cannot lead: " + printable(error.what());
      const std::lock_guard lock(mutex_);
      if (std::exchange(failure_, failure) != failure) spdlog::error("{}", failure);
      failed_at_ = std::chrono::steady_clock::now();
    }
  }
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
  failure_.clear();
  while (!is_stopping_ && reign->loop.leads()) {
    changed_.wait_for(lock, kLookAtTermEvery);
    if (teams == teams_) continue;
    teams = teams_;
    reign->loop.read_later([teams](Core& core) { core.set_teams(teams); }, http::kOperatorParty);
  }
  lock.unlock();
  reign->loop.stop();
  const std::string fault = reign->loop.store_problem();
  // Before the core is freed, which takes a while.
  election_.end_term(fault.empty() ? 0s : kRestAfterFault);
  lock.lock();
  spdlog::log(is_stopping_ ? spdlog::level::info : spdlog::level::warn, "this gateway no longer leads{}",
              is_stopping_ || !fault.empty() ? "" : ", because it could not renew its lease in time");
  earlier_bugs_ += reign->loop.statistics().bugs;
  reign_.reset();
  lock.unlock();
}

}  // namespace offergate::app
