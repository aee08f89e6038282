#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "closed_hosts.h"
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
  uint64_t newest = 0;  // Offers are numbered as they come.
};

struct BookRow : AgentRow {
  std::vector<HeldOffers> holdings;
  Block withdrawal = Block::kNone;
  Time lost_at = Time::min();  // When the master last removed the agent.
  bool is_gone = false;        // Then readers do not see it, but its host can still be cordoned.

  const HeldOffers* holding(std::string_view role) const;
};

// What comes free when the worker ends.
Resources resources_of(const WorkerRecord& worker);

// The offers we hold, and what we know of every agent.
class OfferBook {
 public:
  OfferBook(const SchedulerSettings& settings, const ClosedHosts& closed, const Time& now)
      : settings_(settings), closed_(closed), now_(now) {}

  const std::map<std::string, BookRow>& rows() const { return rows_; }
  const BookRow* find(const std::string& agent_id) const;
  // By id.
  const std::vector<const BookRow*>& sorted_rows() const;
  // Each description that an agent has had, by its slot. Null where that agent is gone or has another.
  const std::vector<std::shared_ptr<const AgentInfo>>& slots() const { return slots_; }
  // Has the roles with a held offer.
  const std::map<std::string, size_t>& offers_by_role() const { return offers_by_role_; }
  uint64_t offers_seen() const { return offers_seen_; }
  void set_master_region(const std::string& region) { region_ = region; }

  // `gpus_in_use` are those of our workers on its agent.
  void add(Offer offer, Milli gpus_in_use = 0);
  void rescind(const std::string& offer_id);
  // Forgets some of an agent's offers. `used` is what was launched on them.
  void release(const std::string& agent_id, const std::vector<std::string>& offer_ids, const char* fate,
               const Resources& used = {});
  // The master has refused a launch, so the room that it would have used is behind its ACCEPT's filter.
  void note_refused_launch() { opened_ = true; }
  // The master takes back every offer when the subscription ends.
  void forget_offers();
  void lose_agent(const std::string& agent_id);
  // Mesos does not say whether a lost agent may return, so it is gone once no worker waits for it.
  void drop_lost_agents(const std::function<bool(const std::string& agent_id)>& has_workers);
  // These two keep the view close to the truth until the next refresh.
  void credit(const WorkerRecord& ended);
  void charge_quota(const std::string& role, const Resources& launched);

  void set_capacity(std::vector<AgentCapacity> agents, std::vector<WithdrawnAgent> withdrawn);
  void set_quotas(std::vector<Quota> quotas);
  const std::vector<Quota>& quotas() const { return quotas_; }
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
  bool is_near_window(const std::string& agent_id) const;
  std::vector<std::string> agents_near_window() const;
  // A task's status tells of that before any reading does.
  void note_drain_by_mesos(const std::shared_ptr<const AgentInfo>& agent);
  bool is_drained_by_mesos(const std::string& agent_id) const;
  // For its window, or because the operator drains it, here or in Mesos.
  bool must_be_left(const AgentInfo& agent) const {
    return closed_.drains.contains(agent.hostname) || is_near_window(agent.id) ||
           is_drained_by_mesos(agent.id);
  }

  // Whether one more failure of the pool there would be too many.
  bool is_on_last_chance(const std::string& agent_id, const std::string& pool) const;
  void note_failure(const std::string& agent_id, const std::string& pool, bool avoid);
  bool is_avoided(const std::string& agent_id) const;
  void clear_avoidance(const std::string& agent_id);
  void forgive_pool(const std::string& pool);
  std::vector<std::string> avoided_by(const std::string& pool) const;
  // For a time, launches on the worker's agent take other ports than it had, where there are any.
  void suspect_ports_of(const WorkerRecord& failed);

  // Applies the passing of time, and with `all_rows` the cordons.
  void review(bool all_rows);
  // Since the last call, offers or room have changed, or an agent that was closed to some work has opened.
  bool take_changed() { return std::exchange(changed_, false); }
  bool take_opened() { return std::exchange(opened_, false); }
  std::shared_ptr<const std::vector<AgentRow>> snapshot() const;
  // Counts the changes to any row.
  uint64_t changes() const { return changes_; }

 private:
  struct Failures {
    int count = 0;
    Time last;
    Time avoid_until;
  };

  BookRow& row_for(std::shared_ptr<const AgentInfo> agent);
  bool has_successor(const BookRow& row) const;
  void note_row_changed();
  void forget_row(const BookRow& row);
  BookRow* edit(const std::string& agent_id);
  void trust_ports(const std::string& agent_id);
  void sum_holdings(BookRow& row);
  void update_block(BookRow& row);

  const SchedulerSettings& settings_;
  const ClosedHosts& closed_;
  const Time& now_;
  std::string region_;
  std::map<std::string, BookRow> rows_;
  std::map<std::pair<std::string, int>, std::string> id_at_address_;  // The newest.
  std::set<std::string> lost_;                                        // And not yet gone.
  std::unordered_map<std::string, std::string> offer_agents_;
  std::map<std::string, std::pair<Window, Time>> windows_;           // With the time it was last repeated.
  std::map<std::string, std::map<std::string, Failures>> failures_;  // By pool, then agent.
  std::map<std::string, Time> ports_suspect_until_;                  // By agent.
  std::vector<std::shared_ptr<const AgentInfo>> slots_;
  std::map<std::string, size_t> offers_by_role_;
  uint64_t offers_seen_ = 0;
  uint64_t changes_ = 0;
  std::vector<Quota> quotas_;
  bool changed_ = false;
  bool opened_ = false;
  mutable std::vector<const BookRow*> sorted_;  // Empty when it must be made again.
  bool is_capacity_ = false;
  Time refreshed_at_;
  mutable std::shared_ptr<const std::vector<AgentRow>> snapshot_;
};

}  // namespace offergate
