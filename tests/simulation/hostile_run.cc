#include "hostile_run.h"

#include <algorithm>

#include "hostile_teams.h"
#include "model_flink.h"
#include "offergate/scheduler/insight.h"
#include "support/memory_store.h"

namespace offergate::simulation {
namespace {

constexpr const char* kVictim = "bank";
constexpr int kSteps = 500;
// Beyond preemption.max_grace, as docs/teams.md promises.
constexpr Duration kLongestStart = 10s;
constexpr Stock kGpuAgent{.cpus = 16 * kUnit, .mem = 32'768 * kUnit, .gpus = 4 * kUnit, .ports = 0xFF};
constexpr Stock kCpuAgent{.cpus = 16 * kUnit, .mem = 32'768 * kUnit, .ports = 0xFF};

std::vector<Stock> invent_agents(World& world) {
  std::vector<Stock> agents(static_cast<size_t>(world.between(2, 5)), kGpuAgent);
  agents.insert(agents.end(), static_cast<size_t>(world.between(world.mixes_teams ? 1 : 0, 1)), kCpuAgent);
  return agents;
}

// Often every GPU is guaranteed to somebody.
SchedulerSettings invent_teams(World& world, const std::vector<Stock>& agents) {
  SchedulerSettings settings;
  settings.admission.roles = {kRoles[0]};
  settings.starvation_after = world.chance(50) ? 10s : 1min;
  settings.preemption_grace = 20s;
  if (world.mixes_teams) return settings;
  int left = 0;
  for (const Stock& agent : agents) left += static_cast<int>(agent.gpus / kUnit);
  left -= settings.teams[kVictim].guaranteed_gpus = world.between(1, left);
  for (const std::string& name : kTeams) {
    Team& team = settings.teams[name] = {.is_listed = name != kTeams[2] || world.chance(50)};
    if (team.is_listed) left -= team.guaranteed_gpus = world.chance(40) ? left : world.between(0, left);
  }
  return settings;
}

class HostileRun {
 public:
  explicit HostileRun(World& world) : world_(world) {
    world.faulty = false;
    if (world.chance(50)) flink_.emplace(world, settings_, master_, true);
    master_.subscribe("");
  }

  void run() {
    const int rate = world_.between(5, 40);
    const int flood_at = world_.chance(2) ? kSteps / 2 : -1;
    for (int step = 0; step < kSteps; ++step) {
      world_.now += world_.chance(50) ? 200ms : 1s;
      master_.advance();
      core_.set_time(world_.now);
      for (Event& event : std::exchange(master_.stream, {})) core_.handle(std::move(event));
      while (world_.chance(rate)) hostile_.make_request(core_);
      if (step == flood_at) hostile_.flood_history(core_);
      if (flink_ && world_.chance(5)) flink_->make_request(core_);
      if (flink_) flink_->advance(core_);
      if (world_.chance(8)) ask();
      settle();
      check_waits();
    }
    check_history();
  }

 private:
  // The victim's work has the lowest priority. Each GPU worker takes up to all that its guarantee covers.
  void ask() {
    const int guarantee = world_.mixes_teams ? 0 : settings_.teams.at(kVictim).guaranteed_gpus;
    const int count = world_.between(0, guarantee);
    PoolSpec spec{{.cpus = world_.between(1, 3),
                   .gpus = 1,
                   .memory = world_.between(1, 6) * 1024 * kMiB,
                   .argv = {"sleep"}},
                  "model",
                  count,
                  -1'000'000};
    spec.ports.resize(static_cast<size_t>(world_.between(0, 1)));
    if (core_.pool_of_owner("model", kVictim)) {
      core_.scale_pool("model", count, kVictim);
    } else {
      core_.create_pool(admit(spec, settings_.admission), "key", kVictim);
    }
    PoolSpec plain{{.cpus = 0.1, .memory = 64 * kMiB, .argv = {"sleep"}}, "plain", 1, -1'000'000};
    plain.placement = {.strategy = "pack", .constraints = {{"gpu_model", "IS", "none"}}};
    if (!core_.pool_of_owner("plain", kVictim)) {
      core_.create_pool(admit(plain, settings_.admission), "key", kVictim);
    } else if (core_.pool("plain").ready > 0) {
      core_.delete_pool("plain", kVictim);
    }
  }

  void settle() {
    std::set<std::string> kept;
    for (const ClusterView cluster = core_.cluster(); const auto& [key, reservation] : cluster.reservations)
      kept.insert(reservation.agents.begin(), reservation.agents.end());
    const Output output = core_.settle();
    // An earmark or a claim may be made and used in one round.
    const bool reserves = std::ranges::any_of(output.changes.events, [](const EventRecord& event) {
      return event.type == "agent.earmarked" || event.type == "pool.claimed";
    });
    for (const EventRecord& event : output.changes.events) {
      world_.trace("{} {} {} {}", event.type, event.pool, event.worker, event.message);
      if (event.owner == kVictim) victims_events_.push_back(event.number);
    }
    for (const WorkerRecord& worker : output.changes.workers) {
      if (worker.owner == kVictim) victims_workers_.insert(worker.id);
    }
    store_.commit(output.changes);
    if (flink_) flink_->deliver_replies();
    for (const Call& call : output.calls) {
      const auto* accept = std::get_if<call::Accept>(&call);
      if (accept != nullptr && !reserves && !kept.contains(accept->agent_id)) check_turn(*accept);
      master_.receive(call);
      if (const auto receipt = receipt_for(call)) core_.handle(*receipt);
    }
    if (!output.calls.empty() && store_.workers.size() < 1000) core_.check_invariants();
  }

  Milli cpus_of(const std::string& owner, bool with_new_launches) const {
    Milli cpus = 0;
    for (const auto& [id, worker] : store_.workers) {
      if (worker.owner == owner && worker.agent && !is_final(worker.state) &&
          (with_new_launches || worker.launched_at < world_.now))
        cpus += worker.cpus;
    }
    return cpus;
  }

  // The victim's smallest worker fits wherever another's does, so a team that holds more must not pass it.
  void check_turn(const call::Accept& accept) const {
    const auto is_waiting = [](const auto& entry) {
      return entry.second.pool == "plain" && entry.second.state == WorkerState::kPending;
    };
    const auto is_here = [&](const auto& entry) { return contains(entry.second.agents, accept.agent_id); };
    if (std::ranges::none_of(store_.workers, is_waiting) ||
        std::ranges::any_of(core_.cluster().reservations, is_here))
      return;
    for (const TaskLaunch& launch : accept.tasks) {
      if (launch.target.agent->attribute_text("gpu_model") != "none" || !launch.spec->application.empty())
        continue;
      // The victim's GPU workers of this round count too.
      if (!launch.spec->preemptible &&
          cpus_of(store_.workers.at(launch.id()).owner, false) <= cpus_of(kVictim, true))
        continue;
      trace_cluster();
      throw Violation(
          fmt::format("{} passed the work of {}, though its team holds less", launch.id(), kVictim));
    }
  }

  void check_waits() {
    for (const auto& [id, worker] : store_.workers) {
      if (worker.pool != "model") continue;
      if (worker.launched_at == world_.now) world_.note("guaranteed launch beside hostile teams", id);
      require(worker.reason != EndReason::kPreempted, "{} was pre-empted within its guarantee", id);
      if (worker.state == WorkerState::kPending &&
          world_.now - worker.created_at > settings_.preemption_grace + kLongestStart) {
        trace_cluster();
        throw Violation(fmt::format("{} is within its guarantee, and still waits: {}", id, why("model")));
      }
    }
  }

  void trace_cluster() const {
    for (const auto& [name, team] : settings_.teams)
      world_.trace("team {} is guaranteed {}", name, team.guaranteed_gpus);
    for (const auto& [id, worker] : store_.workers) {
      if (worker.agent && !is_final(worker.state))
        world_.trace("on {}: {} of {}, {}, {} cpus, {} MiB, {} gpus, {} ports{}", worker.agent->hostname,
                     worker.pool, worker.owner, name_of(worker.state), from_milli(worker.cpus),
                     from_milli(worker.mem), from_milli(worker.gpus), worker.ports.size(),
                     worker.preemptible ? ", preemptible" : "");
    }
    for (const ClusterView cluster = core_.cluster(); const auto& [key, kept] : cluster.reservations)
      world_.trace("kept for {} ({}): {}", kept.pool, terms_of(kept.purpose).name, join(kept.agents, " "));
  }

  std::string why(const std::string& pool) const {
    const ClusterView cluster = core_.cluster();
    std::vector<std::string> messages;
    for (const Reason& reason : WaitExplainer(cluster, settings_.placement).why(core_.pool(pool)))
      messages.push_back(reason.message);
    return join(messages, "; ");
  }

  void check_history() const {
    for (const std::string& id : victims_workers_)
      require(store_.workers.contains(id), "worker {} is forgotten", id);
    const auto kept = std::ranges::count(store_.events, std::string(kVictim), &EventRecord::owner);
    require(kept == std::ssize(victims_events_), "{} has {} of its {} events left", kVictim, kept,
            victims_events_.size());
  }

  World& world_;
  const std::vector<Stock> agents_ = invent_agents(world_);
  const SchedulerSettings settings_ = invent_teams(world_, agents_);
  ModelMaster master_{world_, agents_};
  Core core_{settings_, {}, world_.next(), world_.now};
  MemoryStore store_;
  HostileTeams hostile_{world_, settings_};
  std::optional<ModelFlink> flink_;
  std::vector<uint64_t> victims_events_;
  std::set<std::string> victims_workers_;
};

}  // namespace

void run_hostile_seed(World& world) { HostileRun(world).run(); }

}  // namespace offergate::simulation
