#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "master_watch.h"
#include "offergate/http/forwarder.h"
#include "offergate/store/leader_lease.h"

namespace offergate::app {

// The thread that takes the lease when it is free, and renews it. It does nothing else, so that no amount of
// work can cost a leader its lease. But it ends the term of a leader that cannot work: one whose core hangs,
// or that has lost the master while a standby has not.
class Election {
 public:
  using Clock = std::chrono::steady_clock;

  struct Vitals {
    Clock::time_point turned_at;  // When the core last finished a round.
    mesos::Contact contact;
  };

  // `lease` has been joined as `own_id`. It, `forwarder` and `master` must outlive the election.
  Election(LeaderLease& lease, std::string own_id, Duration length, http::Forwarder& forwarder,
           MasterWatch& master);
  ~Election();
  Election(const Election&) = delete;
  Election& operator=(const Election&) = delete;

  // The epoch of the next term of this gateway. Null once it has retired.
  std::optional<int64_t> await_term();
  // By this machine's clock, which ends a term a little before the database's does. Once false, it stays so.
  bool holds(int64_t epoch) const;
  // Many times a second, once the term's core runs.
  void note_vitals(const Vitals& vitals);
  // Why holds() has become false.
  std::string cause_of_end() const;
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
  // Whether this gateway leads, and its probes of the master have failed for a while.
  bool has_lost_master() const;
  // The last epoch in which another gateway was seen to lead.
  int64_t others_epoch() const;

 private:
  void run();
  void take_turn();
  void renew(int64_t epoch);
  void step_down(const std::string& cause);
  void check_core();
  void follow(const Leadership& now);
  void check_master(const Leadership& now);
  bool offer_relief(const Leadership& now);
  void take_if_free(const Leadership& now, bool reaches_master);
  void note_problem(const std::string& problem);
  Clock::time_point end_of_lease(Clock::time_point asked_at) const { return asked_at + length_ * 9 / 10; }

  LeaderLease& lease_;
  const std::string own_id_;
  const Duration length_;
  http::Forwarder& forwarder_;
  MasterWatch& master_;
  // Only the thread uses these.
  std::optional<http::Forwarder::Leader> leader_;
  Clock::time_point renewed_at_;
  Clock::time_point held_at_;     // When the lease was last seen to be held.
  Clock::time_point offered_at_;  // The probe on which relief was last offered.
  std::optional<Clock::time_point> relief_since_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::optional<int64_t> own_epoch_;  // Until its term has ended.
  std::optional<int64_t> to_release_;
  Clock::time_point holds_until_;
  Clock::time_point rests_until_;
  std::vector<std::string> advertised_urls_;
  std::optional<Vitals> vitals_;
  std::string cause_of_end_;
  int64_t others_epoch_ = 0;
  bool has_lost_master_ = false;
  std::string problem_;
  std::string refusal_;
  bool is_due_ = false;
  bool has_retired_ = false;
  bool is_closing_ = false;

  std::thread thread_;
};

}  // namespace offergate::app
