#include "preview_run.h"

#include <algorithm>

#include "model_flink.h"
#include "offergate/base/error.h"
#include "support/memory_store.h"

namespace offergate::simulation {
namespace {

constexpr int kActions = 14;
constexpr Duration kStep = 500ms;
// Longer than any pause between two steps of a rollout, a move or an upgrade.
constexpr Duration kQuiet = 12s;
constexpr Stock kAgent{.cpus = 8 * kUnit, .mem = 32'768 * kUnit, .gpus = 2 * kUnit, .ports = 0xFFFF};
constexpr const char* kApplication = ModelFlink::kId;

using Action = std::function<void(const Intent&)>;
using Ids = std::set<std::string>;

SchedulerSettings calm_settings() {
  SchedulerSettings settings;
  settings.admission.roles = {kRoles[0]};
  settings.rollout_settle = 1s;
  settings.gang_hold = 5s;
  settings.starvation_after = 1h;
  return settings;
}

std::string holder_of(const std::string& pool) {
  return pool.starts_with(kApplication) ? kApplication : pool;
}

class PreviewRun {
 public:
  explicit PreviewRun(World& world) : world_(world) {
    world.faulty = false;
    master_.subscribe("");
  }

  void run() {
    come_to_rest();
    for (int i = 0; i < kActions; ++i) {
      const int roll = world_.between(0, 99);
      try {
        check(roll < 55 ? act_on_pool() : roll < 80 ? act_on_application() : act_on_host());
      } catch (const Refusal& refusal) {
        world_.note("request refused", refusal.what());
      }
    }
  }

 private:
  // All workers are alike in size but for their GPUs, so the order in which they are placed decides nothing.
  CompiledSpecPtr invent_pool(const std::string& id, bool is_owner_managed) {
    PoolSpec spec{{.cpus = 0.5, .gpus = world_.between(0, 1), .memory = 64 * kMiB, .argv = {"sleep"}},
                  id,
                  world_.between(1, 4)};
    spec.argv.push_back(std::to_string(world_.between(1, 2)));
    spec.owner_managed = is_owner_managed;
    spec.placement.gang = spec.placement.restart_together = !is_owner_managed && id == "gang";
    if (id == "once") spec.restart = Restart::kNever;
    return admit(spec, settings_.admission);
  }

  Action act_on_pool() {
    static const std::array<std::string, 4> kPools{"plain", "gang", "once", "owned"};
    const std::string& id = world_.one_of(kPools);
    const CompiledSpecPtr compiled = invent_pool(id, id == "owned");
    if (!core_.pool_of_owner(id, "")) {
      return [=, this](const Intent& intent) {
        if (intent.preview == nullptr) core_.create_pool(compiled, "key", "");
        if (intent.preview != nullptr) *intent.preview = core_.preview_new_pool(compiled, "");
      };
    }
    const int roll = world_.between(0, 99);
    const int count = world_.between(0, 5);
    if (roll < 40) return [=, this](const Intent& intent) { core_.replace_pool(compiled, intent); };
    if (roll < 60) return [=, this](const Intent& intent) { core_.scale_pool(id, count, intent); };
    if (roll < 68) return [=, this](const Intent& intent) { core_.delete_pool(id, intent); };
    if (roll < 72) return [=, this](const Intent& intent) { core_.clear_backoff(id, intent); };
    if (roll < 76) return [=, this](const Intent& intent) { core_.add_worker(id, "", intent); };
    return act_on_worker(id);
  }

  Action act_on_worker(const std::string& pool) {
    const std::vector<WorkerView> workers =
        core_.workers({pool, {WorkerState::kRunning, WorkerState::kPending}}, {}).items;
    const std::string id = workers.empty() ? "none" : world_.one_of(workers).record.id;
    if (world_.chance(50)) return [=, this](const Intent& intent) { core_.stop_worker(id, intent); };
    return [=, this](const Intent& intent) { core_.restart_worker(id, intent); };
  }

  CompiledApplication invent_application() {
    ApplicationSpec spec{{.jar = "/job.jar",
                          .args = {"good", std::to_string(world_.between(1, 2))},
                          .parallelism = world_.between(1, 3),
                          .state_dir = "file:///state"},
                         kApplication,
                         Upgrade::kSavepoint};
    spec.stable_after = 1s;
    spec.upgrade_timeout = 24h;
    for (PoolSpec* process : {&spec.jobmanager, &spec.taskmanager}) {
      process->flink.emplace();
      process->cpus = 0.5;
      process->memory = 1024 * kMiB;
    }
    spec.taskmanager.gpus = 1;
    return admit(spec, settings_.admission);
  }

  Action act_on_application() {
    const CompiledApplication compiled = invent_application();
    if (!core_.spec_of_application(kApplication)) {
      return [=, this](const Intent& intent) {
        if (intent.preview == nullptr) core_.create_application(compiled, "key", "");
        if (intent.preview != nullptr) *intent.preview = core_.preview_new_application(compiled, "");
      };
    }
    const int roll = world_.between(0, 99);
    if (roll < 20) return act_on_worker(world_.chance(50) ? kApplication : taskmanager_pool_id(kApplication));
    if (roll < 25) return [this](const Intent& intent) { core_.take_savepoint(kApplication, intent); };
    ApplicationCommand command{kApplication, command::Replace{compiled}};
    if (roll < 60) command.what = command::Patch{world_.between(1, 3), world_.chance(25)};
    if (roll < 40) command.what = command::Restart{};
    if (roll < 28) command.what = command::Delete{};
    return [=, this](const Intent& intent) mutable {
      command.force = intent.force;
      if (intent.preview == nullptr) core_.change_application(command);
      if (intent.preview != nullptr) *intent.preview = core_.preview_application(command);
    };
  }

  Action act_on_host() {
    const std::string host = world_.one_of(master_.agents()).info->hostname;
    const int roll = world_.between(0, 99);
    if (roll < 50) return [=, this](const Intent& intent) { core_.set_drain(host, true, intent); };
    return [=, this](const Intent& intent) { core_.set_cordon(host, roll < 60, intent); };
  }

  // Those with an earlier rollout, move or change that waits. Any room that comes free lets it go on.
  Ids unfinished() const {
    Ids holders;
    for (const PoolView& pool : core_.pools({}).items) {
      const bool rolls = pool.outdated > 0 && !pool.record.spec->owner_managed;
      if (rolls || pool.moving > 0 || !pool.lack_of_room.empty())
        holders.insert(holder_of(pool.record.spec->id));
    }
    // A job that does not run yet moves once it does.
    for (const ApplicationView& application : core_.applications({}).items) {
      if (application.phase == Phase::kStarting || application.phase == Phase::kUpgrading)
        holders.insert(kApplication);
    }
    return holders;
  }

  void check(const Action& action) {
    const bool is_forced = world_.chance(15);
    Preview preview;
    action({"", is_forced, &preview});
    require(settle(), "a dry run has changed something");
    weigh_room(preview.gates, core_.planning_view(), settings_.placement);
    if (world_.misreads_gangs && preview.certain_stops.size() > 1) preview.certain_stops.resize(1);
    const std::vector<std::string> announced = preview.stopping();
    world_.trace("the preview stops [{}]{}", join(announced, " "), is_forced ? ", by force" : "");
    for (const Gate& gate : preview.gates)
      world_.note(gate.lack.empty() ? "gate passed" : "gate held", gate.holder + " " + gate.lack);
    Ids earlier = unfinished();
    // Where a gang and an application compete for the last room, either may get it.
    const auto stops_first = std::not_fn(&Gate::is_one_by_one);
    const auto is_held = [&](const Gate& gate) { return stops_first(gate) && !gate.lack.empty(); };
    if (std::ranges::count_if(preview.gates, stops_first) > 1 && std::ranges::any_of(preview.gates, is_held))
      earlier.insert({"gang", kApplication});
    stopped_.clear();
    action({"", is_forced});
    require(preview.losses.empty() || is_forced, "losses were not refused");
    come_to_rest();

    const Ids later = unfinished();
    for (const std::string& id : stopped_) {
      require(contains(announced, id) || earlier.contains(holder_of(store_.workers.at(id).pool)),
              "{} was stopped, which the preview did not say", id);
    }
    for (const std::string& id : announced) {
      const std::string& pool = store_.workers.at(id).pool;
      // A rollout that is under way can run out of room for a later batch.
      const bool has_begun =
          later.contains(pool) && std::ranges::any_of(stopped_, [&](const std::string& other) {
            return store_.workers.at(other).pool == pool;
          });
      require(stopped_.contains(id) || has_begun || earlier.contains(holder_of(pool)),
              "{} runs on, though the preview said that it would stop", id);
      world_.note("stop as previewed");
    }
  }

  // True when nothing has changed.
  bool settle() {
    const Output output = core_.settle();
    for (const EventRecord& event : output.changes.events)
      world_.trace("{} {} {} {}", event.type, event.pool, event.worker, event.message);
    for (const WorkerRecord& worker : output.changes.workers) {
      if (worker.state == WorkerState::kStopping) stopped_.insert(worker.id);
    }
    store_.commit(output.changes);
    flink_.deliver_replies();
    for (const Call& call : output.calls) {
      master_.receive(call);
      if (const auto receipt = receipt_for(call)) core_.handle(*receipt);
    }
    return output.changes.empty();
  }

  void come_to_rest() {
    for (Time changed_at = world_.now; world_.now - changed_at < kQuiet || !master_.stream.empty();) {
      world_.now += kStep;
      master_.advance();
      core_.set_time(world_.now);
      // As the routes do before a preview.
      core_.note_viewer();
      for (Event& event : std::exchange(master_.stream, {})) core_.handle(std::move(event));
      flink_.advance(core_);
      const bool is_in_flux = std::ranges::any_of(store_.workers, [](const auto& entry) {
        return entry.second.state == WorkerState::kLaunching || entry.second.state == WorkerState::kStopping;
      });
      if (!settle() || is_in_flux) changed_at = world_.now;
      if (world_.now - changed_at >= 2 * kQuiet) break;
    }
    core_.check_invariants();
  }

  World& world_;
  const SchedulerSettings settings_ = calm_settings();
  ModelMaster master_{world_, std::vector(static_cast<size_t>(world_.between(2, 5)), kAgent)};
  Core core_{settings_, {}, world_.next(), world_.now};
  MemoryStore store_;
  ModelFlink flink_{world_, settings_, master_, true};
  Ids stopped_;  // Since the last action.
};

}  // namespace

void run_preview_seed(World& world) { PreviewRun(world).run(); }

}  // namespace offergate::simulation
