#include "plain_scan.h"

#include <algorithm>

#include "offergate/base/text.h"

namespace offergate {
namespace {

// Empty when the agent lacks the field.
std::string value_of(const AgentInfo& agent, const std::string& field) {
  if (field == "@hostname") return agent.hostname;
  return field == "@region" ? agent.region : agent.attribute_text(field);
}

}  // namespace

PlainScan::PlainScan(const Scene& scene) : scene_(&scene) {
  for (const Node& node : scene.nodes) {
    Room& room = rooms_.emplace_back();
    for (const auto& [name, amount] : node.free.list()) room.scalars[name] = amount;
    for (const Range& range : node.ports->list()) {
      for (int64_t port = range.begin; port <= range.end; ++port) room.ports.insert(port);
    }
  }
}

void PlainScan::begin(const Demand& demand, const Constraints& constraints) {
  demand_ = &demand;
  constraints_ = constraints;
  peers_ = demand.peers;
  shares_.clear();
  std::map<size_t, size_t> shares;
  for (size_t i = 0; i < constraints.size(); ++i) {
    if (constraints[i][1] != "GROUP_BY") continue;
    std::set<std::string> values;
    for (const AgentInfo* peer : peers_) values.insert(value_of(*peer, constraints[i][0]));
    for (size_t node = 0; node < rooms_.size(); ++node) {
      if (objection(node).empty()) values.insert(value_of(*scene_->nodes[node].agent, constraints[i][0]));
    }
    values.erase("");
    shares[i] =
        constraints[i].size() == 3 ? std::stoul(constraints[i][2]) : std::max<size_t>(1, values.size());
  }
  shares_ = shares;
}

bool PlainScan::passes(size_t constraint, const AgentInfo& agent) const {
  const std::vector<std::string>& words = constraints_[constraint];
  const std::string& op = words[1];
  const std::string value = value_of(agent, words[0]);
  if (value.empty()) return op == "UNLIKE";
  if (op == "IS") return value == words[2];
  if (op == "LIKE" || op == "UNLIKE") return contains(split(words[2], '|'), value) == (op == "LIKE");
  size_t here = 0;
  size_t anywhere = 0;
  for (const AgentInfo* peer : peers_) {
    here += value_of(*peer, words[0]) == value ? 1 : 0;
    anywhere += value_of(*peer, words[0]).empty() ? 0 : 1;
  }
  if (op == "CLUSTER") return anywhere == 0 || here > 0;
  if (op == "GROUP_BY") return !shares_.contains(constraint) || here * shares_.at(constraint) < anywhere + 1;
  return here < (op == "UNIQUE" ? 1 : std::stoul(words[2]));
}

std::string PlainScan::shortage(const Room& room) const {
  const Request& request = *demand_->request;
  for (const char* name : {"gpus", "cpus", "mem", "disk", "network"}) {
    if ((room.scalars.contains(name) ? room.scalars.at(name) : 0) < request.scalars.get(name)) return name;
  }
  const bool lacks_named = std::any_of(request.ports.begin(), request.ports.end(),
                                       [&](int port) { return port != 0 && !room.ports.contains(port); });
  return lacks_named || room.ports.size() < room.unnamed_ports_taken + request.ports.size() ? "ports" : "";
}

std::string PlainScan::objection(size_t node) const {
  const Node& subject = scene_->nodes[node];
  const auto names_region = [](const std::vector<std::string>& words) { return words[0] == "@region"; };
  if (subject.remote && std::none_of(constraints_.begin(), constraints_.end(), names_region)) return "region";
  const auto fails = [&](bool filters) {
    for (size_t i = 0; i < constraints_.size(); ++i) {
      if (contains({"IS", "LIKE", "UNLIKE"}, constraints_[i][1]) == filters && !passes(i, *subject.agent))
        return true;
    }
    return false;
  };
  if (fails(true)) return "constraint";
  if (!scene_->policy.cpu_work_on_gpu_agents && subject.total_gpus > 0 && demand_->request->scalars.gpus == 0)
    return "gpu_agent";
  if (subject.block != Block::kNone) return subject.block == Block::kCordoned ? "cordoned" : "maintenance";
  if (fails(false)) return "constraint";
  if (contains(demand_->avoided, subject.agent->id)) return "avoided";
  if (subject.keeps != nullptr && demand_->rank.serial > 0) return "earmarked";
  return shortage(rooms_[node]);
}

void PlainScan::place(size_t node) {
  Room& room = rooms_[node];
  for (const auto& [name, amount] : demand_->request->scalars.list()) room.scalars[name] -= amount;
  for (int port : demand_->request->ports) {
    room.ports.erase(port);
    room.unnamed_ports_taken += port == 0 ? 1 : 0;
  }
  peers_.push_back(scene_->nodes[node].agent);
}

std::optional<size_t> PlainScan::first_fit(bool offered) const {
  for (size_t node = 0; node < rooms_.size(); ++node) {
    if (scene_->nodes[node].offered == offered && objection(node).empty()) return node;
  }
  return std::nullopt;
}

std::map<std::string, int> PlainScan::objections() const {
  std::map<std::string, int> agents;
  for (size_t node = 0; node < rooms_.size(); ++node) ++agents[objection(node)];
  agents.erase("");
  return agents;
}

bool PlainScan::has_room_for_all() const {
  for (size_t first = 0; first < rooms_.size(); ++first) {
    if (!scene_->nodes[first].offered || !objection(first).empty()) continue;
    PlainScan trial = *this;
    int missing = demand_->count;
    for (std::optional<size_t> node = first; node; node = trial.first_fit(true)) {
      trial.place(*node);
      if (--missing == 0) return true;
    }
  }
  return false;
}

}  // namespace offergate
