#include "rounds.h"

#include <algorithm>

#include "guarantees.h"
#include "rival_frameworks.h"

namespace offergate {
namespace {

// For what changes with time alone and sets no timer, such as an agent entering its window.
constexpr Duration kRematchInterval = 1s;
constexpr Duration kReviewInterval = 5s;
// The front of the queue usually uses the offers up, so a pass begins with only as much as they could hold.
constexpr size_t kShortestWindow = 256;
constexpr size_t kWindowPerOffer = 16;
constexpr size_t kLongestWindow = 4096;

}  // namespace

void Rounds::match_again() {
  for (auto& [role, pass] : passes_) pass.is_due = pass.others_are_due = true;
}

bool Rounds::has_more() const {
  return std::any_of(passes_.begin(), passes_.end(), [&](const auto& entry) {
    return (!entry.second.goes_on_at.empty() || entry.second.is_due) &&
           state_.book.offers_by_role().contains(entry.first);
  });
}

// The operator's owners share one line. Each gets its next few in, so that one with many preemptible pools
// does not get the others' shares too.
void Rounds::add_other_borrowers(const std::string& role, QueueWindow& work) const {
  const auto next = work.next.find(0);
  if (next == work.next.end() || !next->second.preemptible) return;
  std::map<std::string_view, size_t> taken;
  for (const Work& entry : work.queue) taken[entry.owner] += entry.rank.preemptible ? 1 : 0;
  const size_t most = work.queue.size();
  const QueueWindow::Cursors from{*next};
  QueueWindow more = window_of(state_, role, {kLongestWindow, &from, [&](const Waiter& waiter) {
                                                return ++taken[waiter.pool->owner] <= most;
                                              }});
  std::move(more.queue.begin(), more.queue.end(), std::back_inserter(work.queue));
  work.rests.insert(work.rests.end(), more.rests.begin(), more.rests.end());
}

NodeList Rounds::offered_room(const std::string& role, const Pass& pass, bool with_unoffered) const {
  // What a gang ahead of this window has gathered is not on offer to the rest.
  std::set<std::string_view> gathered;
  for (const auto& [key, reservation] : state_.reservations.all()) {
    if (pass.goes_on_at.empty() || key.first != Purpose::kGang) continue;
    const auto cursor = pass.goes_on_at.find(reservation.rank.team);
    if (cursor == pass.goes_on_at.end() || reservation.rank < cursor->second)
      gathered.insert(reservation.agents.begin(), reservation.agents.end());
  }
  NodeList list(role);
  if (with_unoffered) list.nodes.reserve(state_.book.rows().size());
  for (const BookRow* row : state_.book.sorted_rows()) {
    const HeldOffers* offers = row->holding(role);
    if (offers != nullptr && (offers->newest > pass.offers_seen || gathered.contains(row->agent->id)))
      offers = nullptr;
    if (offers == nullptr && (!row->confirmed || !with_unoffered)) continue;
    list.add(*row, offers != nullptr ? *offers->sum : *row->free).offered = offers != nullptr;
    list.offers.push_back(offers);
  }
  list.heed(state_.reservations.all(), state_.book.quotas());
  return list;
}

Decision Rounds::decide_and_apply(Question question, const NodeList& agents, const QueueWindow& window,
                                  LiveFacts live) {
  const Allowances allowances = allowances_of(state_);
  live.rests = window.rests;
  live.gangs_rest_until = [this](uint32_t team) { return state_.reservations.rest_of_team(team); };
  live.is_contested = [this](const Reservation& reservation) { return is_contested(state_, reservation); };
  const Snapshot snapshot{state_.settings,
                          state_.now,
                          agents,
                          window.queue,
                          state_.history,
                          state_.reservations.all(),
                          allowances,
                          state_.book.is_capacity(),
                          {},
                          std::move(live)};
  Decision decision = decide(question, snapshot);
  applier_.apply(decision, snapshot);
  return decision;
}

void Rounds::run(std::span<const Reservation> lapsed) {
  for (auto& [role, pass] : passes_) {
    if (!state_.book.offers_by_role().contains(role)) pass = {};
  }
  for (const auto& [role, offers] : std::map(state_.book.offers_by_role())) {
    Pass& pass = passes_[role];
    if (closing_) pass = {};
    if (std::exchange(pass.others_are_due, false) && !pass.goes_on_at.empty())
      run_for_others(role, pass, lapsed);
    if (!state_.book.offers_by_role().contains(role)) continue;
    if (!pass.goes_on_at.empty() || pass.is_due || state_.now >= pass.wake_at) run(role, pass, lapsed);
  }
}

size_t Rounds::first_window_length(const std::string& role) const {
  return std::clamp(kWindowPerOffer * state_.book.offers_by_role().at(role), kShortestWindow, kLongestWindow);
}

Decision Rounds::launch(const std::string& role, const Pass& pass, const QueueWindow& window,
                        std::span<const Reservation> lapsed, bool goes_on) {
  return decide_and_apply(Question::kLaunch, offered_room(role, pass, !window.queue.empty()), window,
                          {.lapsed = lapsed,
                           .view_awaited_until = state_.reader.awaited_until(),
                           .idle_hold = state_.flow.idle_hold(role),
                           .spacers = state_.spacers.size_in(role),
                           .queue_goes_on = goes_on,
                           .closing = closing_});
}

void Rounds::run_for_others(const std::string& role, const Pass& pass, std::span<const Reservation> lapsed) {
  const auto lines = state_.queue.lines().find(role);
  if (lines == state_.queue.lines().end()) return;
  QueueWindow::Cursors fronts;
  for (const auto& [team, line] : lines->second) {
    if (!pass.goes_on_at.contains(team)) fronts[team] = line.begin()->first;
  }
  const QueueWindow window = window_of(state_, role, {first_window_length(role), &fronts});
  if (!window.queue.empty()) launch(role, {.offers_seen = state_.book.offers_seen()}, window, lapsed, true);
}

void Rounds::run(const std::string& role, Pass& pass, std::span<const Reservation> lapsed) {
  WindowQuery query{kLongestWindow, &pass.goes_on_at};
  if (pass.goes_on_at.empty()) {
    pass = {
        .is_due = false, .wake_at = state_.now + kRematchInterval, .offers_seen = state_.book.offers_seen()};
    query = {first_window_length(role)};
  }
  QueueWindow work = closing_ ? QueueWindow() : window_of(state_, role, query);
  const size_t in_order = work.queue.size();
  add_other_borrowers(role, work);
  const Decision decision = launch(role, pass, work, lapsed, !work.next.empty());
  pass.wake_at = std::min(pass.wake_at, decision.wake_at);
  pass.goes_on_at = std::move(work.next);
  for (size_t index = in_order; index-- > decision.served.prefix;) {
    if (!decision.served.has(index)) pass.goes_on_at[work.queue[index].rank.team] = work.queue[index].rank;
  }
  if (decision.awaits_view) pass.goes_on_at.clear();
  if (decision.begins_again) pass = {};
}

void Rounds::review() {
  const bool view_is_new = state_.book.is_capacity() && view_reviewed_ != state_.book.refreshed_at();
  if (!view_is_new && state_.now < next_review_) return;
  view_reviewed_ = state_.book.refreshed_at();
  next_review_ = state_.now + kReviewInterval;
  for (const auto& [role, line] : state_.queue.lines()) {
    if (!review(role)) next_review_ = state_.now;
  }
}

// False when some of the role's work is left for the next review.
bool Rounds::review(const std::string& role) {
  const auto is_due = [&](const Waiter& waiter) {
    return waiter.pool->compiled->rules.gang ||
           (state_.now - waiter.pool->oldest_pending().created_at >= state_.settings.starvation_after &&
            state_.now >= waiter.rests[Purpose::kStarvation].until);
  };
  const QueueWindow work =
      window_of(state_, role, {.most = kLongestWindow, .select = is_due, .first_team = reviews_++});
  if (work.queue.empty()) return true;
  NodeList agents(role);
  std::vector<Amounts> used_by_us;
  for (const BookRow* row : state_.book.sorted_rows()) {
    if (!row->confirmed) continue;
    agents.add(*row, *row->free);
    Amounts& used = used_by_us.emplace_back();
    if (row->total) continue;
    for (const auto& [serial, worker] : state_.records.on_agent(row->agent->id)) used += worker->size();
  }
  agents.heed(state_.reservations.all(), state_.book.quotas());
  return decide_and_apply(Question::kReview, agents, work,
                          {.used_by_us = used_by_us, .agents_let_go = &state_.reservations.agents_let_go()})
             .served.prefix == work.queue.size();
}

}  // namespace offergate
