#pragma once

#include "core_loop.h"
#include "election.h"
#include "last_known.h"
#include "offergate/app/settings.h"

namespace offergate::app {

// Runs a core for each term in which this gateway leads. Each loads the database anew, which also settles a
// commit of the last term that was in doubt.
class Terms : public CoreOwner {
 public:
  // `settings` and `election` must outlive it.
  Terms(const Settings& settings, Election& election, std::string own_id, mesos::Masters masters,
        mesos::LinkSettings link);
  ~Terms() override { Terms::stop(); }
  Terms(const Terms&) = delete;
  Terms& operator=(const Terms&) = delete;

  bool leads() const override;
  bool remembers() const override { return last_known() != nullptr; }
  std::optional<http::Staleness> staleness() const override;
  Outcome read_later(Job job, const std::string& party) override;
  void write(const Job& job, const std::string& party) override { present()->loop.write(job, party); }
  std::string store_problem() const override;
  http::LoopStatistics statistics() const override;

  void set_teams(std::shared_ptr<const Teams> teams) override;
  Usage usage(const UsageQuery& query) const override;
  void stop() override;

 private:
  struct Reign {
    Reign(const Terms& terms, const LeaderTerm& term, std::shared_ptr<const Teams> teams);
    Store store;
    CoreLoop loop;
  };

  std::shared_ptr<Reign> reign() const;
  // Throws NotLeading between terms.
  std::shared_ptr<Reign> present() const;
  // Null unless the database is away, and no other gateway was seen to lead since this one did.
  std::shared_ptr<LastKnown> last_known() const;
  void run();
  void serve_term(int64_t epoch);
  Duration rest_after_fault();

  const Settings& settings_;
  Election& election_;
  const std::string own_id_;
  const mesos::Masters masters_;
  const mesos::LinkSettings link_;
  // Only the thread uses these.
  Duration rest_{};
  std::chrono::steady_clock::time_point rested_until_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<Reign> reign_;
  mutable std::shared_ptr<LastKnown> last_known_;
  std::shared_ptr<const Teams> teams_;
  std::string failure_;  // Of the last term, which could not begin.
  std::chrono::steady_clock::time_point failure_shown_until_;
  uint64_t earlier_bugs_ = 0;
  bool is_stopping_ = false;

  std::thread thread_;
};

}  // namespace offergate::app
