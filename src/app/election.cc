#include "election.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "offergate/app/process.h"

namespace offergate::app {
namespace {

constexpr Duration kWatchInterval = 100ms;
constexpr int kRenewalsPerLease = 6;
// No round of a sound core takes this long. A longer lease says that the database may stall for longer.
constexpr Duration kLongestRound = 10s;
// Heartbeats are 15 s apart, and a silent stream is given up only after five.
constexpr Duration kSilenceBeforeProbe = 5s;
constexpr Duration kMasterLostAfter = 3s;
constexpr Duration kReliefProbePause = 1s;
constexpr Duration kReliefLasts = 4s;
// For the gateways that reach the master, when the last leader had lost it.
constexpr Duration kHeadStart = 2s;

}  // namespace

Election::Election(LeaderLease& lease, std::string own_id, Duration length, http::Forwarder& forwarder,
                   MasterWatch& master)
    : lease_(lease),
      own_id_(std::move(own_id)),
      length_(length),
      forwarder_(forwarder),
      master_(master),
      held_at_(Clock::now()) {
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

void Election::note_vitals(const Vitals& vitals) {
  const std::lock_guard lock(mutex_);
  vitals_ = vitals;
}

std::string Election::cause_of_end() const {
  const std::lock_guard lock(mutex_);
  return cause_of_end_.empty() ? "it could not renew its lease in time" : cause_of_end_;
}

void Election::end_term(Duration rest) {
  const std::lock_guard lock(mutex_);
  vitals_.reset();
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

bool Election::has_lost_master() const {
  const std::lock_guard lock(mutex_);
  return own_epoch_ && has_lost_master_;
}

int64_t Election::others_epoch() const {
  const std::lock_guard lock(mutex_);
  return others_epoch_;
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
    check_core();
    if (own && holds(*own) && Clock::now() - renewed_at_ >= length_ / kRenewalsPerLease) renew(*own);
    const Leadership now = lease_.watch();
    follow(now);
    if (own == now.epoch) check_master(now);
    if (!own) take_if_free(now, offer_relief(now));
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

void Election::step_down(const std::string& cause) {
  const std::lock_guard lock(mutex_);
  if (Clock::now() >= holds_until_) return;
  holds_until_ = Clock::now();
  cause_of_end_ = cause;
}

void Election::check_core() {
  const Duration limit = std::max(kLongestRound, length_);
  std::unique_lock lock(mutex_);
  if (!vitals_ || Clock::now() - vitals_->turned_at < limit) return;
  lock.unlock();
  step_down("its scheduler has not finished a round in " + format_duration(limit));
}

void Election::follow(const Leadership& now) {
  const bool is_anothers = now.is_live && now.holder != own_id_;
  if (is_anothers && (!leader_ || leader_->epoch != now.epoch))
    spdlog::info("standing by for the leader at {}, in epoch {}", printable(now.url), now.epoch);
  leader_ = is_anothers ? std::optional(http::Forwarder::Leader{now.epoch, now.url, now.certificate})
                        : std::nullopt;
  if (now.is_live) held_at_ = Clock::now();
  const std::lock_guard lock(mutex_);
  advertised_urls_ = now.advertised_urls;
  if (now.holder != own_id_) others_epoch_ = now.epoch;
}

// The leader goes only if it still fails after a standby has got through. So a master that was away for all
// comes back to the same leader.
void Election::check_master(const Leadership& now) {
  std::unique_lock lock(mutex_);
  if (!vitals_) return;
  const mesos::Contact contact = vitals_->contact;
  std::optional<MasterWatch::Finding> found;
  if (contact.is_wanted && (Clock::now() - contact.heard_at >= kSilenceBeforeProbe ||
                            (!contact.is_subscribed && !contact.is_new))) {
    found = master_.look(kSilenceBeforeProbe);
  } else {
    master_.rest();
  }
  const bool is_lost = found && !found->is_reached && Clock::now() - found->same_since >= kMasterLostAfter;
  has_lost_master_ = is_lost;
  lock.unlock();
  if (is_lost != now.has_lost_master) lease_.report_master(now.epoch, is_lost);
  if (!is_lost || !now.has_relief) {
    relief_since_.reset();
  } else if (!relief_since_) {
    relief_since_ = Clock::now();
  } else if (found->probed_at > *relief_since_) {
    step_down("it has lost the master, and a standby has not");
  }
}

// True if the leader has lost the master, and this gateway reaches it.
bool Election::offer_relief(const Leadership& now) {
  if (!now.has_lost_master) {
    master_.rest();
    return false;
  }
  const std::optional<MasterWatch::Finding> found = master_.look(kReliefProbePause);
  if (!found || !found->is_reached) return false;
  // Twice in a row, since a master that keeps crashing is no reason to change the leader.
  if (now.is_live && found->probed_at > std::max(found->same_since, offered_at_)) {
    lease_.offer_relief(now.epoch, kReliefLasts);
    offered_at_ = found->probed_at;
  }
  return true;
}

void Election::take_if_free(const Leadership& now, bool reaches_master) {
  const Clock::time_point asked_at = Clock::now();
  if (leader_ || (now.has_lost_master && !reaches_master && asked_at - held_at_ < kHeadStart)) return;
  std::unique_lock lock(mutex_);
  if (has_retired_ || asked_at < rests_until_) return;
  lock.unlock();
  const std::optional<int64_t> epoch = lease_.take(length_);
  lock.lock();
  (has_retired_ ? to_release_ : own_epoch_) = epoch;
  holds_until_ = end_of_lease(renewed_at_ = asked_at);
  cause_of_end_.clear();
  has_lost_master_ = false;
  changed_.notify_all();
}

void Election::note_problem(const std::string& problem) {
  const std::lock_guard lock(mutex_);
  if (problem.empty() && !problem_.empty()) spdlog::info("the database is back");
  if (!problem.empty() && problem_.empty()) spdlog::error("{}", problem);
  problem_ = problem;
}

}  // namespace offergate::app
