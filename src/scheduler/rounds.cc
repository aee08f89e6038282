#include "rounds.h"

#include <algorithm>

#include "snapshots.h"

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
  for (auto& [role, pass] : passes_) pass.is_due = true;
}

bool Rounds::has_more() const {
  return std::any_of(passes_.begin(), passes_.end(), [&](const auto& entry) {
    return (entry.second.goes_on_at || entry.second.is_due) &&
           state_.book.offers_by_role().contains(entry.first);
  });
}

template <typename Select>
Rounds::Window Rounds::window(const std::string& role, std::optional<Rank> from, size_t most,
                              const Select& select) const {
  Window window;
  const auto line = state_.queue.lines().find(role);
  if (closing_ || line == state_.queue.lines().end()) return window;
  for (auto entry = from ? line->second.lower_bound(*from) : line->second.begin();
       entry != line->second.end(); ++entry) {
    if (!select(*entry->second)) continue;
    if (window.queue.size() == most) {
      window.next = entry->first;
      break;
    }
    window.queue.push_back(work_of(state_, *entry->second));
    window.rests.push_back(&entry->second->rests);
  }
  return window;
}

// Each owner's next few, so that one with a long line does not get the others' shares too.
void Rounds::add_other_borrowers(const std::string& role, Window& work) const {
  std::map<std::string_view, size_t> taken;
  for (const Work& entry : work.queue) taken[entry.owner] += entry.rank.preemptible ? 1 : 0;
  const size_t most = work.queue.size();
  Window more = window(role, work.next, kLongestWindow,
                       [&](const Waiter& waiter) { return ++taken[waiter.pool->owner] <= most; });
  std::move(more.queue.begin(), more.queue.end(), std::back_inserter(work.queue));
  work.rests.insert(work.rests.end(), more.rests.begin(), more.rests.end());
}

NodeList Rounds::offered_room(const std::string& role, const Pass& pass, bool with_unoffered) const {
  // What a gang ahead of this window has gathered is not on offer to the rest.
  std::set<std::string_view> gathered;
  for (const auto& [key, reservation] : state_.reservations.all()) {
    if (pass.goes_on_at && key.first == Purpose::kGang && reservation.rank < *pass.goes_on_at)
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

Decision Rounds::decide_and_apply(Question question, const NodeList& agents, const Window& window,
                                  LiveFacts live) {
  const Allowances allowances = state_.records.allowances();
  live.rests = window.rests;
  live.gangs_rest_until = state_.reservations.rest_of_all(Purpose::kGang);
  live.queue_goes_on = window.next.has_value();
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
    if (pass.goes_on_at || pass.is_due || state_.now >= pass.wake_at) run(role, pass, lapsed);
  }
}

void Rounds::run(const std::string& role, Pass& pass, std::span<const Reservation> lapsed) {
  size_t most = kLongestWindow;
  if (!pass.goes_on_at) {
    pass = {
        .is_due = false, .wake_at = state_.now + kRematchInterval, .offers_seen = state_.book.offers_seen()};
    most =
        std::clamp(kWindowPerOffer * state_.book.offers_by_role().at(role), kShortestWindow, kLongestWindow);
  }
  Window work = window(role, pass.goes_on_at, most, [](const Waiter&) { return true; });
  const size_t in_order = work.queue.size();
  if (work.next && work.next->preemptible) add_other_borrowers(role, work);
  const Decision decision =
      decide_and_apply(Question::kLaunch, offered_room(role, pass, !work.queue.empty()), work,
                       {.lapsed = lapsed,
                        .view_awaited_until = state_.reader.awaited_until(),
                        .idle_hold = state_.flow.idle_hold(role),
                        .spacers = state_.spacers.size_in(role),
                        .closing = closing_});
  pass.wake_at = std::min(pass.wake_at, decision.wake_at);
  pass.goes_on_at = decision.served < in_order ? work.queue[decision.served].rank : work.next;
  if (decision.awaits_view) pass.goes_on_at.reset();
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
  const Window work = window(role, std::nullopt, kLongestWindow, [&](const Waiter& waiter) {
    return waiter.pool->compiled->rules.gang ||
           (state_.now - waiter.pool->oldest_pending().created_at >= state_.settings.starvation_after &&
            state_.now >= waiter.rests[Purpose::kStarvation].until);
  });
  if (work.queue.empty()) return true;
  NodeList agents(role);
  std::vector<Amounts> used_by_us;
  for (const BookRow* row : state_.book.sorted_rows()) {
    if (!row->confirmed) continue;
    agents.add(*row, *row->free);
    Amounts& used = used_by_us.emplace_back();
    if (row->total) continue;
    for (const auto& [serial, worker] : state_.records.on_agent(row->agent->id))
      used += Amounts{worker->cpus, worker->mem, 0, worker->gpus};
  }
  agents.heed(state_.reservations.all(), state_.book.quotas());
  return decide_and_apply(Question::kReview, agents, work,
                          {.used_by_us = used_by_us, .agents_let_go = &state_.reservations.agents_let_go()})
             .served == work.queue.size();
}

}  // namespace offergate
