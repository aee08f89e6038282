#include "vacancy.h"

#include <algorithm>
#include <numeric>

namespace offergate {
namespace {

// GPUs, CPUs, memory and disk come first, then custom resources, the number of ports and each named port.
constexpr size_t kPlainScalars = 4;

size_t add_scalars(const Amounts& amounts, const Amounts& wanted, int times, std::span<Milli> to) {
  size_t at = 0;
  for (Milli amount : {amounts.gpus, amounts.cpus, amounts.mem, amounts.disk}) to[at++] += times * amount;
  for (const auto& [name, amount] : wanted.custom) to[at++] += times * amounts.get(name);
  return at;
}

}  // namespace

Vacancy::Vacancy(const Contest& contest)
    : contest_(contest),
      first_tenant_(contest.nodes.size() + 1),
      stopped_(contest.candidates.size()),
      losses_(contest.borrowed.size()) {
  const Request& request = *contest.demand.request;
  std::copy_if(request.ports.begin(), request.ports.end(), std::back_inserter(named_ports_),
               [](int port) { return port != 0; });
  wanted_.resize(kPlainScalars + request.scalars.custom.size() + 1 + named_ports_.size());
  add_amounts(request, 1, wanted_);
  room_.resize(contest.nodes.size() * wanted_.size());
  for (size_t node = 0; node < contest.nodes.size(); ++node) {
    const Node& given = contest.nodes[node];
    const std::span<Milli> room = room_of(node);
    size_t at = add_scalars(given.free, request.scalars, 1, room);
    room[at++] = request.ports.empty() ? 0 : given.ports->count();
    for (int port : named_ports_) room[at++] = given.ports->contains(port) ? 1 : 0;
  }
  for (const Limit& limit : contest.limits) limits_left_.push_back(limit.left);

  const auto each_tenancy = [&](const auto& visit) {
    std::vector<uint32_t> last_on(contest.nodes.size(), UINT32_MAX);
    for (uint32_t candidate = 0; candidate < contest.candidates.size(); ++candidate) {
      for (const Footprint& footprint : contest.candidates[candidate].footprints) {
        if (std::exchange(last_on[footprint.node], candidate) != candidate) visit(footprint.node, candidate);
      }
    }
  };
  each_tenancy([&](size_t node, uint32_t) { ++first_tenant_[node]; });
  std::partial_sum(first_tenant_.begin(), first_tenant_.end(), first_tenant_.begin());
  tenants_.resize(first_tenant_.back());
  each_tenancy([&](size_t node, uint32_t candidate) { tenants_[--first_tenant_[node]] = candidate; });
}

void Vacancy::add_amounts(const Request& size, int times, std::span<Milli> to) const {
  size_t at = add_scalars(size.scalars, contest_.demand.request->scalars, times, to);
  to[at++] += times * std::ssize(size.ports);
  for (int port : named_ports_) to[at++] += times * std::count(size.ports.begin(), size.ports.end(), port);
}

void Vacancy::stop(size_t candidate, int times) {
  const Candidate& victim = contest_.candidates[candidate];
  stopped_[candidate] = times > 0;
  for (const Footprint& footprint : victim.footprints)
    add_amounts(*footprint.size, times, room_of(footprint.node));
  for (size_t i = 0; i < limits_left_.size(); ++i)
    limits_left_[i] += times * contest_.limits[i].relief[candidate];
  Loss& loss = losses_[victim.team];
  loss.gpus += times * victim.gpus;
  if (victim.is_outranked) {
    loss.outranked += times * victim.gpus;
  } else if (victim.goes_whole && times > 0) {
    loss.groups.push_back(victim.gpus);
  } else if (victim.goes_whole) {
    loss.groups.erase(std::find(loss.groups.begin(), loss.groups.end(), victim.gpus));
  }
}

void Vacancy::place(size_t node, int times) {
  add_amounts(*contest_.demand.request, -times, room_of(node));
  for (size_t i = 0; i < limits_left_.size(); ++i) limits_left_[i] -= times * contest_.limits[i].each;
}

void Vacancy::find_lack(size_t node, std::vector<Milli>& lack) const {
  lack.clear();
  for (size_t i = 0; i < wanted_.size(); ++i)
    lack.push_back(wanted_[i] == 0 ? 0 : std::max<Milli>(0, wanted_[i] - room_[node * wanted_.size() + i]));
  for (size_t i = 0; i < limits_left_.size(); ++i)
    lack.push_back(std::max<Milli>(0, contest_.limits[i].each - limits_left_[i]));
}

void Vacancy::find_gain(size_t candidate, size_t node, std::span<Milli> gain) const {
  std::fill(gain.begin(), gain.end(), 0);
  for (const Footprint& footprint : contest_.candidates[candidate].footprints) {
    if (footprint.node == node) add_amounts(*footprint.size, 1, gain);
  }
  for (size_t i = 0; i < limits_left_.size(); ++i)
    gain[wanted_.size() + i] = contest_.limits[i].relief[candidate];
}

bool Vacancy::has_room(size_t node) const {
  for (size_t i = 0; i < wanted_.size(); ++i) {
    if (wanted_[i] > 0 && room_[node * wanted_.size() + i] < wanted_[i]) return false;
  }
  return true;
}

bool Vacancy::is_short_on(size_t node) const {
  for (size_t i = 0; i < wanted_.size(); ++i) {
    if (wanted_[i] > 0 && room_[node * wanted_.size() + i] < 0) return true;
  }
  return false;
}

bool Vacancy::is_within_limits(int more_workers) const {
  for (size_t i = 0; i < limits_left_.size(); ++i) {
    if (limits_left_[i] < more_workers * contest_.limits[i].each) return false;
  }
  return true;
}

Milli Vacancy::borrowed_by(size_t team, int workers) const {
  const Milli starting = team == contest_.own_team ? workers * contest_.demand.request->scalars.gpus : 0;
  return std::max<Milli>(0, contest_.borrowed[team] + starting);
}

Milli Vacancy::spare_of(size_t team, int workers) const {
  return std::max<Milli>(0, borrowed_by(team, workers) - losses_[team].gpus + losses_[team].outranked);
}

Vacancy::Standing Vacancy::standing_of(size_t team, int workers) const {
  const Loss& loss = losses_[team];
  const Milli borrowed = borrowed_by(team, workers);
  if (loss.gpus <= borrowed) return Standing::kBorrower;
  const Milli bound = loss.gpus - loss.outranked;
  const bool is_in_part_borrowed =
      !loss.groups.empty() && bound - *std::max_element(loss.groups.begin(), loss.groups.end()) < borrowed;
  return bound <= borrowed || is_in_part_borrowed ? Standing::kPastGuarantee : Standing::kForbidden;
}

}  // namespace offergate
