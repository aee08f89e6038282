#include "offergate/scheduler/core.h"

#include <algorithm>

#include "core_parts.h"
#include "offergate/base/overloaded.h"

// The core's dealings with the master and with time. Commands and queries have their own files.
namespace offergate {
namespace {

constexpr Duration kSweepInterval = 100ms;
// Also how often the master reminds us of a window.
constexpr Duration kInverseOfferRefusal = 1min;

// A sweep visits every pool and unreachable worker, so a very large gateway sweeps less often.
Duration sweep_interval(const Ledger& ledger) {
  constexpr int64_t kVisitsPerMillisecond = 100;
  const int64_t visits =
      std::ssize(ledger.pools()) + ledger.counts()[static_cast<size_t>(WorkerState::kUnreachable)];
  return std::max(kSweepInterval, Duration(visits / kVisitsPerMillisecond));
}

void set_link(State& state, LinkState link_state, std::string problem) {
  const bool changed = state.link.state != link_state;
  state.link.state = link_state;
  state.link.problem = std::move(problem);
  if (link_state != LinkState::kSubscribed) {
    state.book.forget_offers();
    state.calls.clear();
  }
  if (!changed) return;
  state.link.since = state.now;
  const bool subscribed = link_state == LinkState::kSubscribed;
  state.ledger.log(subscribed ? "master.subscribed" : "master.lost", "",
                   subscribed ? state.link.master_url : state.link.problem);
}

}  // namespace

Core::Core(const SchedulerSettings& settings, StoredState stored, uint64_t seed, Time now)
    : parts_(std::make_unique<Parts>(settings, std::move(stored), seed, now)) {
  parts_->link.since = now;
  parts_->link.framework_id = parts_->ledger.framework().id;
  parts_->subscribe_as = parts_->ledger.framework().id;
}

Core::~Core() = default;

void Core::set_time(Time now) { parts_->now = now; }

void Core::handle(Event event) {
  Parts& core = *parts_;
  std::visit(
      Overloaded{
          [](const event::Ignored&) {},
          [&](const event::Subscribed& subscribed) {
            FrameworkRecord framework = core.ledger.framework();
            core.link.framework_id = framework.id = subscribed.framework_id;
            core.ledger.set_framework(framework);
            core.link.master_url = subscribed.master_url;
            core.link.master_version = subscribed.version;
            core.book.forget_offers();
            core.book.renew_windows();
            core.book.set_master_region(subscribed.region);
            set_link(core, LinkState::kSubscribed, "");
            ++core.counters.subscriptions;
            core.manners.start_subscription();
            core.refresher.start_subscription();
            core.reconciler.repeat_kills_now();
            core.tracker.reconcile_all();
            if (framework.tearing_down) core.calls.emplace_back(call::Teardown{});
          },
          [&](event::Offers& offers) {
            core.counters.offers += offers.offers.size();
            for (Offer& offer : offers.offers) {
              core.manners.note_offer(offer.role);
              core.book.add(std::move(offer));
            }
            core.rematch = true;
          },
          [&](const event::Rescind& rescind) {
            core.book.rescind(rescind.offer_id);
            core.rematch = true;
          },
          [&](const event::InverseOffers& inverse) {
            for (const InverseOffer& offer : inverse.offers) {
              core.book.set_window(offer.agent_id, offer.window);
              // The master refuses one call for the offers of several agents.
              core.calls.emplace_back(call::AcceptInverseOffers{{offer.id}, kInverseOfferRefusal});
            }
          },
          // Each is answered at once, so a rescinded one only crossed its answer.
          [](const event::RescindInverseOffer&) {},
          [&](const event::Update& update) { core.tracker.apply(update); },
          [&](const event::AgentFailure& failure) {
            core.book.lose_agent(failure.agent_id);
            core.tracker.ask_about_agent(failure.agent_id);
          },
          [&](const event::Error& error) {
            if (error.removed() || error.failed_over()) core.subscribe_as.reset();
            if (error.removed()) {
              const char* cause =
                  core.ledger.framework().tearing_down
                      ? "the framework was torn down"
                      : "the master has removed this framework, by a teardown or after its failover timeout";
              core.tracker.lose_all(cause);
              set_link(core, LinkState::kRemoved,
                       std::string(cause) + "; POST /v1/framework/register to register anew");
            } else if (error.failed_over()) {
              set_link(core, LinkState::kSuperseded,
                       "another scheduler has taken over this framework id; stop it, then POST "
                       "/v1/framework/register to take the id back");
            } else {
              set_link(core, LinkState::kConnecting, "the master refuses the framework: " + error.message);
            }
          },
          [&](const event::Disconnected& disconnected) {
            if (core.link.state <= LinkState::kSubscribed)
              set_link(core, LinkState::kConnecting, disconnected.cause);
          },
          [&](event::Capacity& capacity) { core.refresher.receive(std::move(capacity)); },
          [&](const event::NoCapacity& failure) { core.refresher.receive(failure); },
      },
      event);
}

Output Core::settle() {
  Parts& core = *parts_;
  if (core.now - core.last_sweep >= sweep_interval(core.ledger)) {
    // Silence calls a window off only while the master could have repeated it.
    if (!core.subscribed()) core.book.renew_windows();
    if (core.book.review(false)) core.want_all_offers();
    core.keeper.sweep(core.last_sweep);
    core.dispatcher.sweep(core.last_sweep);
    if (core.subscribed()) core.tracker.sweep();
    core.ledger.prune();
    core.last_sweep = core.now;
  }
  if (core.subscribed()) {
    core.refresher.speak();
    core.dispatcher.dispatch();
    const size_t before = core.calls.size();
    core.manners.speak(core.busy_roles(), core.refresher.is_looking(), core.calls);
    if (core.calls.size() > before && std::holds_alternative<call::Revive>(core.calls[before]))
      ++core.counters.revives;
    core.reconciler.speak(core.calls);
  } else {
    core.calls.clear();
  }
  return {core.ledger.take_changes(), std::exchange(core.subscribe_as, std::nullopt),
          std::exchange(core.calls, {})};
}

bool Core::note_viewer() { return parts_->refresher.note_viewer(); }

void Core::release_offers() {
  parts_->dispatcher.stop_holding();
  parts_->rematch = true;
}

void Core::register_again(const std::string& actor) {
  Parts& core = *parts_;
  if (core.link.state <= LinkState::kSubscribed) {
    refuse(Refusal::Kind::kConflict,
           "the framework is neither removed nor taken over, and reconnects by itself; see GET /v1/status");
  }
  FrameworkRecord framework = core.ledger.framework();
  if (core.link.state == LinkState::kRemoved) {
    framework.id.clear();
    framework.tearing_down = false;
  }
  core.ledger.set_framework(framework);
  core.subscribe_as = core.link.framework_id = framework.id;
  core.ledger.log("framework.registering", "", framework.id.empty() ? "with a new id" : "as " + framework.id,
                  actor);
  core.link.state = LinkState::kConnecting;
  core.link.problem = "registering again";
  core.link.since = core.now;
}

void Core::tear_down(const std::string& framework_id, const std::string& actor) {
  Parts& core = *parts_;
  FrameworkRecord framework = core.ledger.framework();
  if (!core.subscribed())
    refuse(Refusal::Kind::kConflict, "a teardown needs the master: {}", core.link.problem);
  if (framework_id != framework.id)
    reject("framework_id: a teardown ends every worker; confirm it with the id from GET /v1/status");
  core.ledger.log("framework.teardown", "", framework.id, actor);
  while (!core.ledger.pools().empty())
    core.keeper.remove(core.ledger.pools().begin()->second, EndReason::kFrameworkRemoved,
                       "the framework was torn down");
  framework.tearing_down = true;
  core.ledger.set_framework(framework);
  core.calls.emplace_back(call::Teardown{});
}

}  // namespace offergate
