#include "model_master.h"

#include <algorithm>

#include "offergate/base/overloaded.h"

namespace offergate::simulation {
namespace {

constexpr Duration kAllocationInterval = 1s;
constexpr Duration kUpdateRetry = 10s;
// Longer than any hold, so that only an offer whose answer was lost meets it.
constexpr Duration kOfferTimeout = 2min;
constexpr const char* kReconciliation = "REASON_RECONCILIATION";

}  // namespace

ModelMaster::ModelMaster(World& world)
    : world_(world),
      hides_capacity_(world.chance(25)),
      percent_offered_(world.chance(50) ? 100 : 60),
      percent_dying_slowly_(world.chance(20) ? 90 : 20),
      cpu_quota_(!hides_capacity_ && world.chance(30) ? world.between(4, 20) * kUnit : 0) {
  world.trace("capacity is {}, and the quota is {} cpus", hides_capacity_ ? "hidden" : "shown",
              cpu_quota_ / kUnit);
  for (int host = world.between(2, 6); host > 0; --host) add_agent(fmt::format("host-{}", host));
}

ModelMaster::ModelMaster(World& world, const std::vector<Stock>& sizes)
    : world_(world), hides_capacity_(false), percent_offered_(100), percent_dying_slowly_(0), cpu_quota_(0) {
  for (const Stock& size : sizes) {
    AgentInfo info{.id = fmt::format("S{}", agents_.size()),
                   .hostname = fmt::format("host-{}", agents_.size())};
    info.attributes["gpu_model"] = Value::of_text(size.gpus > 0 ? "T4" : "none");
    agents_.push_back({std::make_shared<const AgentInfo>(std::move(info)), size, size});
  }
}

void ModelMaster::add_agent(const std::string& hostname) {
  AgentInfo info{.id = fmt::format("S{}", agents_.size()), .hostname = hostname};
  info.attributes["gpu_model"] = Value::of_text(world_.chance(50) ? "T4" : "A10");
  Stock total{.cpus = world_.between(4, 12) * kUnit};
  total.reserved_cpus = world_.chance(30) && cpu_quota_ == 0 ? 2 * kUnit : 0;
  total.mem = world_.between(4, 16) * kUnit * 1024;
  total.gpus = world_.between(0, 2) * kUnit * 2;
  total.ports = 0xFF;
  world_.trace("{} is {}, with {} cpus, {} MiB and {} gpus", info.id, hostname, total.cpus / kUnit,
               total.mem / kUnit, total.gpus / kUnit);
  agents_.push_back({std::make_shared<const AgentInfo>(std::move(info)), total, total});
}

ModelMaster::Agent* ModelMaster::find_agent(const std::string& id) {
  const auto found =
      std::find_if(agents_.begin(), agents_.end(), [&](const Agent& agent) { return agent.info->id == id; });
  return found == agents_.end() ? nullptr : &*found;
}

void ModelMaster::send(Event event) {
  if (connected_) stream.push_back(std::move(event));
}

// The master makes these up, so they have no uuid and are never repeated.
void ModelMaster::report(const TaskRef& task, TaskState state, const char* reason) {
  send(event::Update{.task_id = task.task_id, .state = state, .agent_id = task.agent_id, .reason = reason});
}

bool ModelMaster::subscribe(const std::string& framework_id) {
  if (framework_id.empty()) {
    require(tasks_.empty(), "a new framework id was taken while the old one has tasks");
    framework_id_ = fmt::format("F{}", ++last_number_);
  } else if (framework_id != framework_id_) {
    stream.emplace_back(event::Error{"Framework has been removed"});
    return false;
  }
  connected_ = true;
  send(event::Subscribed{.framework_id = framework_id_});
  return true;
}

void ModelMaster::disconnect() {
  connected_ = false;
  revived_.clear();
  for (Agent& agent : agents_) {
    rescind_offers(agent);
    agent.filters.clear();
    agent.next_inverse_offer = {};
  }
}

std::optional<ModelMaster::Outstanding> ModelMaster::take_offer(const std::string& id) {
  auto entry = offers_.extract(id);
  if (entry.empty()) return std::nullopt;
  entry.mapped().agent->offered.remove(entry.mapped().stock);
  return std::move(entry.mapped());
}

void ModelMaster::rescind_offers(const Agent& agent) {
  for (auto next = offers_.begin(); next != offers_.end();) {
    const auto& [id, offer] = *next++;
    if (offer.agent != &agent) continue;
    send(event::Rescind{id});
    take_offer(id);
  }
}

Milli ModelMaster::quota_left(const std::string& role) const {
  if (cpu_quota_ == 0 || role != kRoles[0]) return INT32_MAX;
  Milli left = cpu_quota_;
  for (const auto& [id, task] : tasks_)
    left -= task.role == role && !is_terminal(task.state) ? task.stock.cpus : 0;
  return left;
}

void ModelMaster::allocate() {
  // A long tick at ease stands for many rounds, and no agent is left out of all of them.
  const int percent = !world_.faulty && world_.now - next_allocation_ > 5s ? 100 : percent_offered_;
  next_allocation_ = world_.now + kAllocationInterval;
  event::Offers made;
  Milli headroom = quota_left(kRoles[0]);
  for (const auto& [id, offer] : offers_) headroom -= offer.role == kRoles[0] ? offer.stock.cpus : 0;
  // Under a quota it matters which agent comes first, and Mesos shuffles them.
  const size_t start = world_.next() % agents_.size();
  for (size_t step = 0; step < agents_.size(); ++step) {
    Agent& agent = agents_[(start + step) % agents_.size()];
    if (agent.presence != Presence::kUp || !world_.chance(percent)) continue;
    std::erase_if(agent.filters, [&](const Filter& filter) { return filter.until < world_.now; });
    const size_t first = world_.chance(50) ? 1 : 0;
    for (const std::string& role : {kRoles[first], kRoles[1 - first]}) {
      Stock stock = agent.unused;
      stock.remove(agent.offered);
      stock = stock.open_to(role);
      const bool is_cut = role == kRoles[0] && stock.cpus > headroom;
      if (is_cut) stock.cpus = std::max<Milli>(0, headroom);
      // A filter blocks only an offer that fits inside the one declined.
      const bool filtered = std::any_of(
          agent.filters.begin(), agent.filters.end(),
          [&](const Filter& filter) { return filter.role == role && filter.refused.contains(stock); });
      if (is_suppressed(role) || filtered || Stock().contains(stock)) continue;
      const std::string id = fmt::format("O{}", ++last_number_);
      if (is_cut) world_.note("offer cut by a quota", id);
      if (role == kRoles[0]) headroom -= stock.cpus;
      agent.offered.add(stock);
      offers_[id] = {&agent, role, stock, world_.now + kOfferTimeout};
      made.offers.push_back({id, role, agent.info, stock.as_aggregate(), agent.window});
    }
  }
  if (!made.offers.empty()) send(std::move(made));
}

void ModelMaster::accept(const call::Accept& accept) {
  Filter left{.until = world_.now + accept.refuse};
  bool valid = true;
  for (const std::string& id : accept.offer_ids) {
    const std::optional<Outstanding> offer = take_offer(id);
    valid = valid && offer;
    if (!offer) continue;
    left.refused.add(offer->stock);
    left.role = offer->role;
  }
  Agent& agent = *find_agent(accept.agent_id);
  for (const TaskLaunch& launch : accept.tasks) {
    if (!valid) {
      // Under the id of a live task too, when the ACCEPT is a repeat.
      world_.note("launch dropped", launch.id());
      report({launch.id(), accept.agent_id}, TaskState::kDropped, "REASON_INVALID_OFFERS");
    } else if (world_.mishap(2)) {
      world_.note("launch refused", launch.id());
      report({launch.id(), accept.agent_id}, TaskState::kError, "REASON_TASK_UNAUTHORIZED");
    } else {
      Task& task = tasks_[launch.id()] = {.agent = &agent, .stock = Stock::of(launch.resources)};
      task.next_at = world_.within(world_.mishap(10) ? 1min : 300ms);
      task.role = left.role;
      if (is_spacer(launch.id())) task.ends_at = world_.now + std::stoi(launch.spec->argv.at(1)) * 1s;
      task.doomed = agent.broken || contains(launch.spec->argv, "false");
      task.is_jobmanager = launch.spec->flink && launch.spec->flink->is_jobmanager;
      require(agent.unused.contains(task.stock), "{} overbooks {}", launch.id(), accept.agent_id);
      agent.unused.remove(task.stock);
      left.refused.remove(task.stock);
    }
  }
  if (valid) agent.filters.push_back(left);
}

void ModelMaster::move_task(Task& task, TaskState state) {
  task.state = state;
  task.unacknowledged.emplace_back(state, fmt::format("U{}", ++last_number_));
  task.next_at = Time::max();
  if (is_terminal(state)) {
    task.agent->unused.add(task.stock);
  } else if (state == TaskState::kKilling) {
    task.next = TaskState::kKilled;
    task.next_at = world_.within(world_.mishap(percent_dying_slowly_) ? 1min : 200ms);
  } else if (state == TaskState::kStarting || (task.doomed && world_.faulty)) {
    const bool fails = state == TaskState::kRunning || (task.doomed && world_.mishap(50));
    task.next = fails ? TaskState::kFailed : TaskState::kRunning;
    task.next_at = world_.within(100ms);
  }
}

void ModelMaster::kill(const TaskRef& ref) {
  const auto found = tasks_.find(ref.task_id);
  if (found == tasks_.end() || found->second.agent->presence == Presence::kRecovering) return reconcile(ref);
  if (found->second.agent->presence == Presence::kUnreachable) {
    world_.note("KILL forgotten", ref.task_id);
    return report({ref.task_id, ""}, world_.chance(50) ? TaskState::kUnknown : TaskState::kUnreachable,
                  kReconciliation);
  }
  if (found->second.state < TaskState::kKilling) move_task(found->second, TaskState::kKilling);
}

void ModelMaster::acknowledge(const call::Acknowledge& acknowledge) {
  const auto found = tasks_.find(acknowledge.task.task_id);
  if (found == tasks_.end()) return;
  Task& task = found->second;
  if (task.agent->presence != Presence::kUp || task.agent->info->id != acknowledge.task.agent_id) return;
  if (task.unacknowledged.empty() || task.unacknowledged.front().second != acknowledge.uuid) return;
  task.unacknowledged.pop_front();
  task.resend_at = {};
  if (task.unacknowledged.empty() && is_terminal(task.state)) tasks_.erase(found);
}

void ModelMaster::reconcile(const TaskRef& ref) {
  const auto found = tasks_.find(ref.task_id);
  const Agent* agent = found == tasks_.end() ? find_agent(ref.agent_id) : found->second.agent;
  if (agent == nullptr) return report(ref, TaskState::kUnknown, kReconciliation);
  if (agent->presence == Presence::kRecovering) return world_.note("question left unanswered", ref.task_id);
  TaskState state = TaskState::kGone;
  if (agent->presence != Presence::kUp) {
    state = agent->presence == Presence::kGone ? TaskState::kGoneByOperator : TaskState::kUnreachable;
  } else if (found != tasks_.end()) {
    const Task& task = found->second;
    state = task.unacknowledged.empty() ? task.state : task.unacknowledged.front().first;
  }
  report({ref.task_id, agent->info->id}, state, kReconciliation);
}

void ModelMaster::tell_capacity(const call::ReadCapacity& question) {
  if (hides_capacity_) return send(event::NoCapacity{.forbidden = true});
  event::Capacity capacity;
  for (const Agent& agent : agents_) {
    if (agent.presence == Presence::kUp)
      capacity.agents.push_back({agent.info, agent.total.as_aggregate(), agent.unused.as_aggregate()});
  }
  if (cpu_quota_ > 0)
    capacity.quotas.push_back(
        {kRoles[0], {{"cpus", cpu_quota_}}, {.cpus = cpu_quota_ - quota_left(kRoles[0])}});
  for (const std::string& id : question.task_ids) {
    if (tasks_.contains(id)) capacity.tasks.push_back({id, tasks_.at(id).stock.as_aggregate()->scalars()});
  }
  send(std::move(capacity));
}

void ModelMaster::receive(const Call& call) {
  std::visit(
      Overloaded{
          [&](const call::Accept& launch) { accept(launch); },
          [&](const call::Decline& decline) {
            for (const std::string& id : decline.offer_ids) {
              if (const std::optional<Outstanding> offer = take_offer(id))
                offer->agent->filters.push_back({offer->role, offer->stock, world_.now + decline.refuse});
            }
          },
          [](const call::AcceptInverseOffers&) {},
          [&](const call::Revive& revive) {
            revived_.insert(revive.roles.begin(), revive.roles.end());
            for (Agent& agent : agents_)
              std::erase_if(agent.filters,
                            [&](const Filter& old) { return contains(revive.roles, old.role); });
            allocate();
          },
          [&](const call::Suppress& suppress) {
            for (const std::string& role : suppress.roles) revived_.erase(role);
          },
          [&](const call::Kill& request) { kill(request.task); },
          [&](const call::Acknowledge& receipt) { acknowledge(receipt); },
          [&](const call::Reconcile& question) {
            for (const TaskRef& ref : question.tasks) reconcile(ref);
            if (!question.tasks.empty()) return;
            for (const auto& [id, task] : tasks_) {
              if (task.agent->presence == Presence::kUp) reconcile({id, ""});
            }
          },
          [](const call::Teardown&) { throw Violation("a teardown that nobody asked for"); },
          [&](const call::ReadCapacity& question) { tell_capacity(question); },
      },
      call);
}

void ModelMaster::advance_task(const std::string& id, Task& task) {
  if (world_.now >= task.next_at) move_task(task, task.next);
  if (task.state == TaskState::kRunning) started_.insert(id);
  if (task.state == TaskState::kRunning && world_.now >= task.ends_at) move_task(task, TaskState::kFinished);
  if (task.unacknowledged.empty() || world_.now < task.resend_at || task.agent->presence != Presence::kUp)
    return;
  task.resend_at = world_.now + kUpdateRetry;
  send(event::Update{id, task.unacknowledged.front().first, task.agent->info->id,
                     task.unacknowledged.front().second});
}

void ModelMaster::advance_agent(Agent& agent) {
  const bool away = agent.presence == Presence::kUnreachable || agent.presence == Presence::kRecovering;
  const bool returns = away && world_.now >= agent.returns_at;
  const bool announces = returns && std::exchange(agent.presence, Presence::kUp) == Presence::kUnreachable;
  if (agent.presence != Presence::kUp || (!announces && !agent.window)) return;
  bool runs_ours = false;
  const bool in_window = agent.window && world_.now >= agent.window->start;
  for (auto& [id, task] : tasks_) {
    if (task.agent != &agent || is_terminal(task.state)) continue;
    runs_ours = true;
    if (announces) report({id, agent.info->id}, task.state, "REASON_AGENT_REREGISTERED");
    if (in_window && task.state < TaskState::kKilling) move_task(task, TaskState::kKilling);
  }
  if (agent.window && world_.now >= agent.window->end) set_window(agent, std::nullopt);
  if (!agent.window || !runs_ours || !connected_ || world_.now < agent.next_inverse_offer) return;
  agent.next_inverse_offer = world_.now + 1min;
  send(event::InverseOffers{{{fmt::format("I{}", ++last_number_), agent.info->id, *agent.window}}});
}

void ModelMaster::advance() {
  for (Agent& agent : agents_) advance_agent(agent);
  for (auto& [id, task] : tasks_) advance_task(id, task);
  const auto expired = std::find_if(offers_.begin(), offers_.end(),
                                    [&](const auto& entry) { return world_.now >= entry.second.expires; });
  if (expired != offers_.end()) rescind_offers(*expired->second.agent);
  if (!revived_.empty() && world_.now >= next_allocation_) allocate();
}

}  // namespace offergate::simulation
