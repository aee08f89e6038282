#include "election.h"

#include <spdlog/spdlog.h>

#include "offergate/app/process.h"

namespace offergate::app {
namespace {

constexpr Duration kWatchInterval = 100ms;
constexpr int kRenewalsPerLease = 6;

}  // namespace

Election::Election(LeaderLease& lease, std::string own_id, Duration length, http::Forwarder& forwarder)
    : lease_(lease), own_id_(std::move(own_id)), length_(length), forwarder_(forwarder) {
  // So that the first request finds a leader.
  take_turn();
  thread_ = std::thread([this] { run(); });
}

Election::~Election() {
  {
    const std::lock_guard lock(mutex_);
    is_closing_ = has_retired_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

std::optional<int64_t> Election::await_term() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return own_epoch_ || has_retired_; });
  return own_epoch_;
}

bool Election::holds(int64_t epoch) const {
  const std::lock_guard lock(mutex_);
  return own_epoch_ == epoch && Clock::now() < holds_until_;
}

void Election::end_term(Duration rest) {
  const std::lock_guard lock(mutex_);
  to_release_ = std::exchange(own_epoch_, std::nullopt);
  rests_until_ = Clock::now() + rest;
  is_due_ = true;
  changed_.notify_all();
}

void Election::retire() {
  const std::lock_guard lock(mutex_);
  has_retired_ = true;
  changed_.notify_all();
}

void Election::withdraw(const Refusal& refusal) {
  retire();
  const std::lock_guard lock(mutex_);
  if (!refusal_.empty()) return;
  refusal_ = refusal.what();
  ask_to_stop();
}

std::string Election::problem() const {
  const std::lock_guard lock(mutex_);
  return problem_;
}

std::string Election::refusal() const {
  const std::lock_guard lock(mutex_);
  return refusal_;
}

std::vector<std::string> Election::advertised_urls() const {
  const std::lock_guard lock(mutex_);
  return advertised_urls_;
}

void Election::run() {
  for (bool is_last = false; !is_last;) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait_for(lock, kWatchInterval, [&] { return is_due_ || is_closing_; });
      is_due_ = false;
      is_last = is_closing_;
      if (is_last && !to_release_) return;
    }
    take_turn();
  }
}

void Election::take_turn() {
  std::unique_lock lock(mutex_);
  const std::optional<int64_t> own = own_epoch_;
  // If this fails, the lease runs out by itself.
  const std::optional<int64_t> ended = std::exchange(to_release_, std::nullopt);
  lock.unlock();
  try {
    if (ended) lease_.release(*ended);
    if (own && holds(*own) && Clock::now() - renewed_at_ >= length_ / kRenewalsPerLease) renew(*own);
    follow();
    note_problem("");
  } catch (const DatabaseFailure& failure) {
    note_problem(fmt::format("the database is away: {}; workers run on, and the gateway resumes by itself",
                             failure.what()));
  } catch (const Refusal& refusal) {
    withdraw(refusal);
  }
  // Without the database, the last leader is still the best guess.
  forwarder_.note_leader(leader_);
}

void Election::renew(int64_t epoch) {
  const Clock::time_point asked_at = Clock::now();
  const bool is_renewed = lease_.renew(epoch, length_);
  renewed_at_ = asked_at;
  const std::lock_guard lock(mutex_);
  if (Clock::now() < holds_until_) holds_until_ = is_renewed ? end_of_lease(asked_at) : asked_at;
}

void Election::follow() {
  Leadership now = lease_.watch();
  const bool is_anothers = now.is_live && now.holder != own_id_;
  if (is_anothers && (!leader_ || leader_->epoch != now.epoch))
    spdlog::info("standing by for the leader at {}, in epoch {}", printable(now.url), now.epoch);
  leader_ = is_anothers ? std::optional(http::Forwarder::Leader{now.epoch, now.url, now.certificate})
                        : std::nullopt;
  std::unique_lock lock(mutex_);
  advertised_urls_ = std::move(now.advertised_urls);
  const Clock::time_point asked_at = Clock::now();
  if (is_anothers || own_epoch_ || has_retired_ || asked_at < rests_until_) return;
  lock.unlock();
  const std::optional<int64_t> epoch = lease_.take(length_);
  lock.lock();
  (has_retired_ ? to_release_ : own_epoch_) = epoch;
  holds_until_ = end_of_lease(renewed_at_ = asked_at);
  changed_.notify_all();
}

void Election::note_problem(const std::string& problem) {
  const std::lock_guard lock(mutex_);
  if (problem.empty() && !problem_.empty()) spdlog::info("the database is back");
  if (!problem.empty() && problem_.empty()) spdlog::error("{}", problem);
  problem_ = problem;
}

}  // namespace offergate::app
