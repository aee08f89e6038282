#include "claims.h"
#include "core_parts.h"
#include "foresight.h"
#include "offergate/base/overloaded.h"

// Records what the master says, and the commands that concern the framework.
namespace offergate {
namespace {

// Also how often the master reminds us of a window.
constexpr Duration kInverseOfferRefusal = 1min;

std::vector<const Worker*> launched_workers(const Records& records) {
  using enum WorkerState;
  std::vector<const Worker*> all;
  for (WorkerState state : {kLaunching, kRunning, kUnreachable, kStopping}) {
    for (const auto& [serial, worker] : records.in_state(state)) all.push_back(worker);
  }
  return all;
}

// Only of those that run, since the room of any other may be in the offer too.
Milli gpus_on(const Records& records, const std::string& agent_id) {
  Milli gpus = 0;
  for (const auto& [serial, worker] : records.on_agent(agent_id))
    gpus += worker->state == WorkerState::kRunning ? worker->gpus : 0;
  return gpus;
}

void set_link(State& state, LinkState link_state, std::string problem) {
  const bool changed = state.link.state != link_state;
  state.link.state = link_state;
  state.link.problem = std::move(problem);
  if (link_state != LinkState::kSubscribed) {
    state.uptime.begin_outage(state.now);
    state.book.forget_offers();
    state.calls.clear();
  }
  if (!changed) return;
  state.link.since = state.now;
  const bool subscribed = link_state == LinkState::kSubscribed;
  state.events.add(subscribed ? "master.subscribed" : "master.lost", "",
                   subscribed ? state.link.master_url : state.link.problem);
}

}  // namespace

// Takes up what an earlier run left unfinished.
void Core::Parts::resume_tasks() {
  for (const auto& [id, application] : state.applications.all()) applier.keep_room(application);
  for (const auto& [id, pool] : state.records.pools()) applier.keep_room(pool);
  for (const Worker* stored : launched_workers(state.records)) {
    if (stored->state == WorkerState::kStopping) state.reconciler.kill(task_of(*stored));
    // Windows are not stored. This one stands in until the master repeats the real one, or does not.
    if (stored->moving && is_active(stored->state) && !state.book.must_be_left(*stored->agent))
      state.book.set_window(stored->agent->id, Window{state.now});
  }
}

void Core::Parts::reconcile_all() {
  std::vector<TaskRef> tasks;
  for (const Worker* launched : launched_workers(state.records)) tasks.push_back(task_of(*launched));
  for (const auto& [id, orphan] : state.orphans) tasks.push_back({id, orphan.agent_id});
  state.reconciler.start_round(tasks);
}

void Core::Parts::receive(const event::Subscribed& subscribed) {
  FrameworkRecord framework = state.records.framework();
  state.link.framework_id = framework.id = subscribed.framework_id;
  state.records.set_framework(framework);
  state.link.master_url = subscribed.master_url;
  state.link.master_version = subscribed.version;
  state.book.forget_offers();
  state.book.renew_windows();
  state.book.set_master_region(subscribed.region);
  set_link(state, LinkState::kSubscribed, "");
  end_outage();
  if (!state.records.teams().empty()) state.reader.note_viewer();
  ++state.counters.subscriptions;
  state.flow.start_subscription();
  state.reader.start_subscription();
  state.reconciler.repeat_kills_now();
  reconcile_all();
  if (framework.tearing_down) state.calls.emplace_back(call::Teardown{});
}

void Core::Parts::receive(const event::Update& update) {
  if (!update.uuid.empty())
    state.calls.emplace_back(call::Acknowledge{{update.task_id, update.agent_id}, update.uuid, update.state});
  state.reconciler.answered(update.task_id);
  // The master forgets a KILL for an unreachable task, so we kill that again if it returns.
  if (update.state >= TaskState::kUnreachable) {
    state.reconciler.gone(update.task_id);
    state.spacers.remove(update.task_id, state.now);
  }
  if (is_terminal(update.state)) state.orphans.erase(update.task_id);
  if (refuses_launch(update)) state.book.note_refused_launch();
  if (update.reason == "REASON_AGENT_DRAINING") {
    const Worker* worker = state.records.find_worker(update.task_id);
    if (worker != nullptr && worker->agent) state.book.note_drain_by_mesos(worker->agent);
  }
  carry_out(follow_update(state, update));
}

void Core::Parts::receive(const event::Error& error) {
  if (error.removed() || error.failed_over()) subscribe_as.reset();
  if (error.failed_over()) {
    return set_link(state, LinkState::kSuperseded,
                    "another scheduler has taken over this framework id; stop it, then POST "
                    "/v1/framework/register to take the id back");
  }
  if (!error.removed())
    return set_link(state, LinkState::kConnecting, "the master refuses the framework: " + error.message);
  const std::string cause =
      state.records.framework().tearing_down
          ? "the framework was torn down"
          : "the master has removed this framework, by a teardown or after its failover timeout";
  // Twice, because losing one worker of a gang stops the others.
  for (int pass = 0; pass < 2; ++pass) {
    for (const Worker* launched : launched_workers(state.records))
      receive(event::Update{.task_id = launched->id,
                            .state = TaskState::kGone,
                            .message = cause,
                            .reason = "REASON_FRAMEWORK_REMOVED"});
  }
  state.orphans.clear();
  set_link(state, LinkState::kRemoved, cause + "; POST /v1/framework/register to register anew");
}

void Core::Parts::receive(event::Capacity& capacity) {
  for (const TaskSize& task : capacity.tasks) {
    if (const auto orphan = state.orphans.find(task.task_id); orphan != state.orphans.end())
      orphan->second.size = task.scalars;
    // It was adopted before its size was known.
    if (const Worker* adopted = state.records.find_worker(task.task_id);
        adopted != nullptr && !is_final(adopted->state))
      carry_out({edit(*adopted, [&](Worker& edited) { edited.set_size(task.scalars); })});
  }
  state.reader.receive(std::move(capacity), state.records, state.spacers);
  weigh_guarantees();
}

void Core::handle(Event event) {
  Parts& core = *parts_;
  State& state = core.state;
  std::visit(Overloaded{
                 [](const event::Ignored&) {},
                 [&](const event::Subscribed& subscribed) { core.receive(subscribed); },
                 [&](event::Offers& offers) {
                   state.counters.offers += offers.offers.size();
                   for (Offer& offer : offers.offers) {
                     state.flow.note_offer(offer.role);
                     const Milli gpus =
                         state.book.is_capacity() ? 0 : gpus_on(state.records, offer.agent->id);
                     state.book.add(std::move(offer), gpus);
                   }
                 },
                 [&](const event::Rescind& rescind) { state.book.rescind(rescind.offer_id); },
                 [&](const event::InverseOffers& inverse) {
                   for (const InverseOffer& offer : inverse.offers) {
                     state.book.set_window(offer.agent_id, offer.window);
                     // The master refuses one call for the offers of several agents.
                     state.calls.emplace_back(call::AcceptInverseOffers{{offer.id}, kInverseOfferRefusal});
                   }
                 },
                 // Each is answered at once, so a rescinded one only crossed its answer.
                 [](const event::RescindInverseOffer&) {},
                 [&](const event::Update& update) {
                   core.receive(update);
                   // A JobManager's room is free now, and the master's next round may come before our sweep.
                   const Worker* worker = state.records.find_worker(update.task_id);
                   if (worker != nullptr && is_final(worker->state)) core.advance(std::string(worker->pool));
                 },
                 [&](const event::AgentFailure& failure) {
                   state.book.lose_agent(failure.agent_id);
                   // A master that has restarted does not know the tasks of an agent that never returned, and
                   // reports none.
                   for (const auto& [serial, worker] : state.records.on_agent(failure.agent_id)) {
                     if (worker->state != WorkerState::kUnreachable) state.reconciler.ask(task_of(*worker));
                   }
                 },
                 [&](const event::Error& error) { core.receive(error); },
                 [&](const event::Disconnected& disconnected) {
                   if (state.link.state <= LinkState::kSubscribed)
                     set_link(state, LinkState::kConnecting, disconnected.cause);
                 },
                 [&](event::Capacity& capacity) { core.receive(capacity); },
                 [&](const event::NoCapacity& failure) { state.reader.receive(failure); },
                 [&](const event::Sent& sent) { state.reconciler.receive(sent); },
             },
             event);
}

void Core::note_storage_fault(const std::string& problem) {
  LinkView& link = parts_->state.link;
  link.problem = problem;
  link.lacks_storage = true;
}

void Core::register_again(const Intent& intent) {
  State& state = parts_->state;
  if (state.link.state <= LinkState::kSubscribed) {
    refuse(Refusal::Kind::kConflict,
           "the framework is neither removed nor taken over, and reconnects by itself; see GET /v1/status");
  }
  if (!goes_ahead(intent, true,
                  state.link.state == LinkState::kRemoved
                      ? "the gateway registers as a new framework, and launches its pools again"
                      : "the gateway takes its framework back from the scheduler that holds it now"))
    return;
  FrameworkRecord framework = state.records.framework();
  if (state.link.state == LinkState::kRemoved) {
    framework.id.clear();
    framework.tearing_down = false;
  }
  state.records.set_framework(framework);
  parts_->subscribe_as = state.link.framework_id = framework.id;
  state.events.add("framework.registering", "", framework.id.empty() ? "with a new id" : "as " + framework.id,
                   intent.actor);
  state.link.state = LinkState::kConnecting;
  state.link.problem = "registering again";
  state.link.since = state.now;
}

void Core::tear_down(const std::string& framework_id, const Intent& intent) {
  State& state = parts_->state;
  FrameworkRecord framework = state.records.framework();
  if (!state.subscribed())
    refuse(Refusal::Kind::kConflict, "a teardown needs the master: {}", state.link.problem);
  if (framework_id != framework.id)
    reject("framework_id: a teardown ends every worker; confirm it with the id from GET /v1/status");
  Preview preview{.action = Preview::Action::kDelete,
                  .remarks = {"every pool and application is deleted, without a savepoint"}};
  for (const auto& [id, pool] : state.records.pools()) {
    std::ranges::move(ids_of(pool.placed), std::back_inserter(preview.certain_stops));
    preview.stops += pool.active();
  }
  if (!goes_ahead(intent, std::move(preview))) return;
  state.events.add("framework.teardown", "", framework.id, intent.actor);
  const std::string why = "the framework was torn down";
  while (!state.applications.all().empty())
    parts_->applier.remove(state.applications.all().begin()->second, EndReason::kFrameworkRemoved, why);
  Steps steps;
  for (const auto& [id, pool] : state.records.pools())
    steps.emplace_back(step::RemovePool{&pool, EndReason::kFrameworkRemoved, why});
  parts_->carry_out(std::move(steps));
  framework.tearing_down = true;
  state.records.set_framework(framework);
  state.calls.emplace_back(call::Teardown{});
}

}  // namespace offergate
