#include "model_master.h"

// What goes wrong in the model's cluster.
namespace offergate::simulation {

void ModelMaster::cause_trouble() {
  Agent& agent = world_.one_of(agents_);
  if (agent.presence != Presence::kUp) return;
  const int roll = world_.between(0, 99);
  if (roll < 25) {
    if (!Stock().contains(agent.offered)) world_.note("offer rescinded", agent.info->id);
    rescind_offers(agent);
  } else if (roll < 45) {
    move_rival(agent);
  } else if (roll < 70) {
    if (tasks_.empty()) return;
    auto& [id, task] = world_.one_of(tasks_);
    if (is_terminal(task.state)) return;
    world_.note("task exited", id);
    move_task(task, world_.chance(60) ? TaskState::kFailed : TaskState::kFinished);
  } else if (roll < 82) {
    cut_off(agent);
  } else if (roll < 85) {
    replace_machine(agent);
  } else if (roll < 93) {
    const Time start = world_.within(4min);
    set_window(agent, agent.window ? std::nullopt : std::optional(Window{start, start + 1min}));
  } else if (roll < 97) {
    agent.broken = !agent.broken;
  } else {
    plant_stranger(agent);
  }
}

// Its tasks run on.
void ModelMaster::cut_off(Agent& agent) {
  world_.note("agent partitioned", agent.info->id);
  agent.presence = Presence::kUnreachable;
  agent.returns_at = world_.within(2min);
  for (const auto& [id, task] : tasks_) {
    if (task.agent == &agent && !is_terminal(task.state))
      report({id, agent.info->id}, TaskState::kUnreachable, "REASON_AGENT_REMOVED");
  }
  rescind_offers(agent);
  send(event::AgentFailure{agent.info->id});
}

void ModelMaster::replace_machine(Agent& agent) {
  world_.note("agent gone", agent.info->id);
  agent.presence = Presence::kGone;
  std::erase_if(tasks_, [&](const auto& entry) {
    if (entry.second.agent != &agent) return false;
    report({entry.first, agent.info->id}, TaskState::kGoneByOperator, "REASON_AGENT_REMOVED_BY_OPERATOR");
    return true;
  });
  rescind_offers(agent);
  send(event::AgentFailure{agent.info->id});
  add_agent(agent.info->hostname);
}

void ModelMaster::set_window(Agent& agent, std::optional<Window> window) {
  world_.note(window ? "window scheduled" : "window over", agent.info->id);
  agent.window = window;
  agent.next_inverse_offer = {};
  agent.filters.clear();
  rescind_offers(agent);
}

// What it gives back while we hold the rest comes as a second offer of the same agent.
void ModelMaster::move_rival(Agent& agent) {
  if (!Stock().contains(agent.rivals)) return agent.unused.add(std::exchange(agent.rivals, {}));
  Stock open = agent.unused;
  open.remove(agent.offered);
  agent.rivals = {.cpus = open.cpus / 2, .mem = open.mem / 2, .gpus = std::min(open.gpus, kUnit)};
  agent.unused.remove(agent.rivals);
}

// A task of ours that the database does not know, as after a backup is restored.
void ModelMaster::plant_stranger(Agent& agent) {
  if (!connected_ || tasks_.empty()) return;
  tasks_[fmt::format("stranger-{}", ++last_number_)] = {.agent = &agent, .state = TaskState::kRunning};
}

// The new master knows its agents but none of their tasks, until each comes back.
void ModelMaster::restart() {
  world_.note("master failover");
  for (Agent& agent : agents_) {
    if (agent.presence != Presence::kUp) continue;
    agent.presence = Presence::kRecovering;
    agent.returns_at = world_.within(world_.chance(30) ? 75s : 2s);
  }
}

void ModelMaster::remove_framework() {
  world_.note("framework removed");
  framework_id_ = "none";
  for (const auto& [id, task] : std::exchange(tasks_, {})) {
    if (!is_terminal(task.state)) task.agent->unused.add(task.stock);
  }
}

void ModelMaster::heal() {
  for (Agent& agent : agents_) {
    agent.broken = false;
    if (agent.window) set_window(agent, std::nullopt);
  }
}

}  // namespace offergate::simulation
