#include "peer_tally.h"

#include <algorithm>
#include <set>

#include "field_text.h"

namespace offergate {

using Operator = Constraint::Operator;

PeerTally::Group* PeerTally::find_group(const AgentInfo& agent) const {
  const std::optional<std::string> text = field_text(agent, counter_->field);
  return text ? &groups_[*text] : nullptr;
}

const PeerTally::Group* PeerTally::group_of(size_t node) const {
  std::optional<const Group*>& known = groups_by_node_[node];
  if (!known) known = find_group(*nodes_[node].agent);
  return *known;
}

void PeerTally::add(const AgentInfo& agent) {
  if (Group* group = find_group(agent)) {
    ++group->workers;
    ++workers_;
  }
}

std::optional<int> PeerTally::places_left(const Group& group) const {
  if (is(Operator::kCluster) || is(Operator::kGroupBy)) return std::nullopt;
  return counter_->limit - group.workers;
}

bool PeerTally::admits(size_t node) const {
  const Group* group = group_of(node);
  if (group == nullptr) return false;
  if (is(Operator::kCluster)) return workers_ == 0 || group->workers > 0;
  if (is(Operator::kGroupBy)) return group->workers <= workers_ / std::max(1, shares_);
  return group->workers < counter_->limit;
}

void PeerTally::share_among(std::span<const size_t> open_nodes) {
  std::set<const Group*> in_use;
  for (const auto& [value, group] : groups_) {
    if (group.workers > 0) in_use.insert(&group);
  }
  for (size_t node : open_nodes) in_use.insert(group_of(node));
  shares_ = static_cast<int>(in_use.size());
}

}  // namespace offergate
