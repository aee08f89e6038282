#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <future>
#include <memory>
#include <mutex>
#include <thread>

#include "core_owner.h"
#include "job_queue.h"
#include "offergate/mesos/link.h"
#include "offergate/model/stored_copy.h"
#include "offergate/store/store.h"

namespace offergate::app {

// The one thread that owns the core. It takes the waiting inputs, commits their rows in one transaction,
// and only then sends calls and answers requests.
class CoreLoop : public CoreOwner {
 public:
  // `settings` and `store` must outlive it. With `holds_lease` it serves one term of a leader, and is over
  // for good once that is false, or a commit has failed other than by the database's refusal.
  CoreLoop(const SchedulerSettings& settings, Store& store, mesos::Masters masters, mesos::LinkSettings link,
           std::function<bool()> holds_lease = {}, std::shared_ptr<const Teams> teams = {});
  ~CoreLoop() override { CoreLoop::stop(); }
  CoreLoop(const CoreLoop&) = delete;
  CoreLoop& operator=(const CoreLoop&) = delete;

  bool leads() const override;
  Outcome read_later(Job job, const std::string& party) override {
    return submit(JobQueue::Kind::kRead, std::move(job), party);
  }
  void write(const Job& job, const std::string& party) override {
    await(submit(JobQueue::Kind::kWrite, job, party));
  }
  std::string store_problem() const override;
  http::LoopStatistics statistics() const override;
  std::optional<http::Staleness> staleness() const override;

  void set_teams(std::shared_ptr<const Teams> teams) override;
  Usage usage(const UsageQuery& query) const override { return store_.usage(query); }
  void stop() override;

  // These are for the owner of a term.
  std::chrono::steady_clock::time_point turned_at() const { return turned_at_; }
  mesos::Contact contact() const { return link_.contact(); }
  // False if the thread has not ended by then.
  bool stop_within(Duration limit);
  // After it has stopped.
  StoredCopy take_copy() { return std::move(copy_); }

 private:
  using Clock = JobQueue::Clock;
  using Ticket = JobQueue::Ticket;

  struct Batch {
    std::vector<Event> events;
    std::deque<Ticket> writes;
    bool is_last = false;
    Refusal::Kind failure = Refusal::Kind::kUnavailable;  // Of all its writes, if they cannot be stored.
  };

  Outcome submit(JobQueue::Kind kind, Job job, const std::string& party);
  // `began` is when the first of this batch was taken. With `all`, shares and the time do not count.
  std::optional<Ticket> next_ticket(JobQueue::Kind kind, Clock::time_point began, bool all);
  void run_job(Ticket& ticket);
  void charge(const std::string& party, Clock::duration used);
  void refuse_waiting_writes(Batch& batch, const std::function<std::exception_ptr()>& failure);
  void answer_reads(bool all);
  Batch next_batch();
  void run();
  void work_through(Batch& batch);
  void advance(Batch& batch);
  bool commit(const Changes& changes, Batch& batch);
  void take_framework_back();
  void read_clock();
  void count_round(std::chrono::steady_clock::duration taken);
  void report_bug(const std::string& cause);
  void note_fault(const std::string& problem, bool ends_term);
  void fall_back_to_store(const std::string& problem, bool may_lead_on = false);
  bool is_storing() const;
  void note_recovery();
  void try_store_again();
  void load_core();
  void rebuild_core(StoredState stored);
  void note_takeover(const Event& event);
  Time now() const;

  const SchedulerSettings& settings_;
  Store& store_;
  const std::function<bool()> holds_lease_;
  // Time is the wall clock at start plus the steady clock since, so that a clock step ends no lease.
  const Duration clock_offset_;
  std::unique_ptr<Core> core_;
  std::shared_ptr<const Teams> teams_;  // Null until they are replaced.
  uint64_t subscription_ = 0;
  StoredCopy copy_;  // Of a shared database, which can be away when it is to be read.
  Time next_probe_;
  Duration probe_pause_{};
  Time next_scrub_;
  Time last_reading_;
  bool has_more_ = false;
  // Not stored, yet a rebuilt core must know it, or it would evict our successor.
  std::optional<event::Error> takeover_;
  int takebacks_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Event> events_;
  JobQueue jobs_;
  // It outlasts a good probe until a real commit has worked, since a full database may yet take the probe.
  std::string store_problem_;
  bool is_storing_ = true;
  bool has_ended_term_ = false;  // Only the thread changes it, and so reads it without the mutex.
  http::LoopStatistics statistics_;
  bool stopping_ = false;

  std::atomic<Clock::time_point> turned_at_ = Clock::now();
  std::promise<void> ended_;
  std::future<void> has_ended_ = ended_.get_future();

  mesos::Link link_;
  std::thread thread_;
};

}  // namespace offergate::app
