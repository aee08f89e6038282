#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "offergate/model/protocol.h"
#include "offergate/scheduler/settings.h"
#include "offergate/scheduler/views.h"

namespace offergate {

// All offers of one agent and role.
struct HeldOffers {
  std::string role;
  std::vector<std::pair<std::string, std::shared_ptr<const Aggregate>>> offers;
  std::shared_ptr<const Aggregate> sum;
  Time since;
};

struct BookRow : AgentRow {
  std::vector<HeldOffers> holdings;

  const HeldOffers* holding(std::string_view role) const;
};

// The offers we hold, and what we know of every agent.
class OfferBook {
 public:
  OfferBook(const SchedulerSettings& settings, const std::set<std::string>& cordons, const Time& now)
      : settings_(settings), cordons_(cordons), now_(now) {}

  const std::map<std::string, BookRow>& rows() const { return rows_; }
  const BookRow* find(const std::string& agent_id) const;
  bool holds_any() const { return !offer_agents_.empty(); }
  void set_master_region(const std::string& region) { region_ = region; }

  void add(Offer offer);
  void rescind(const std::string& offer_id);
  // Forgets an agent's offers to one role and returns their ids. `used` is what was launched on them.
  std::vector<std::string> release(const std::string& agent_id, std::string_view role, const char* fate,
                                   const Resources& used = {});
  // The master takes back every offer when the subscription ends.
  void forget_offers();
  void lose_agent(const std::string& agent_id);
  // Keeps the view close to the truth until the next refresh.
  void credit(const WorkerRecord& ended);

  void set_capacity(std::vector<AgentCapacity> agents);
  // For a master that hides its capacity: only rows offered since `since` stay confirmed.
  void confirm_offered(Time since);
  void drop_capacity();
  bool is_capacity() const { return is_capacity_; }
  Time refreshed_at() const { return refreshed_at_; }

  // A window that nothing repeats is forgotten, because Mesos does not always say when one is called off.
  void set_window(const std::string& agent_id, const std::optional<Window>& window);
  void renew_windows();
  std::optional<Window> window(const std::string& agent_id) const;
  // Whether the agent is in its window or within the lead time before it.
  bool is_draining(const std::string& agent_id) const;
  std::vector<std::string> draining_agents() const;

  // Counts a failure, and says whether the pool has now failed there too often.
  bool note_failure(const std::string& agent_id, const std::string& pool);
  void avoid(const std::string& agent_id, const std::string& pool);
  void clear_avoidance(const std::string& agent_id);
  void forgive_pool(const std::string& pool);
  std::vector<std::string> avoided_by(const std::string& pool) const;

  // Applies cordons and the passing of time. True when an agent has opened up.
  bool review(bool all_rows);
  std::shared_ptr<const std::vector<AgentRow>> snapshot() const;

 private:
  struct Failures {
    int count = 0;
    Time last;
    Time avoid_until;
  };

  BookRow& row_for(std::shared_ptr<const AgentInfo> agent);
  BookRow* edit(const std::string& agent_id);
  void sum_holdings(BookRow& row);
  bool update_block(BookRow& row);

  const SchedulerSettings& settings_;
  const std::set<std::string>& cordons_;
  const Time& now_;
  std::string region_;
  std::map<std::string, BookRow> rows_;
  std::unordered_map<std::string, std::string> offer_agents_;
  std::map<std::string, std::pair<Window, Time>> windows_;           // With the time it was last repeated.
  std::map<std::string, std::map<std::string, Failures>> failures_;  // By pool, then agent.
  bool is_capacity_ = false;
  Time refreshed_at_;
  mutable std::shared_ptr<const std::vector<AgentRow>> snapshot_;
};

}  // namespace offergate
