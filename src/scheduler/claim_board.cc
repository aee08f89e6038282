#include "claim_board.h"

#include <algorithm>

namespace offergate {
namespace {

constexpr std::array kPlainScalars{&Amounts::cpus, &Amounts::mem, &Amounts::gpus};

// What is reserved on the agent for roles other than this one. Launches take reserved resources first.
Amounts reserved_for_others(const AgentRow& row, const std::string& role) {
  Amounts reserved;
  if (!row.total || !row.total->has_reservations()) return reserved;
  for (const auto& [stock, sign] : {std::pair(row.total.get(), 1), {row.free.get(), -1}}) {
    for (const Resource& entry : stock->entries()) {
      if (entry.origin->plain && !entry.origin->open_to(role))
        reserved.add(entry.name, sign * entry.value.scalar);
    }
  }
  return reserved;
}

}  // namespace

ClaimBoard::ClaimBoard(const Snapshot& snapshot)
    : snapshot_(snapshot),
      tenancy_(*snapshot.tenancy),
      nodes_(snapshot.agents.nodes),
      is_victim_(tenancy_.units.size()) {
  for (const QuotaLimit& limit : snapshot.agents.limits) quota_left_.push_back(limit.left - limit.claimed);
  for (const Tenancy::Agent& agent : tenancy_.agents)
    node_of_agent_.push_back(snapshot.agents.find(agent.info->id));
  if (snapshot.allowances.ledger) ledger_ = *snapshot.allowances.ledger;
  place_tenants();
  count_leavers();
  count_claims();
}

size_t ClaimBoard::team_of(std::string_view owner) {
  const auto [entry, is_new] = team_numbers_.try_emplace(owner, teams_.size());
  if (!is_new) return entry->second;
  const Team* team = find_team(*snapshot_.allowances.teams, owner);
  const Account account = snapshot_.allowances.account_of(owner);
  const auto departing = tenancy_.departing.find(owner);
  Books& books = teams_.emplace_back(Books{account.launched.gpus, account.claimed.gpus});
  if (departing != tenancy_.departing.end()) books.borrowed -= departing->second;
  if (team != nullptr) books.borrowed -= team->guaranteed_gpus * kUnit;
  return entry->second;
}

void ClaimBoard::place_tenants() {
  std::map<size_t, Amounts> reserved;
  const auto usable_size = [&](const Tenancy::Tenant& tenant, size_t node, const std::string& role) {
    const AgentRow& row = *snapshot_.agents.rows[node];
    if (role == snapshot_.agents.role || !row.total || !row.total->has_reservations()) return &tenant.size;
    if (!reserved.contains(node)) reserved[node] = reserved_for_others(row, snapshot_.agents.role);
    Request& size = trimmed_sizes_.emplace_back(tenant.size);
    for (const auto scalar : kPlainScalars) {
      const Milli theirs = std::clamp<Milli>(reserved[node].*scalar, 0, size.scalars.*scalar);
      reserved[node].*scalar -= theirs;
      size.scalars.*scalar -= theirs;
    }
    return static_cast<const Request*>(&size);
  };
  footprints_.reserve(tenancy_.tenants.size());
  candidates_.reserve(tenancy_.units.size());
  for (const Tenancy::Unit& unit : tenancy_.units) {
    const Tenancy::Lease& lease = tenancy_.leases[unit.lease];
    Candidate candidate{.team = team_of(lease.owner), .priority = lease.priority};
    const size_t first = footprints_.size();
    for (const Tenancy::Tenant& tenant : tenancy_.tenants_of(unit)) {
      const Milli gpus = tenant.size.scalars.gpus;
      candidate.gpus += gpus;
      if (!lease.keeps_state)
        candidate.work_lost += std::max(gpus, kUnit) * ((snapshot_.now - tenant.launched_at) / 1s);
      const std::optional<size_t> node = node_of_agent_[tenant.agent];
      if (!node || !tenant.is_reachable) continue;
      footprints_.push_back({*node, usable_size(tenant, *node, lease.role)});
      // The view shows them as free if the launch was lost, and its going would then count them twice.
      for (int port : tenant.size.ports) {
        if (nodes_[*node].ports->contains(port)) ports_of(*node).remove({port, port});
      }
    }
    candidate.footprints = std::span(footprints_).subspan(first);
    candidate.goes_whole = lease.is_group || candidate.gpus > kUnit;
    candidates_.push_back(candidate);
  }
}

void ClaimBoard::count_leavers() {
  for (const Tenancy::Leaver& leaver : tenancy_.leavers) {
    if (const std::optional<size_t> node = node_of_agent_[leaver.tenant.agent])
      give(*node, leaver.tenant.size);
    ease_limits(team_of(leaver.owner), leaver.role, leaver.tenant.size.scalars);
  }
  for (size_t agent = 0; agent < tenancy_.agents.size(); ++agent) {
    if (!node_of_agent_[agent]) continue;
    Node& node = nodes_[*node_of_agent_[agent]];
    if (tenancy_.agents[agent].is_stuck) node.block = Block::kDeactivated;
    // The view may already show the room of a worker whose end we have yet to hear of.
    const AgentRow& row = *snapshot_.agents.rows[*node_of_agent_[agent]];
    for (const auto scalar : kPlainScalars) {
      if (row.total)
        node.free.*scalar = std::min(node.free.*scalar,
                                     row.total->scalars().*scalar - tenancy_.agents[agent].staying.*scalar);
    }
  }
}

void ClaimBoard::count_claims() {
  for (const auto& [key, reservation] : snapshot_.reservations) {
    for (size_t i = 0; i < reservation.places.size(); ++i) {
      const Request& size = reservation.claimant->sizing.request;
      const std::optional<size_t> node = snapshot_.agents.find(reservation.agents[i]);
      for (int worker = 0; node && worker < reservation.places[i]; ++worker) take(*node, size);
    }
  }
}

Ranges& ClaimBoard::ports_of(size_t node) {
  Ranges& ports = ports_.try_emplace(node, *nodes_[node].ports).first->second;
  nodes_[node].ports = &ports;
  return ports;
}

void ClaimBoard::give(size_t node, const Request& size) {
  nodes_[node].free += size.scalars;
  for (int port : size.ports) ports_of(node).add({port, port});
}

void ClaimBoard::take(size_t node, const Request& size) {
  nodes_[node].free -= size.scalars;
  for (int port : size.ports) {
    Ranges& ports = ports_of(node);
    const int64_t number = port != 0 || ports.empty() ? port : ports.list().back().end;
    ports.remove({number, number});
  }
}

void ClaimBoard::ease_limits(size_t team, const std::string& role, const Amounts& size) {
  teams_[team].change.add(Use::of(size, true), -1);
  for (size_t limit = 0; limit < quota_left_.size() && role == snapshot_.agents.role; ++limit)
    quota_left_[limit] += size.get(snapshot_.agents.limits[limit].resource);
}

void ClaimBoard::book(const Work& work, size_t node) {
  take(node, work.request());
  if (ledger_ && !work.rank.preemptible) ledger_->take(nodes_[node].slot, work.request(), work.rank.team);
  const size_t team = team_of(work.owner);
  teams_[team].promised += work.compiled->gpus();
  Amounts taken;
  ease_limits(team, snapshot_.agents.role, taken -= work.request().scalars);
}

// Those that the workers would pass.
std::vector<Limit> ClaimBoard::limits_passed_by(const Work& work, int workers,
                                                std::span<const size_t> units) {
  std::vector<Limit> limits;
  const auto add = [&](Milli left, const std::string& resource, const auto& counts) {
    const Milli each = work.request().scalars.get(resource);
    if (each == 0 || left >= workers * each) return;
    Limit& limit = limits.emplace_back(Limit{left, each, std::vector<Milli>(units.size())});
    for (size_t i = 0; i < units.size(); ++i) {
      const Tenancy::Unit& unit = tenancy_.units[units[i]];
      if (!counts(tenancy_.leases[unit.lease])) continue;
      for (const Tenancy::Tenant& tenant : tenancy_.tenants_of(unit))
        limit.relief[i] += tenant.size.scalars.get(resource);
    }
    steps_ += std::ssize(units);
  };
  const Allowances& allowances = snapshot_.allowances;
  for (const OwnerLimit& limit : limits_of(work.owner, *allowances.teams, allowances.gpu_caps)) {
    if (limit.is_guarantee()) continue;
    add(allowances.left_of(limit, work) - teams_[team_of(work.owner)].change.*limit.part,
        limit.part == &Use::gpus   ? "gpus"
        : limit.part == &Use::cpus ? "cpus"
                                   : "mem",
        [&](const Tenancy::Lease& lease) { return lease.owner == work.owner; });
  }
  for (size_t i = 0; i < quota_left_.size(); ++i) {
    add(quota_left_[i], snapshot_.agents.limits[i].resource,
        [&](const Tenancy::Lease& lease) { return lease.role == snapshot_.agents.role; });
  }
  return limits;
}

// The nodes without what other reservations keep from the demand. The room of claims is gone from them
// already. A guarantee passes the brief reservations.
std::vector<Node> ClaimBoard::open_to(const Demand& demand, bool heeds_earmarks) const {
  std::vector<Node> nodes = nodes_;
  for (Node& node : nodes) {
    const std::vector<Keep>* keeps = std::exchange(node.keeps, nullptr);
    for (size_t i = 0; keeps != nullptr && i < keeps->size(); ++i) {
      const Keep& keep = (*keeps)[i];
      const bool is_passed = keep.kind == Keep::Kind::kClaim || !keep.binds(demand) ||
                             (keep.kind == Keep::Kind::kBrief && demand.rank.guaranteed) ||
                             (keep.kind == Keep::Kind::kEarmark && !heeds_earmarks);
      if (is_passed) continue;
      // Evictions for one pool must not have to free the room of another's earmark too.
      if (keep.kind == Keep::Kind::kRestart) {
        node.free -= keep.amounts.value().scalars;
      } else {
        node.block = Block::kCordoned;
      }
    }
  }
  return nodes;
}

// How many of the places, from the first on, the other teams' guarantees can spare.
size_t ClaimBoard::within_guarantees(const Work& work, std::span<const size_t> places) {
  if (demand_of(work, snapshot_.allowances).ledger == nullptr) return places.size();
  const size_t mark = ledger_->mark();
  size_t count = 0;
  for (; count < places.size() && ledger_->allows(nodes_[places[count]].slot, work.request(), work.rank.team);
       ++count)
    ledger_->take(nodes_[places[count]].slot, work.request(), work.rank.team);
  ledger_->take_back_to(mark);
  return count;
}

// A guarantee covers only the slices of its GPUs. So a preemptible worker that takes more may go for that
// rest alone, and the GPUs that a team's firm work has made unusable count as its own. False if that changes
// nothing.
bool ClaimBoard::offer_excess(const Work& work, std::span<Candidate> candidates,
                              std::vector<Milli>& borrowed) {
  const GuaranteeLedger& ledger = ledger_.value();
  const auto is_in_the_way = [&](const Footprint& footprint) {
    const size_t slot = nodes_[footprint.node].slot;
    return ledger.covers(slot, work.request()) && !ledger.covers(slot, *footprint.size);
  };
  bool found = false;
  for (const auto& [owner, team] : team_numbers_) {
    const Milli wasted =
        owner == work.owner ? 0 : ledger.wasted_by(number_of_team(*snapshot_.allowances.teams, owner));
    borrowed[team] += wasted;
    found |= wasted > 0;
  }
  for (Candidate& candidate : candidates) {
    if (candidate.is_outranked || candidate.gpus == 0 || borrowed[candidate.team] > 0 ||
        std::ranges::none_of(candidate.footprints, is_in_the_way))
      continue;
    std::vector<Footprint>& footprints = excess_footprints_.emplace_back();
    for (const Footprint& footprint : candidate.footprints) {
      Request& size = trimmed_sizes_.emplace_back(*footprint.size);
      size.scalars.gpus = 0;
      footprints.push_back({footprint.node, &size});
    }
    candidate.footprints = footprints;
    candidate.is_outranked = found = true;
  }
  return found;
}

// An application that only waits for guaranteed GPUs is no borrower, though it holds none. It would claim its
// room back.
bool ClaimBoard::may_be_borrower(size_t unit) const {
  const Milli lacking = tenancy_.leases[tenancy_.units[unit].lease].gpus_lacking;
  return lacking == 0 || teams_[candidates_[unit].team].borrowed + lacking > 0;
}

// Those of its running workers, and the places that it has already claimed.
std::vector<const AgentInfo*> ClaimBoard::peers_of(const Work& work) const {
  std::vector<const AgentInfo*> peers = demand_of(work).peers;
  const Reservation* earlier = find_reservation(snapshot_.reservations, Purpose::kClaim, work.pool());
  for (size_t i = 0; earlier != nullptr && i < earlier->places.size(); ++i) {
    if (const std::optional<size_t> node = snapshot_.agents.find(earlier->agents[i]))
      peers.insert(peers.end(), static_cast<size_t>(earlier->places[i]), nodes_[*node].agent);
  }
  return peers;
}

std::optional<Decision::Claiming> ClaimBoard::claim(size_t index, int workers, bool is_guaranteed,
                                                    int64_t most_steps) {
  const Work& work = snapshot_.queue[index];
  const PoolSpec& spec = *work.compiled->spec;
  const size_t own = team_of(work.owner);
  std::vector<size_t> units;
  std::vector<Candidate> candidates;
  candidates.reserve(is_guaranteed ? candidates_.size() : 0);
  for (size_t unit = 0; unit < candidates_.size(); ++unit) {
    const Candidate& candidate = candidates_[unit];
    const bool is_outranked = candidate.team == own && candidate.priority < spec.priority;
    const bool may_yield =
        is_guaranteed && (candidate.team == own ? !spec.preemptible : may_be_borrower(unit));
    if (is_victim_[unit] || (!is_outranked && !may_yield)) continue;
    units.push_back(unit);
    candidates.emplace_back(candidate).is_outranked = is_outranked;
  }
  Contest contest{
      nodes_, demand_of(work), candidates, {}, own, limits_passed_by(work, workers, units), work.needs_all()};
  contest.demand.peers = peers_of(work);
  contest.demand.rank.guaranteed = is_guaranteed;
  if (ledger_ && !work.rank.preemptible) contest.demand.ledger = &*ledger_;
  for (const Books& books : teams_) contest.borrowed.push_back(books.borrowed);
  contest.borrowed[own] += teams_[own].promised;
  const auto choose = [&](bool heeds_earmarks) {
    const std::vector<Node> nodes = open_to(contest.demand, heeds_earmarks);
    contest.nodes = nodes;
    // The search weighs each place against the guarantees by itself, so together they may cost too much.
    for (int count = workers, tries = 0; count > 0 && tries < 2; ++tries) {
      contest.demand.count = count;
      Eviction eviction = choose_victims(contest, snapshot_.settings.placement, most_steps);
      steps_ += eviction.steps + std::ssize(candidates_);
      count = static_cast<int>(within_guarantees(work, eviction.places));
      if (count == std::ssize(eviction.places)) return eviction;
      if (work.needs_all()) break;
    }
    return Eviction();
  };
  Eviction eviction = choose(true);
  // Room that needs no victim is shared out by weight, unless it is guaranteed.
  bool needs_victim = !is_guaranteed;
  // An earmark keeps free room for its work, but it shields no borrower.
  if (is_guaranteed && eviction.places.empty() &&
      std::ranges::any_of(snapshot_.reservations,
                          [](const auto& entry) { return entry.second.purpose == Purpose::kStarvation; })) {
    eviction = choose(false);
    needs_victim = true;
  }
  if (is_guaranteed && eviction.places.empty() && contest.demand.ledger != nullptr &&
      offer_excess(work, candidates, contest.borrowed)) {
    eviction = choose(false);
    needs_victim = true;
  }
  if (eviction.places.empty() || (needs_victim && eviction.victims.empty())) return std::nullopt;

  Decision::Claiming claiming{index, eviction.places};
  for (size_t victim : eviction.victims) evict(claiming.units.emplace_back(units[victim]));
  for (size_t node : eviction.places) book(work, node);
  return claiming;
}

void ClaimBoard::evict(size_t unit) {
  const Candidate& victim = candidates_[unit];
  is_victim_[unit] = true;
  teams_[victim.team].borrowed -= victim.gpus;
  for (const Footprint& footprint : victim.footprints) give(footprint.node, *footprint.size);
  const Tenancy::Unit& members = tenancy_.units[unit];
  for (const Tenancy::Tenant& tenant : tenancy_.tenants_of(members))
    ease_limits(victim.team, tenancy_.leases[members.lease].role, tenant.size.scalars);
}

}  // namespace offergate
