#include "offer_book.h"

#include <algorithm>

namespace offergate {
namespace {

// Three times the interval at which we let the master repeat an inverse offer.
constexpr Duration kWindowForgottenAfter = 3min;
constexpr Duration kUnconfirmedRowKeptFor = 1h;
// A pool that fails on more agents than this has itself to blame.
constexpr size_t kMostSuspectsPerPool = 64;
constexpr std::ptrdiff_t kMostSuspectPortsPerAgent = 256;

std::shared_ptr<const Aggregate> combined(const std::shared_ptr<const Aggregate>& first,
                                          const std::shared_ptr<const Aggregate>& second) {
  return first ? std::make_shared<const Aggregate>(first->plus(second->entries())) : second;
}

auto filtered_fields(const AgentInfo& agent) {
  return std::tie(agent.hostname, agent.region, agent.zone, agent.attributes);
}

auto address_of(const AgentInfo& agent) { return std::pair(agent.hostname, agent.port); }

// Whether `after` leaves a role more of some resource than `before` did.
bool has_grown(const Quota& before, const std::vector<Quota>& after) {
  const auto now =
      std::find_if(after.begin(), after.end(), [&](const Quota& quota) { return quota.role == before.role; });
  return now == after.end() ||
         std::any_of(before.limits.begin(), before.limits.end(), [&](const auto& limit) {
           const auto& [name, most] = limit;
           return !now->limits.contains(name) ||
                  now->limits.at(name) - now->used.get(name) > most - before.used.get(name);
         });
}

}  // namespace

Resources resources_of(const WorkerRecord& worker) {
  Resources freed{{"cpus", Value::of_scalar(worker.cpus)},
                  {"mem", Value::of_scalar(worker.mem)},
                  {"gpus", Value::of_scalar(worker.gpus)}};
  Ranges ports;
  for (const auto& [name, port] : worker.ports) ports.add({port, port});
  freed.push_back({"ports", Value::of_ranges(ports)});
  std::erase_if(freed, [](const Resource& piece) { return piece.value.empty(); });
  return freed;
}

const HeldOffers* BookRow::holding(std::string_view role) const {
  const auto found = std::find_if(holdings.begin(), holdings.end(),
                                  [&](const HeldOffers& entry) { return entry.role == role; });
  return found == holdings.end() ? nullptr : &*found;
}

void OfferBook::note_row_changed() {
  snapshot_.reset();
  ++changes_;
}

const BookRow* OfferBook::find(const std::string& agent_id) const {
  const auto found = rows_.find(agent_id);
  return found == rows_.end() ? nullptr : &found->second;
}

const std::vector<const BookRow*>& OfferBook::sorted_rows() const {
  if (sorted_.empty()) {
    for (const auto& [id, row] : rows_) sorted_.push_back(&row);
  }
  return sorted_;
}

BookRow* OfferBook::edit(const std::string& agent_id) {
  const auto found = rows_.find(agent_id);
  if (found == rows_.end()) return nullptr;
  note_row_changed();
  changed_ = true;
  return &found->second;
}

// A machine that restarts can come back under a new id, and no two agents listen at one address.
bool OfferBook::has_successor(const BookRow& row) const {
  const auto listener = id_at_address_.find(address_of(*row.agent));
  return row.agent->port != 0 && !row.held && listener != id_at_address_.end() &&
         listener->second != row.agent->id;
}

void OfferBook::forget_row(const BookRow& row) {
  slots_[row.slot].reset();
  sorted_.clear();
  rows_.erase(rows_.find(row.agent->id));
}

BookRow& OfferBook::row_for(std::shared_ptr<const AgentInfo> agent) {
  note_row_changed();
  changed_ = true;
  BookRow& row = rows_[agent->id];
  if (!row.agent) sorted_.clear();
  // Workers share the agent's description, so an equal one is not swapped in.
  if (row.agent != agent && (!row.agent || *row.agent != *agent)) {
    if (!row.agent || filtered_fields(*row.agent) != filtered_fields(*agent)) {
      if (row.agent) slots_[row.slot].reset();
      row.slot = slots_.size();
      slots_.emplace_back();
    }
    row.agent = slots_[row.slot] = std::move(agent);
  }
  row.withdrawal = Block::kNone;
  row.remote = !row.agent->region.empty() && row.agent->region != region_;
  row.confirmed = true;
  row.is_gone = false;
  lost_.erase(row.agent->id);
  return row;
}

void OfferBook::sum_holdings(BookRow& row) {
  std::erase_if(row.holdings, [](const HeldOffers& entry) { return entry.offers.empty(); });
  row.held.reset();
  row.held_since = Time::max();
  for (HeldOffers& holding : row.holdings) {
    holding.sum.reset();
    for (const auto& [id, resources] : holding.offers) holding.sum = combined(holding.sum, resources);
    row.held = combined(row.held, holding.sum);
    row.held_since = std::min(row.held_since, holding.since);
  }
}

void OfferBook::add(Offer offer, Milli gpus_in_use) {
  if (!offer_agents_.emplace(offer.id, offer.agent->id).second) return;
  if (!rows_.contains(offer.agent->id)) {
    const BookRow* earlier = find(std::exchange(id_at_address_[address_of(*offer.agent)], offer.agent->id));
    // Two machines may go by one name, so another IP address leaves it to the next reading.
    if (earlier != nullptr && has_successor(*earlier) &&
        (!earlier->confirmed || earlier->agent->ip == offer.agent->ip))
      forget_row(*earlier);
  }
  BookRow& row = row_for(std::move(offer.agent));
  auto holding = std::find_if(row.holdings.begin(), row.holdings.end(),
                              [&](const HeldOffers& entry) { return entry.role == offer.role; });
  if (holding == row.holdings.end())
    holding = row.holdings.insert(holding, {.role = offer.role, .since = now_});
  holding->offers.emplace_back(std::move(offer.id), std::move(offer.resources));
  holding->newest = ++offers_seen_;
  ++offers_by_role_[offer.role];
  sum_holdings(row);
  row.last_offer = row.held;
  row.last_offer_at = now_;
  row.fate = "held";
  row.most_gpus = std::max(row.most_gpus, row.held->scalars().gpus + (row.total ? 0 : gpus_in_use));
  // Capacity also counts what others were offered, so an offer only ever raises it.
  if (!row.total || !row.free->scalars().covers(row.held->scalars())) row.free = row.held;
  set_window(row.agent->id, offer.unavailability);
  update_block(row);
}

void OfferBook::rescind(const std::string& offer_id) {
  const auto found = offer_agents_.find(offer_id);
  if (found != offer_agents_.end()) release(std::string(found->second), {offer_id}, "rescinded");
  changed_ = true;
}

// Answering an offer is no change: the round that does so has seen all there is.
void OfferBook::release(const std::string& agent_id, const std::vector<std::string>& offer_ids,
                        const char* fate, const Resources& used) {
  BookRow& row = rows_.at(agent_id);
  note_row_changed();
  for (HeldOffers& holding : row.holdings) {
    const size_t gone =
        std::erase_if(holding.offers, [&](const auto& offer) { return contains(offer_ids, offer.first); });
    if ((offers_by_role_[holding.role] -= gone) == 0) offers_by_role_.erase(holding.role);
  }
  for (const std::string& id : offer_ids) offer_agents_.erase(id);
  sum_holdings(row);
  if (!row.held) row.fate = fate;
  if (!used.empty()) row.free = std::make_shared<const Aggregate>(row.free->minus(used));
}

void OfferBook::forget_offers() {
  while (!offer_agents_.empty()) rescind(std::string(offer_agents_.begin()->first));
}

void OfferBook::lose_agent(const std::string& agent_id) {
  BookRow* row = edit(agent_id);
  if (row == nullptr) return;
  while (row->held) rescind(std::string(row->holdings.front().offers.front().first));
  row->confirmed = false;
  row->lost_at = now_;
  row->withdrawal = Block::kNone;
  update_block(*row);
  lost_.insert(agent_id);
}

void OfferBook::drop_lost_agents(const std::function<bool(const std::string&)>& has_workers) {
  std::erase_if(lost_, [&](const std::string& agent_id) {
    if (has_workers(agent_id)) return false;
    if (BookRow* row = edit(agent_id)) row->is_gone = true;
    return true;
  });
}

void OfferBook::credit(const WorkerRecord& ended) {
  BookRow* row = ended.agent ? edit(ended.agent->id) : nullptr;
  if (row == nullptr) return;
  row->last_end_at = now_;
  if (!row->total) return;
  Aggregate raised = row->free->plus(resources_of(ended));
  if (row->total->scalars().covers(raised.scalars()))
    row->free = std::make_shared<const Aggregate>(std::move(raised));
}

void OfferBook::charge_quota(const std::string& role, const Resources& launched) {
  const auto quota =
      std::find_if(quotas_.begin(), quotas_.end(), [&](const Quota& known) { return known.role == role; });
  if (quota == quotas_.end()) return;
  for (const Resource& entry : launched) {
    // Mesos has already charged for what is reserved.
    if (entry.origin->reserved_for.empty()) quota->used.add(entry.name, entry.value.scalar);
  }
}

void OfferBook::set_capacity(std::vector<AgentCapacity> agents, std::vector<WithdrawnAgent> withdrawn) {
  for (auto& [id, row] : rows_) {
    row.confirmed = row.held != nullptr;
    if (std::exchange(row.withdrawal, Block::kNone) != Block::kNone) row.block = Block::kNone;
  }
  const auto set = [&](AgentCapacity& capacity, Block withdrawal) {
    if (withdrawal == Block::kNone && !rows_.contains(capacity.agent->id))
      id_at_address_[address_of(*capacity.agent)] = capacity.agent->id;
    BookRow& row = row_for(std::move(capacity.agent));
    row.total = std::move(capacity.total);
    row.free = std::move(capacity.free);
    row.most_gpus = std::max(row.total->scalars().gpus, row.held ? row.held->scalars().gpus : 0);
    // An offer that we hold is later news than the reading.
    if (!row.held) row.withdrawal = withdrawal;
    row.confirmed = row.withdrawal == Block::kNone;
    update_block(row);
  };
  for (AgentCapacity& capacity : agents) set(capacity, Block::kNone);
  for (WithdrawnAgent& agent : withdrawn) set(agent, agent.drained ? Block::kDrained : Block::kDeactivated);
  is_capacity_ = true;
  confirm_offered(Time::min());
}

void OfferBook::set_quotas(std::vector<Quota> quotas) {
  for (const Quota& before : quotas_) opened_ |= has_grown(before, quotas);
  quotas_ = std::move(quotas);
}

void OfferBook::confirm_offered(Time since) {
  for (auto& [id, row] : rows_) row.confirmed = row.confirmed && (row.held || row.last_offer_at >= since);
  for (auto next = rows_.begin(); next != rows_.end();) {
    const BookRow& row = (next++)->second;
    if (row.confirmed) continue;
    const bool is_stale = !row.is_withdrawn() && now_ - row.last_offer_at > kUnconfirmedRowKeptFor;
    if (is_stale || has_successor(row)) forget_row(row);
  }
  refreshed_at_ = now_;
  note_row_changed();
}

void OfferBook::drop_capacity() {
  for (auto& [id, row] : rows_) row.total.reset();
  is_capacity_ = false;
  set_quotas({});
  note_row_changed();
}

void OfferBook::set_window(const std::string& agent_id, const std::optional<Window>& window) {
  if (window) {
    windows_[agent_id] = {*window, now_};
  } else if (windows_.erase(agent_id) == 0) {
    return;
  }
  if (BookRow* row = edit(agent_id)) update_block(*row);
}

void OfferBook::renew_windows() {
  for (auto& [id, entry] : windows_) entry.second = now_;
}

std::optional<Window> OfferBook::window(const std::string& agent_id) const {
  const auto found = windows_.find(agent_id);
  return found == windows_.end() || found->second.first.end <= now_ ? std::nullopt
                                                                    : std::optional(found->second.first);
}

bool OfferBook::is_near_window(const std::string& agent_id) const {
  const auto coming = window(agent_id);
  return coming && now_ + settings_.maintenance_lead >= coming->start;
}

std::vector<std::string> OfferBook::agents_near_window() const {
  std::vector<std::string> ids;
  for (const auto& [id, entry] : windows_) {
    if (is_near_window(id)) ids.push_back(id);
  }
  return ids;
}

void OfferBook::note_drain_by_mesos(const std::shared_ptr<const AgentInfo>& agent) {
  // A full agent makes no offer, so it may have no row.
  const BookRow* known = find(agent->id);
  BookRow& row = row_for(known == nullptr ? agent : known->agent);
  if (!row.free) row.free = std::make_shared<const Aggregate>(Resources());
  // A drain rescinds every offer, so one that we hold is later news.
  if (!row.held) row.withdrawal = Block::kDrained;
  row.confirmed = row.withdrawal == Block::kNone;
  update_block(row);
}

bool OfferBook::is_drained_by_mesos(const std::string& agent_id) const {
  const BookRow* row = find(agent_id);
  return row != nullptr && row->withdrawal == Block::kDrained;
}

bool OfferBook::is_on_last_chance(const std::string& agent_id, const std::string& pool) const {
  Failures failures;
  if (const auto by_agent = failures_.find(pool); by_agent != failures_.end()) {
    const auto found = by_agent->second.find(agent_id);
    if (found == by_agent->second.end() && by_agent->second.size() >= kMostSuspectsPerPool) return false;
    if (found != by_agent->second.end()) failures = found->second;
  }
  return failures.count + 1 >= settings_.avoid_after_failures && failures.avoid_until <= now_;
}

void OfferBook::note_failure(const std::string& agent_id, const std::string& pool, bool avoid) {
  auto& by_agent = failures_[pool];
  if (by_agent.size() >= kMostSuspectsPerPool && !by_agent.contains(agent_id)) return;
  Failures& failures = by_agent[agent_id];
  failures.last = now_;
  ++failures.count;
  if (!avoid) return;
  failures.avoid_until = now_ + settings_.avoid_for;
  note_row_changed();
}

bool OfferBook::is_avoided(const std::string& agent_id) const {
  return std::any_of(failures_.begin(), failures_.end(), [&](const auto& entry) {
    const auto found = entry.second.find(agent_id);
    return found != entry.second.end() && found->second.avoid_until > now_;
  });
}

void OfferBook::clear_avoidance(const std::string& agent_id) {
  for (auto& [pool, by_agent] : failures_) by_agent.erase(agent_id);
  trust_ports(agent_id);
  opened_ = true;
  note_row_changed();
}

void OfferBook::forgive_pool(const std::string& pool) {
  opened_ |= !avoided_by(pool).empty();
  if (failures_.erase(pool) > 0) note_row_changed();
}

std::vector<std::string> OfferBook::avoided_by(const std::string& pool) const {
  std::vector<std::string> ids;
  const auto found = failures_.find(pool);
  if (found == failures_.end()) return ids;
  for (const auto& [agent_id, failures] : found->second) {
    if (failures.avoid_until > now_) ids.push_back(agent_id);
  }
  return ids;
}

void OfferBook::suspect_ports_of(const WorkerRecord& failed) {
  BookRow* row = edit(failed.agent->id);
  if (row == nullptr) return;
  std::vector<int>& ports = row->suspect_ports;
  for (const auto& [name, port] : failed.ports) {
    std::erase(ports, port);
    ports.push_back(port);
  }
  ports.erase(ports.begin(), ports.end() - std::min(std::ssize(ports), kMostSuspectPortsPerAgent));
  ports_suspect_until_[failed.agent->id] = now_ + settings_.avoid_for;
}

void OfferBook::trust_ports(const std::string& agent_id) {
  if (BookRow* row = edit(agent_id)) row->suspect_ports = std::vector<int>();
}

void OfferBook::update_block(BookRow& row) {
  const Block before = row.block;
  const std::optional<Window> window_before = std::exchange(row.maintenance, window(row.agent->id));
  row.cordoned = closed_.contains(row.agent->hostname);
  const auto drain = closed_.drains.find(row.agent->hostname);
  row.drained_since = drain == closed_.drains.end() ? std::nullopt : std::optional(drain->second);
  row.block = is_near_window(row.agent->id) ? Block::kMaintenance : Block::kNone;
  if (row.cordoned) row.block = Block::kCordoned;
  if (row.withdrawal != Block::kNone) row.block = row.withdrawal;
  if (row.block != before || row.maintenance != window_before) note_row_changed();
  changed_ |= row.block != before;
  opened_ |= before != Block::kNone && row.block == Block::kNone;
}

void OfferBook::review(bool all_rows) {
  for (auto entry = windows_.begin(); entry != windows_.end();) {
    const auto row = rows_.find(entry->first);
    // The master rescinds an offer when its window changes, so a held one keeps saying it.
    if (row != rows_.end() && row->second.held) entry->second.second = now_;
    entry = now_ - entry->second.second > kWindowForgottenAfter ? windows_.erase(entry) : std::next(entry);
    if (row != rows_.end()) update_block(row->second);
  }
  for (auto& [pool, by_agent] : failures_) {
    std::erase_if(by_agent, [&](const auto& entry) {
      const bool avoided = entry.second.avoid_until != Time();
      const bool over =
          now_ >= (avoided ? entry.second.avoid_until : entry.second.last + settings_.avoid_for);
      opened_ |= over && avoided;
      return over;
    });
  }
  std::erase_if(failures_, [](const auto& entry) { return entry.second.empty(); });
  std::erase_if(ports_suspect_until_, [&](const auto& entry) {
    const bool over = now_ >= entry.second;
    if (over) trust_ports(entry.first);
    return over;
  });
  if (all_rows) {
    for (auto& [id, row] : rows_) update_block(row);
  }
  if (all_rows || opened_) note_row_changed();
}

std::shared_ptr<const std::vector<AgentRow>> OfferBook::snapshot() const {
  if (snapshot_) return snapshot_;
  std::vector<AgentRow> copy;
  copy.reserve(rows_.size());
  for (const auto& [id, row] : rows_) {
    if (!row.is_gone) copy.push_back(static_cast<const AgentRow&>(row));
  }
  for (const auto& [pool, by_agent] : failures_) {
    for (const auto& entry : by_agent) {
      const auto row = std::partition_point(
          copy.begin(), copy.end(), [&](const AgentRow& known) { return known.agent->id < entry.first; });
      if (entry.second.avoid_until > now_ && row != copy.end() && row->agent->id == entry.first)
        row->avoided.push_back({pool, entry.second.avoid_until});
    }
  }
  return snapshot_ = std::make_shared<const std::vector<AgentRow>>(std::move(copy));
}

}  // namespace offergate
