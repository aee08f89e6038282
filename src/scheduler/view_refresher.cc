#include "view_refresher.h"

#include <algorithm>

namespace offergate {
namespace {

constexpr Duration kReadInterval = 5s;
constexpr Duration kReadGivenUpAfter = 1min;
constexpr Duration kReadAwaitedFor = 2s;
// A look revives, which erases every filter.
constexpr Duration kLookInterval = 1min;
constexpr Duration kLookLasts = 2500ms;

}  // namespace

void ViewRefresher::start_subscription() {
  forbidden_ = reading_ = looking_ = false;
  asked_at_ = {};
}

bool ViewRefresher::note_viewer() {
  viewed_at_ = state_.now;
  if (!state_.subscribed()) return false;
  speak();
  const Duration age = state_.now - state_.book.refreshed_at();
  return looking_ ? age > 2 * kLookInterval : reading_ && age > 2 * kReadInterval;
}

void ViewRefresher::end_reading() {
  reading_ = false;
  state_.view_awaited_until = {};
  state_.rematch = true;
}

void ViewRefresher::receive(event::Capacity capacity) {
  end_reading();
  // The master may have answered before it saw our latest launches. Their room would look free, and a
  // patient worker would wait for it in vain.
  const auto is_news = [&](const Worker* worker) {
    return worker->state == WorkerState::kLaunching ||
           (worker->state == WorkerState::kRunning && worker->changed_at > asked_at_);
  };
  for (AgentCapacity& agent : capacity.agents) {
    const BookRow* row = state_.book.find(agent.agent->id);
    const auto& ours = state_.ledger.on_agent(agent.agent->id);
    if (row != nullptr && std::any_of(ours.begin(), ours.end(), is_news) &&
        agent.free->scalars().covers(row->free->scalars()))
      agent.free = row->free;
  }
  state_.book.set_capacity(std::move(capacity.agents));
}

void ViewRefresher::receive(const event::NoCapacity& failure) {
  end_reading();
  forbidden_ = failure.forbidden;
  if (forbidden_) state_.book.drop_capacity();
}

void ViewRefresher::speak() {
  const bool viewed = state_.now - viewed_at_ < kReadInterval;
  if (!forbidden_) {
    const bool due = state_.now - asked_at_ >= (reading_ ? kReadGivenUpAfter : kReadInterval);
    if (!due || (!viewed && state_.ledger.waiting().empty())) return;
    reading_ = true;
    asked_at_ = state_.now;
    if (state_.now - state_.book.refreshed_at() > 2 * kReadInterval)
      state_.view_awaited_until = state_.now + kReadAwaitedFor;
    state_.calls.emplace_back(call::ReadCapacity{});
  } else if (looking_ && state_.now - looked_at_ >= kLookLasts) {
    looking_ = false;
    state_.book.confirm_offered(looked_at_);
  } else if (viewed && state_.now - looked_at_ >= kLookInterval) {
    looking_ = true;
    looked_at_ = state_.now;
    state_.manners.want_all();
  }
}

}  // namespace offergate
