#include "job_queue.h"

namespace offergate::app {
namespace {

constexpr int kPartsOfTime = 4;
// Use that is within this much of the share makes nobody wait.
constexpr Duration kSlack = 200ms;
constexpr Duration kAboutFor = 30s;
// What a party ran up while it was alone does not lock it out for long.
constexpr Duration kLongestDebt = 5s;

}  // namespace

void JobQueue::push(Kind kind, Ticket ticket, Clock::time_point now) {
  if (ticket.party != last_party_) {
    last_party_ = ticket.party;
    last_push_of_other_ = last_push_;
  }
  last_push_ = now;
  parties_[ticket.party].tickets.at(static_cast<size_t>(kind)).push_back(std::move(ticket));
}

JobQueue::Clock::time_point JobQueue::due_of(const std::string& name, const Party& party,
                                             Clock::time_point now) const {
  const Clock::time_point other_seen_at = name == last_party_ ? last_push_of_other_ : last_push_;
  const bool is_alone = other_seen_at == Clock::time_point() || now - other_seen_at > kAboutFor;
  return name == http::kOperatorParty || is_alone ? Clock::time_point() : party.paid_until - kSlack;
}

std::optional<JobQueue::Ticket> JobQueue::pop(Kind kind, Clock::time_point now) {
  std::deque<Ticket>* next = nullptr;
  Clock::time_point least;
  for (auto& [name, party] : parties_) {
    std::deque<Ticket>& tickets = party.tickets.at(static_cast<size_t>(kind));
    if (tickets.empty() || due_of(name, party, now) > now || (next != nullptr && least <= party.paid_until))
      continue;
    next = &tickets;
    least = party.paid_until;
  }
  if (next == nullptr) return std::nullopt;
  std::optional<Ticket> ticket(std::move(next->front()));
  next->pop_front();
  return ticket;
}

void JobQueue::charge(const std::string& party, Clock::duration used, Clock::time_point now) {
  Clock::time_point& paid_until = parties_[party].paid_until;
  paid_until = std::min(std::max(paid_until, now - used) + kPartsOfTime * used, now + kLongestDebt);
  std::erase_if(parties_, [&](const auto& entry) {
    return entry.second.paid_until < now && entry.second.tickets[0].empty() &&
           entry.second.tickets[1].empty();
  });
}

JobQueue::Clock::time_point JobQueue::next_due(Clock::time_point now) const {
  Clock::time_point due = Clock::time_point::max();
  for (const auto& [name, party] : parties_) {
    if (!party.tickets[0].empty() || !party.tickets[1].empty()) due = std::min(due, due_of(name, party, now));
  }
  return due;
}

}  // namespace offergate::app
