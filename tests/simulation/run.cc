#include "run.h"

#include "auditor.h"
#include "clients.h"
#include "model_flink.h"
#include "outcome.h"
#include "predecessors.h"
#include "sharing.h"

namespace offergate::simulation {
namespace {

constexpr int kFaultySteps = 300;
// Enough for the longest back-off, avoidance, reservation and gang pause, one after another.
constexpr Duration kTimeToSettle = 2h;
// Longer than the reconciliation interval and every filter.
constexpr Duration kTimeToStaySettled = 7min;

SchedulerSettings invent_settings(World& world) {
  SchedulerSettings settings;
  settings.admission.roles.assign(kRoles.begin(), kRoles.begin() + world.between(1, 2));
  settings.starvation_after = 1min;
  settings.maintenance_lead = 2min;
  settings.launch_timeout = 40s;
  settings.avoid_for = 2min;
  settings.gpu_caps[kCappedOwner] = world.between(2, 8);
  if (world.chance(10)) settings.idle_hold = 20s;
  if (world.chance(50)) return settings;
  for (const std::string& name : kTeams) {
    Team& team = settings.teams[name] = {.guaranteed_gpus = world.between(0, 3) * 2,
                                         .weight = 1.0 * world.between(1, 3)};
    if (world.chance(30)) team.max_gpus = team.guaranteed_gpus + world.between(0, 4);
  }
  settings.preemption_grace = 20s;
  if (world.chance(50)) settings.placement.guaranteed_share = 0;
  return settings;
}

// The gateway's loop and link around the real core, and the network between them and the master.
class Run {
 public:
  explicit Run(World& world)
      : world_(world), settings_(invent_settings(world)), calls_arrive_(world.chance(50)) {
    if (world.chance(40)) flink_.emplace(world, settings_, master_, calls_arrive_);
    start_core();
  }

  void suffer() {
    static constexpr std::array<Duration, 12> kTicks{0ms,   10ms,  100ms, 100ms, 100ms, 100ms,
                                                     300ms, 500ms, 1s,    1s,    3s,    12s};
    const int request_rate = flink_ ? world_.between(1, 6) : world_.between(8, 25);
    // An application takes many steps to start, and must get that far now and then.
    const int trouble_rate = flink_ ? world_.between(2, 12) : world_.between(5, 25);
    for (int steps = 0; steps < kFaultySteps; ++steps) {
      if (world_.chance(trouble_rate)) master_.cause_trouble();
      if (world_.chance(2)) break_something();
      step(world_.one_of(kTicks), request_rate);
    }
  }

  void recover() {
    world_.note("faults stop");
    world_.faulty = false;
    master_.heal();
    Outcome outcome(world_, master_, store_, settings_, calls_arrive_);
    const Time deadline = world_.now + kTimeToSettle;
    // An earmark that comes and goes, or a gang's next try, may stir a settled cluster; it must settle again.
    for (const Duration rest : {0ms, kTimeToStaySettled}) {
      for (const Time until = world_.now + rest; world_.now < until;) {
        step_at_ease();
        outcome.unsettled(*core_);
      }
      for (std::string problem; !(problem = unsettled(outcome)).empty(); step_at_ease()) {
        world_.trace("not settled: {}", problem);
        require(world_.now < deadline, "long after the last fault, {}", problem);
      }
    }
    auditor_.check_mirror(*core_);
    sharing_.check_usage();
  }

 private:
  std::string unsettled(Outcome& outcome) const {
    std::string problem = outcome.unsettled(*core_);
    if (problem.empty()) problem = sharing_.unsettled();
    return problem.empty() && flink_ ? flink_->unsettled(*core_) : problem;
  }

  void start_core() {
    if (flink_) flink_->drop_replies();
    epoch_ = ++store_.epoch;
    core_ = std::make_unique<Core>(settings_, store_.load(), world_.next(), world_.now);
    clients_.restart_leases();
    auditor_.forget_offers();
    may_subscribe_ = true;
  }

  // The link drops the calls of an ended subscription.
  void end_subscription() {
    if (!std::exchange(connected_, false)) return;
    master_.disconnect();
    master_.stream.resize(static_cast<size_t>(world_.between(0, static_cast<int>(master_.stream.size()))));
    master_.stream.emplace_back(event::Disconnected{"the stream broke"});
    wire_.clear();
    reconnect_at_ = world_.within(world_.chance(20) ? 40s : 1s);
  }

  void lose_core(const char* cause) {
    world_.note(cause);
    end_subscription();
    master_.stream.clear();
    subscribe_as_.reset();
    if (world_.chance(20)) world_.now = world_.within(3min);
    start_core();
  }

  void break_something() {
    const int roll = world_.between(0, 99);
    if (roll < 35) {
      world_.note("stream broken");
      end_subscription();
    } else if (roll < 65) {
      end_subscription();
      master_.restart();
    } else if (roll < 78) {
      lose_core("crash at rest");
    } else if (roll < 90) {
      predecessors_.freeze(std::move(core_), epoch_);
      lose_core("leader frozen");
    } else if (roll < 96 && connected_ && master_.stream.empty()) {
      world_.note("framework taken over");
      end_subscription();
      master_.stream.emplace_front(event::Error{"Framework failed over"});
      subscribe_as_.reset();
    } else if (roll >= 96) {
      end_subscription();
      master_.remove_framework();
    }
  }

  void carry_calls() {
    while (!wire_.empty() && !world_.mishap(5)) {
      const Call call = std::move(wire_.front());
      wire_.pop_front();
      if (world_.mishap(1) && world_.chance(50)) {
        world_.note("call failed");
        if (world_.chance(50)) master_.receive(call);
        return end_subscription();
      }
      if (const auto receipt = receipt_for(call)) core_->handle(*receipt);
      if (!calls_arrive_ && world_.mishap(4)) {
        world_.note("call lost in silence");
        continue;
      }
      master_.receive(call);
      if (calls_arrive_ || !world_.mishap(4)) continue;
      world_.note("call repeated");
      wire_.insert(wire_.begin() + world_.between(0, static_cast<int>(wire_.size())), call);
    }
  }

  void connect() {
    // One subscription at a time is on its way to the core.
    if (connected_ || !subscribe_as_ || world_.now < reconnect_at_ || !master_.stream.empty()) return;
    connected_ = master_.subscribe(*subscribe_as_);
    core_is_current_ = false;
    if (!connected_) subscribe_as_.reset();
  }

  void read_events() {
    while (!master_.stream.empty() && !world_.mishap(5)) {
      Event event = std::move(master_.stream.front());
      master_.stream.pop_front();
      if (const auto* subscribed = std::get_if<event::Subscribed>(&event)) {
        world_.subscribed_at = world_.now;
        subscribe_as_ = subscribed->framework_id;
        core_is_current_ = true;
      }
      auditor_.note_event(event);
      core_->handle(std::move(event));
    }
  }

  void step(Duration tick, int request_rate) {
    world_.now += tick;
    connect();
    carry_calls();
    master_.advance();

    core_->set_time(world_.now);
    read_events();
    while (world_.chance(request_rate)) clients_.make_request(*core_);
    if (flink_ && request_rate > 0 && world_.chance(5)) flink_->make_request(*core_);
    if (flink_) flink_->advance(*core_);
    if ((!world_.faulty || world_.chance(10)) && clients_.operate(*core_)) may_subscribe_ = true;
    Output output = core_->settle();

    const bool writes = !output.changes.empty();
    if (writes && world_.mishap(1)) {
      if (world_.chance(50)) predecessors_.delay(std::move(output.changes), epoch_);
      return lose_core("commit failed");
    }
    auditor_.check_changes(output.changes);
    sharing_.note_changes(output.changes);
    require(store_.commit_in(epoch_, output.changes), "the leader's own commit was refused");
    if (predecessors_.stir()) auditor_.check_mirror(*core_);
    clients_.confirm();
    clients_.check(store_);
    auditor_.check_output(output, *core_);
    if (writes) sharing_.check_output(output);
    // A repeated ACCEPT is refused under the id of the task that it has started.
    if (writes && calls_arrive_) clients_.check_runs(store_, master_.started());
    if (writes && world_.mishap(2)) {
      auditor_.check_mirror(*core_);
      return lose_core("crash between commit and send");
    }

    if (flink_) flink_->deliver_replies();
    if (output.subscribe_as) {
      require(std::exchange(may_subscribe_, false), "the gateway fights for its framework id");
      subscribe_as_ = output.subscribe_as;
    }
    if (connected_ && core_is_current_)
      std::move(output.calls.begin(), output.calls.end(), std::back_inserter(wire_));
  }

  // Skips idle time, but not past an offer or an answer.
  void step_at_ease() {
    const bool only_reads = wire_.size() == 1 && std::holds_alternative<call::ReadCapacity>(wire_.front());
    const bool busy = (!wire_.empty() && !only_reads) || master_.has_offers_out();
    idle_tick_ = busy ? 1s : std::min<Duration>(idle_tick_ * 2, 20s);
    step(idle_tick_, 0);
  }

  World& world_;
  const SchedulerSettings settings_;
  const bool calls_arrive_;
  ModelMaster master_{world_};
  MemoryStore store_;
  Clients clients_{world_, settings_};
  Auditor auditor_{world_, settings_, store_};
  Sharing sharing_{world_, settings_, store_, master_};
  std::optional<ModelFlink> flink_;
  Predecessors predecessors_{world_, store_};
  std::unique_ptr<Core> core_;
  int64_t epoch_ = 0;

  std::deque<Call> wire_;
  std::optional<std::string> subscribe_as_;
  Time reconnect_at_;
  Duration idle_tick_ = 1s;
  bool connected_ = false;
  bool core_is_current_ = false;  // It has read this subscription's SUBSCRIBED.
  bool may_subscribe_ = false;
};

}  // namespace

void run_seed(World& world) {
  Run run(world);
  run.suffer();
  run.recover();
}

}  // namespace offergate::simulation
