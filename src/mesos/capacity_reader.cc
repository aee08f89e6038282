#include "capacity_reader.h"

#include <algorithm>

#include "offergate/base/error.h"
#include "offergate/mesos/wire.h"
#include "post.h"

namespace offergate::mesos {
namespace {

// In readings, which makes about a minute.
constexpr int kMostReadingsSkipped = 12;
// The master sums its metrics in floating point.
constexpr Milli kRoundingError = 1;
// Without a limit the master lists 100 tasks. It reads the number as an int.
constexpr const char* kAllTasks = "2147483647";

net::Request get(const char* path, TextMap query = {}) {
  return {
      .method = "GET", .path = path, .headers = {{"Accept", "application/json"}}, .query = std::move(query)};
}

bool is_refusal(const net::Response& reply) { return reply.status >= 400 && reply.status < 500; }

// Nothing for a reply that is not the listing.
template <typename Decode>
auto decoded(const net::Response& reply, const Decode& decode)
    -> std::optional<decltype(decode(reply.body))> {
  if (reply.status != 200) return std::nullopt;
  try {
    return decode(reply.body);
  } catch (const Refusal&) {
    return std::nullopt;
  }
}

// No ACL takes a role out of the metrics. Without them, use may be hidden for all we know.
bool may_hide_use(const Amounts& allocated, const CapacityReader::Send& send) {
  // The timeout keeps a busy allocator's metrics from holding up the master's.
  const auto used = decoded(send(get("/metrics/snapshot", {{"timeout", "2secs"}})), decode_cluster_use);
  if (!used) return true;
  const auto amounts = used->list();
  return std::any_of(amounts.begin(), amounts.end(), [&](const auto& amount) {
    return amount.second > allocated.get(amount.first) + kRoundingError;
  });
}

void take_hidden_use(const HiddenUses& uses, AgentCapacity& agent) {
  const auto found = uses.find(agent.agent->id);
  if (found == uses.end()) return;
  Amounts owed = found->second.scalars;
  Resources left = agent.free->entries();
  // A reservation that we see can be used only by a hidden descendant of its role, so it pays last.
  for (const bool reserved : {false, true}) {
    for (Resource& entry : left) {
      if (!entry.origin->plain || entry.origin->reserved_for.empty() == reserved) continue;
      if (entry.name == "ports") entry.value.ranges.remove(found->second.ports);
      const Milli paid = std::min(owed.get(entry.name), entry.value.scalar);
      entry.value.scalar -= paid;
      owed.add(entry.name, -paid);
    }
  }
  std::erase_if(left, [](const Resource& entry) { return entry.value.empty(); });
  agent.free = std::make_shared<const Aggregate>(std::move(left));
}

}  // namespace

Event CapacityReader::read(const call::ReadCapacity& call, const std::string& framework_id,
                           const Send& send) {
  std::optional<AgentListing> listing;
  {
    // The reply is large, and must be gone before the next one comes.
    const net::Response reply = send(post("/api/v1", encode_call(call::ReadCapacity{}, ""), ""));
    listing = decoded(reply, [&](std::string_view body) { return decode_agents(body, roles_); });
    if (!listing) return event::NoCapacity{.forbidden = reply.status == 200 || is_refusal(reply)};
  }
  event::Capacity& capacity = listing->capacity;

  update_hidden_uses(listing->allocated, send);
  for (AgentCapacity& agent : capacity.agents) take_hidden_use(hidden_, agent);
  for (AgentCapacity& agent : capacity.withdrawn) take_hidden_use(hidden_, agent);

  const net::Response roles = send(get("/roles"));
  auto quotas = decoded(roles, [&](std::string_view body) { return decode_quotas(body, roles_); });
  if (quotas) capacity.quotas = std::move(*quotas);
  auto standings = decoded(roles, [&](std::string_view body) {
    return decode_standings(body, roles_, framework_id, capacity.agents);
  });
  if (standings) capacity.standings = std::move(*standings);
  // A role that the ACLs hide shows only by what it uses.
  for (auto& [role, standing] : capacity.standings) standing.has_rivals |= !hidden_.empty();

  if (!call.task_ids.empty()) {
    // GET_TASKS would list every framework's.
    auto tasks =
        decoded(send(get("/tasks", {{"framework_id", framework_id}, {"limit", kAllTasks}})),
                [&](std::string_view body) { return decode_task_sizes(body, framework_id, call.task_ids); });
    if (tasks) capacity.tasks = std::move(*tasks);
  }
  return std::move(capacity);
}

// A launch between GET_AGENTS and the metrics looks like hidden use. /slaves has both sums from one moment,
// so it settles the matter, and each false alarm doubles the pause before the next look.
void CapacityReader::update_hidden_uses(const Amounts& allocated, const Send& send) {
  if (pause_left_ > 0) {
    --pause_left_;
    return;
  }
  if (hidden_.empty() && !may_hide_use(allocated, send)) return;
  const net::Response reply = send(get("/slaves"));
  // After a passing failure, the last answer is nearer the truth than none.
  if (reply.status == 200 || is_refusal(reply))
    hidden_ = decoded(reply, decode_hidden_uses).value_or(HiddenUses{});
  pause_left_ = pause_ = hidden_.empty() ? std::clamp(2 * pause_, 1, kMostReadingsSkipped) : 0;
}

}  // namespace offergate::mesos
