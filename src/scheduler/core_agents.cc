#include "core_parts.h"
#include "snapshots.h"

// The commands and queries for agents.
namespace offergate {
namespace {

const BookRow* find_agent(const State& state, const std::string& name) {
  if (const BookRow* row = state.book.find(name)) return row;
  const BookRow* found = nullptr;
  for (const auto& [id, row] : state.book.rows()) {
    if (row.agent->hostname == name && (found == nullptr || row.confirmed)) found = &row;
  }
  return found;
}

// A full agent makes no offer, so where the master hides its capacity only our workers tell of it.
std::string hostname_of(const State& state, const std::string& agent) {
  if (const BookRow* row = find_agent(state, agent)) return row->agent->hostname;
  if (state.records.closed_hosts().contains(agent)) return agent;
  const auto is_named = [&](const AgentInfo& info) { return info.id == agent || info.hostname == agent; };
  const WorkerSet workers = state.records.on_agents(is_named);
  if (workers.empty()) refuse_unknown_agent(agent);
  return workers.begin()->second->agent->hostname;
}

}  // namespace

void refuse_unknown_agent(const std::string& name) {
  refuse(Refusal::Kind::kNotFound, "there is no agent {}; GET /v1/offers lists their ids and host names",
         quote(name));
}

std::string Core::set_cordon(const std::string& agent, bool cordoned, const std::string& actor) {
  State& state = parts_->state;
  std::string hostname = hostname_of(state, agent);
  if (!cordoned) set_drain(hostname, false, actor);
  if (state.records.set_cordon(hostname, cordoned))
    state.events.add(cordoned ? "agent.cordoned" : "agent.uncordoned", "", hostname, actor);
  state.book.review(true);
  return hostname;
}

bool Core::set_drain(const std::string& agent, bool drained, const std::string& actor) {
  State& state = parts_->state;
  const std::string hostname = hostname_of(state, agent);
  if (!state.records.set_drain(hostname, drained)) return false;
  state.events.add(drained ? "agent.drain_started" : "agent.drain_ended", "", hostname, actor);
  state.book.review(true);
  // In the same commit, or the next start would take a moving worker for a sign of maintenance.
  if (!drained) parts_->carry_out(call_off_moves(state, hostname));
  return true;
}

std::string Core::clear_avoidance(const std::string& agent, const std::string& actor) {
  State& state = parts_->state;
  const BookRow* row = find_agent(state, agent);
  if (row == nullptr) refuse_unknown_agent(agent);
  state.book.clear_avoidance(row->agent->id);
  state.events.add("agent.avoidance_cleared", "", row->agent->hostname, actor);
  return row->agent->hostname;
}

std::vector<std::string> Core::cordons() const {
  const ClosedHosts& closed = parts_->state.records.closed_hosts();
  std::set<std::string> hostnames = closed.cordons;
  for (const auto& [hostname, since] : closed.drains) hostnames.insert(hostname);
  return {hostnames.begin(), hostnames.end()};
}

std::map<std::string, int> Core::drains() const {
  const Records& records = parts_->state.records;
  std::map<std::string, int> left;
  for (const auto& [hostname, since] : records.closed_hosts().drains) left[hostname] = 0;
  if (left.empty()) return left;
  for (const auto& [serial, worker] :
       records.on_agents([&](const AgentInfo& agent) { return left.contains(agent.hostname); }))
    ++left[worker->agent->hostname];
  return left;
}

HostView Core::host(const std::string& agent) const { return host_named(hostname_of(parts_->state, agent)); }

HostView Core::host_named(const std::string& hostname) const {
  const State& state = parts_->state;
  const ClosedHosts& closed = state.records.closed_hosts();
  HostView host{.hostname = hostname};
  host.is_cordoned = closed.cordons.contains(hostname);
  if (const auto drain = closed.drains.find(hostname); drain != closed.drains.end())
    host.drained_since = drain->second;
  if (const BookRow* row = find_agent(state, hostname))
    host.is_avoided = state.book.is_avoided(row->agent->id);
  for (const auto& [serial, worker] :
       state.records.on_agents([&](const AgentInfo& info) { return info.hostname == hostname; })) {
    host.workers.push_back({view_of(state, *worker), departure_of(state, *worker)});
    const Pool* pool = state.records.pool_of(*worker);
    if (pool == nullptr) continue;
    if (!host.pools.contains(pool->id())) host.pools.emplace(pool->id(), view_of(state, *pool));
    if (const Application* application = state.applications.find(pool->spec->application);
        application != nullptr && !host.applications.contains(application->id()))
      host.applications.emplace(application->id(), this->application(application->id()));
  }
  for (const auto& [id, orphan] : state.orphans) {
    const BookRow* row = state.book.find(orphan.agent_id);
    if ((row == nullptr ? orphan.hostname : row->agent->hostname) == hostname) host.orphans.push_back(id);
  }
  return host;
}

}  // namespace offergate
