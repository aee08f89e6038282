#include "core_parts.h"
#include "foresight.h"
#include "snapshots.h"

// The commands and queries for agents.
namespace offergate {
namespace {

constexpr const char* kReopenedRemark = "new workers may go there, and those that have yet to move stay";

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

Preview foresee_drain(const State& state, const std::string& hostname, const WorkerSet& workers) {
  const bool is_drained = state.records.closed_hosts().drains.contains(hostname);
  Preview preview{
      .action = is_drained ? Preview::Action::kNone : Preview::Action::kUpdate,
      .remarks = {"no new worker goes there, and those that run there move where they have room"}};
  std::set<std::string_view> pools;
  for (const auto& [serial, worker] : workers) {
    const Departure departure = departure_of(state, *worker);
    if (stays(departure) && pools.insert(worker->pool).second)
      preview.staying.push_back(
          fmt::format("a worker of {} stays, since {}", worker->pool, why_it_stays(departure)));
  }
  for (auto& [holder, gate] : moves_of(state, workers)) {
    gate.relaunch.turnover.closed_host = hostname;
    gate.lack = state.room_checks.lack_of(holder);
    preview.gates.push_back(std::move(gate));
  }
  // A pool's replacements are launched first, since they wait for no stop.
  std::ranges::stable_partition(preview.gates, &Gate::is_one_by_one);
  return preview;
}

}  // namespace

void refuse_unknown_agent(const std::string& name) {
  refuse(Refusal::Kind::kNotFound, "there is no agent {}; GET /v1/offers lists their ids and host names",
         quote(name));
}

std::string Core::set_cordon(const std::string& agent, bool cordoned, const Intent& intent) {
  State& state = parts_->state;
  std::string hostname = hostname_of(state, agent);
  if (!goes_ahead(intent, state.records.closed_hosts().contains(hostname) != cordoned,
                  cordoned ? "no new worker goes there, and those that run stay" : kReopenedRemark))
    return hostname;
  if (!cordoned) set_drain(hostname, false, intent);
  if (state.records.set_cordon(hostname, cordoned))
    state.events.add(cordoned ? "agent.cordoned" : "agent.uncordoned", "", hostname, intent.actor);
  state.book.review(true);
  return hostname;
}

bool Core::set_drain(const std::string& agent, bool drained, const Intent& intent) {
  State& state = parts_->state;
  const std::string hostname = hostname_of(state, agent);
  if (intent.preview != nullptr) {
    const bool changes = state.records.closed_hosts().drains.contains(hostname) != drained;
    goes_ahead(intent, changes, kReopenedRemark);
    if (drained) *intent.preview = host_named(hostname).drain;
    return changes;
  }
  if (!state.records.set_drain(hostname, drained)) return false;
  state.events.add(drained ? "agent.drain_started" : "agent.drain_ended", "", hostname, intent.actor);
  state.book.review(true);
  // In the same commit, or the next start would take a moving worker for a sign of maintenance.
  if (!drained) parts_->carry_out(call_off_moves(state, hostname));
  return true;
}

std::string Core::clear_avoidance(const std::string& agent, const Intent& intent) {
  State& state = parts_->state;
  const BookRow* row = find_agent(state, agent);
  if (row == nullptr) refuse_unknown_agent(agent);
  if (!goes_ahead(intent, state.book.is_avoided(row->agent->id),
                  "the pools that avoid it may go there again"))
    return row->agent->hostname;
  state.book.clear_avoidance(row->agent->id);
  state.events.add("agent.avoidance_cleared", "", row->agent->hostname, intent.actor);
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
  const WorkerSet workers =
      state.records.on_agents([&](const AgentInfo& info) { return info.hostname == hostname; });
  host.drain = foresee_drain(state, hostname, workers);
  for (const auto& [serial, worker] : workers) {
    const Pool* pool = state.records.pool_of(*worker);
    const Departure departure = departure_of(state, *worker);
    host.workers.push_back(
        {view_of(state, *worker), departure, state.book.must_be_left(*worker->agent),
         departure == Departure::kWithApplication ? pool->spec->application : worker->pool});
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
  if (!host.orphans.empty()) host.drain.staying.emplace_back("its orphans stay; adopt or kill them");
  return host;
}

}  // namespace offergate
