#include "scenario.h"

#include "offergate/scheduler/insight.h"

namespace offergate {
namespace {

std::shared_ptr<const Aggregate> aggregate_of(const std::string& notation) {
  Resources entries;
  for (const Term& term : parse_terms(notation))
    entries.push_back({term.name, term.value, std::make_shared<const Origin>(Origin{term.role})});
  return std::make_shared<const Aggregate>(std::move(entries));
}

}  // namespace

std::shared_ptr<const AgentInfo> Scenario::agent_named(const std::string& id) {
  AgentInfo agent{id, id + ".example"};
  for (const Term& term : parse_terms(attributes_[id])) agent.attributes[term.name] = term.value;
  return std::make_shared<const AgentInfo>(std::move(agent));
}

Scenario::Scenario() {
  restart();
  subscribe();
  calls_.clear();
}

void Scenario::restart() {
  core_ = std::make_unique<Core>(settings_, store_.load(), ++last_number_, now_);
  calls_.clear();
  subscriptions_.clear();
}

void Scenario::subscribe(const std::string& framework_id) {
  settle();
  feed(event::Subscribed{.framework_id = framework_id});
}

void Scenario::settle() {
  for (bool has_more = true; has_more;) {
    Output output = core_->settle();
    if (!output.changes.empty() || !output.calls.empty()) core_->check_invariants();
    store_.commit(output.changes);
    if (output.subscribe_as) subscriptions_.push_back(*output.subscribe_as);
    for (const Call& call : output.calls) {
      if (const auto receipt = receipt_for(call); receipt && sends_at_once_) core_->handle(*receipt);
    }
    std::move(output.calls.begin(), output.calls.end(), std::back_inserter(calls_));
    has_more = output.has_more;
  }
}

void Scenario::feed(Event event) {
  core_->handle(std::move(event));
  settle();
}

Duration Scenario::pass_until(const std::function<bool()>& done, Duration limit) {
  const Time start = now_;
  while (now_ - start < limit && !done()) {
    now_ += std::min(limit - (now_ - start), Duration(now_ - start < 1h ? 100ms : 1h));
    core_->set_time(now_);
    settle();
  }
  return now_ - start;
}

void Scenario::pass(Duration duration) {
  pass_until([] { return false; }, duration);
}

Offer Scenario::make_offer(const std::string& agent, const std::string& resources, const std::string& role) {
  return {offer_ids_[agent].emplace_back("O" + std::to_string(++last_number_)), role, agent_named(agent),
          aggregate_of(resources)};
}

std::string Scenario::offer(const std::string& agent, const std::string& resources, const std::string& role,
                            std::optional<Window> window) {
  Offer made = make_offer(agent, resources, role);
  made.unavailability = window;
  feed(event::Offers{{made}});
  return made.id;
}

void Scenario::offer_together(const Ids& agents, const std::string& resources) {
  std::vector<std::pair<std::string, std::string>> each;
  for (const std::string& agent : agents) each.emplace_back(agent, resources);
  offer_each(each);
}

void Scenario::offer_each(const std::vector<std::pair<std::string, std::string>>& agents) {
  event::Offers offers;
  for (const auto& [agent, resources] : agents) offers.offers.push_back(make_offer(agent, resources, "*"));
  feed(offers);
}

void Scenario::show_capacity(const std::vector<Room>& rooms, const std::vector<Quota>& quotas) {
  event::Capacity capacity{.quotas = quotas, .standings = standings_};
  for (const Room& room : rooms) {
    const AgentCapacity agent{agent_named(room.agent), aggregate_of(room.total), aggregate_of(room.free)};
    if (room.block == Block::kNone) {
      capacity.agents.push_back(agent);
    } else {
      capacity.withdrawn.push_back({agent, room.block == Block::kDrained});
    }
  }
  feed(capacity);
}

void Scenario::report(const std::string& id, TaskState state, const std::string& message) {
  feed(event::Update{id, state, worker(id).agent->id, "U" + std::to_string(++last_number_), message});
}

void Scenario::report_health(const std::string& id, bool healthy, TaskState state) {
  feed(event::Update{id, state, worker(id).agent->id, "U" + std::to_string(++last_number_), "", "", healthy});
}

void Scenario::infer(const std::string& id, TaskState state, const std::string& reason) {
  const auto known = store_.workers.find(id);
  const bool placed = known != store_.workers.end() && known->second.agent;
  feed(event::Update{id, state, placed ? known->second.agent->id : "a", "", "", reason});
}

PoolSpec Scenario::spec(const std::string& id, int count, int gpus) {
  PoolSpec made;
  made.id = id;
  made.count = count;
  made.gpus = gpus;
  made.memory = 1024 * kMiB;
  made.argv = {"sleep", "60"};
  return made;
}

PoolSpec Scenario::gang(const std::string& id, int count) {
  PoolSpec made = spec(id, count);
  made.placement.gang = true;
  return made;
}

bool Scenario::create(const PoolSpec& pool, const std::string& actor) {
  const bool created = core_->create_pool(admit(pool, settings_.admission), "key", actor);
  settle();
  return created;
}

void Scenario::replace(const PoolSpec& pool, const std::string& actor) {
  core_->replace_pool(admit(pool, settings_.admission), actor);
  settle();
}

Ids Scenario::launch_on(const std::string& agent, const std::string& resources) {
  take_launched();
  offer(agent, resources);
  return take_launched();
}

Ids Scenario::run_on(const std::string& agent, const std::string& resources) {
  Ids launched = launch_on(agent, resources);
  for (const std::string& id : launched) report(id, TaskState::kRunning);
  return launched;
}

Ids Scenario::take_launched() {
  Ids ids;
  for (const call::Accept& accept : take<call::Accept>()) {
    for (const TaskLaunch& task : accept.tasks) ids.push_back(task.id());
  }
  return ids;
}

Ids Scenario::take_killed() {
  settle();
  Ids ids;
  for (const call::Kill& kill : take<call::Kill>()) ids.push_back(kill.task.task_id);
  return ids;
}

Ids Scenario::workers(const std::string& pool, WorkerState state) const {
  Ids ids;
  for (const WorkerView& view : core_->workers({pool, {state}}, {.limit = 100'000}).items)
    ids.push_back(view.record.id);
  return ids;
}

AgentRow Scenario::row(const std::string& agent) const {
  const ClusterView cluster = core_->cluster();
  for (const AgentRow& known : *cluster.agents) {
    if (known.agent->id == agent) return known;
  }
  throw std::out_of_range("the offer view has no row for " + agent);
}

std::vector<Reason> Scenario::reasons(const std::string& pool) const {
  const ClusterView cluster = core_->cluster();
  return WaitExplainer(cluster, settings_.placement).why(core_->pool(pool));
}

Plan Scenario::plan(const std::vector<PoolSpec>& pools) const {
  std::vector<CompiledSpecPtr> compiled;
  compiled.reserve(pools.size());
  for (const PoolSpec& pool : pools) compiled.push_back(admit(pool, settings_.admission));
  return dry_run(core_->planning_view(), compiled, settings_.placement, [] { return int64_t{0}; });
}

Ids Scenario::reserved(Purpose purpose) const {
  Ids lines;
  for (const auto& [key, reservation] : core_->cluster().reservations) {
    for (const std::string& agent : reservation.agents) {
      if (reservation.purpose == purpose) lines.push_back(reservation.pool + "@" + agent);
    }
  }
  return lines;
}

}  // namespace offergate
