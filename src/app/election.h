#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "offergate/http/forwarder.h"
#include "offergate/store/leader_lease.h"

namespace offergate::app {

// The thread that takes the lease when it is free, and renews it. It does nothing else, so that no amount of
// work can cost a leader its lease.
class Election {
 public:
  // `lease` has been joined as `own_id`. It and `forwarder` must outlive the election.
  Election(LeaderLease& lease, std::string own_id, Duration length, http::Forwarder& forwarder);
  ~Election();
  Election(const Election&) = delete;
  Election& operator=(const Election&) = delete;

  // The epoch of the next term of this gateway. Null once it has retired.
  std::optional<int64_t> await_term();
  // By this machine's clock, which ends a term a little before the database's does. Once false, it stays so.
  bool holds(int64_t epoch) const;
  // Nothing of the term acts any more. The lease is given back, and not taken again for `rest`.
  void end_term(Duration rest);
  // It takes the lease no more, and only follows who has it.
  void retire();
  // Stops the gateway, which cannot work with this database.
  void withdraw(const Refusal& refusal);

  // Why the database cannot be used now, or "".
  std::string problem() const;
  // Why this gateway must end, or "".
  std::string refusal() const;
  std::vector<std::string> advertised_urls() const;

 private:
  using Clock = std::chrono::steady_clock;

  void run();
  void take_turn();
  void renew(int64_t epoch);
  void follow();
  void note_problem(const std::string& problem);
  Clock::time_point end_of_lease(Clock::time_point asked_at) const { return asked_at + length_ * 9 / 10; }

  LeaderLease& lease_;
  const std::string own_id_;
  const Duration length_;
  http::Forwarder& forwarder_;
  // Only the thread uses these.
  std::optional<http::Forwarder::Leader> leader_;
  Clock::time_point renewed_at_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<int64_t> own_epoch_;  // Until its term has ended.
  std::optional<int64_t> to_release_;
  Clock::time_point holds_until_;
  Clock::time_point rests_until_;
  std::vector<std::string> advertised_urls_;
  std::string problem_;
  std::string refusal_;
  bool is_due_ = false;
  bool has_retired_ = false;
  bool is_closing_ = false;

  std::thread thread_;
};

}  // namespace offergate::app
