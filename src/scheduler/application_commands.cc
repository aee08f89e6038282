#include "application_commands.h"

#include "application_facts.h"
#include "application_lineage.h"
#include "application_versions.h"
#include "core_parts.h"
#include "growth_limits.h"
#include "offergate/spec/flink_conf.h"
#include "relaunch.h"

namespace offergate {
namespace {

using Kind = Refusal::Kind;

void check_state_dir(const State& state, const ApplicationSpec& spec) {
  if (const Application* other = user_of_folder(state, spec.state_dir, spec.id))
    refuse(Kind::kConflict,
           "state_dir: application {} keeps its state there, or in a folder above or beneath it; give each "
           "its own folder",
           quote(other->id()));
}

void check_room(const State& state, const CompiledApplication& compiled, const std::string& actor,
                const std::optional<std::string>& owner = {}) {
  const ApplicationSpec& spec = *compiled.spec;
  const Application* present = state.applications.find(spec.id);
  check_spec_bytes(state, present == nullptr ? owner.value_or(actor) : present->owner, bytes_to_keep(spec));
  check_growth(state, state.records.find_pool(spec.id), *compiled.jobmanager, 1, actor, owner);
  check_growth(state, state.records.find_pool(taskmanager_pool_id(spec.id)), *compiled.taskmanager,
               std::max(1, taskmanagers_needed(spec, *compiled.taskmanager)), actor, owner);
}

void refuse_while_deleted(const Application& application) {
  if (!application.is_being_deleted()) return;
  refuse(Kind::kConflict,
         "application {0} is being deleted; wait for its savepoint, or run `offergate delete {1} --force`",
         quote(application.id()), application.id());
}

// Works one command out.
class Proposer {
 public:
  Proposer(const State& state, const Application& application, const ApplicationCommand& command)
      : state_(state), present_(application), command_(command), proposal_{{state, application}} {}

  void operator()(const command::Replace& replace) {
    const ApplicationSpec& spec = *replace.compiled.spec;
    check_replacement(replace.compiled);
    const std::string savepoint = first_savepoint(spec);
    if (present_.lineage.run > 0 && !savepoint.empty() && savepoint != first_savepoint(present_.wanted()))
      refuse(Kind::kConflict,
             "conf: the job has state of its own, and a savepoint in conf counts for the first run alone; "
             "leave it as it "
             "was, and run `offergate restart {} --from PATH`",
             spec.id);
    log("application.replaced", "");
    want(replace.compiled.spec, !present_.versions.changed_jar.empty() && !present_.versions.is_changing());
  }

  void operator()(const command::Patch& patch) {
    auto spec = std::make_shared<ApplicationSpec>(present_.wanted());
    if (patch.parallelism) spec->parallelism = patch.parallelism;
    spec->suspended = patch.suspended.value_or(spec->suspended);
    if (spec->parallelism > present_.wanted().parallelism) {
      const Pool& pool = taskmanagers_of(state_, present_);
      check_growth(state_, &pool, *pool.compiled, taskmanagers_needed(*spec, *pool.compiled), command_.actor);
    }
    log("application.patched",
        fmt::format("parallelism {}{}", spec->parallelism.value_or(1), spec->suspended ? ", suspended" : ""));
    want(std::move(spec), false);
  }

  void operator()(const command::Restart& restart) {
    if (!restart.from && present_.wanted().suspended)
      refuse(Kind::kConflict, "the application is suspended; resume it with `offergate resume {}`",
             present_.id());
    log("application.restart_requested",
        "from " + (restart.from ? name_of_state(*restart.from) : "the latest state"));
    // A start that fails is then blamed on the state, and not on the version.
    if (restart.from && next().trial.has_run && next().trial.setbacks == 0)
      next().versions.good = next().versions.deployed;
    start_again(restart.from);
    if (restart.from || command_.force) next().lineage.fit = Fit::kReport;
    if (next().stage != Stage::kStarted) return;
    next().interruption.wanted = SavepointCause::kRestart;
    // This is also the way out of a stop that hangs.
    if (restart.from || next().savepoints.is_stopping_job()) change().end_run_as_planned();
  }

  void operator()(const command::RollBack& back) {
    Versions& versions = next().versions;
    if (versions.find(back.version) == nullptr || back.version == versions.wanted.number)
      refuse(Kind::kConflict,
             "version: {} is the present one, or is not kept; `offergate history {}` lists the others",
             back.version, present_.id());
    check_replacement(back.compiled);
    log("application.rollback_requested",
        fmt::format("to version {}, from {}", back.version,
                    back.from ? name_of_state(*back.from) : "the present state"));
    if (!back.from) weigh_rollback(*versions.find(back.version));
    start_again(back.from);
    if (!back.from && is_fresh_start_pending()) change().ask_for(std::nullopt);
    next().lineage.fit = command_.force ? Fit::kDrop : back.from ? Fit::kReport : Fit::kKeep;
    auto spec = std::make_shared<ApplicationSpec>(*back.compiled.spec);
    spec->suspended = present_.wanted().suspended;
    want_version(versions, back.version, std::move(spec));
    ++next().spec_changes;
    if (back.from && next().stage == Stage::kStarted)
      next().interruption.wanted = next().interruption.wanted.value_or(SavepointCause::kRestart);
  }

  void operator()(const command::Delete& /*deletion*/) {
    if (!present_.is_being_deleted() && present_.stage == Stage::kStarted) log("application.deleting", "");
    next().interruption.wanted = SavepointCause::kDelete;
    next().deleted_by = command_.actor;
    if (command_.force && next().stage == Stage::kStarted) change().end_run_as_planned();
  }

  Proposal finish() && {
    const std::optional<SavepointCause> cause =
        next().stage == Stage::kStarted ? pending_change(next()) : std::nullopt;
    // The same spec again, by force, ends a wait for room.
    if (command_.force && cause && needs_room_for(state_, present_, *cause))
      proposal_.changes_nothing = false;
    if (!proposal_.changes_nothing) next().is_forced = command_.force && cause;
    if (!proposal_.changes_nothing) foresee(proposal_.effect);
    return std::move(proposal_);
  }

 private:
  ApplicationChange& change() { return proposal_.change; }
  Application& next() { return proposal_.change.next; }
  void log(std::string_view type, std::string message) {
    change().log(type, std::move(message), "", command_.actor);
  }
  bool is_fresh_start_pending() const {
    const std::optional<StateRequest>& request = present_.lineage.request;
    return request && request->path.empty() && present_.wanted().upgrade == Upgrade::kStateless;
  }

  void check_replacement(const CompiledApplication& compiled) const {
    const ApplicationSpec& spec = *compiled.spec;
    if (spec.is_session() != present_.wanted().is_session())
      refuse(Kind::kConflict,
             "jar: a session cluster and a job cannot turn into each other; delete the application first");
    if (spec.state_dir != present_.wanted().state_dir) check_state_dir(state_, spec);
    if (!same_version(spec, present_.wanted())) check_room(state_, compiled, command_.actor);
  }

  void forget_trouble() {
    next().trial.rollback_cause.clear();
    next().failures.retry_at = {};
  }

  void want(std::shared_ptr<const ApplicationSpec> spec, bool has_new_jar) {
    Versions& versions = next().versions;
    const bool is_same = *spec == present_.wanted() && !has_new_jar;
    const bool is_held_up =
        present_.stage == Stage::kFailed || (present_.stage == Stage::kStopped && !spec->suspended);
    if (is_same && !is_held_up) {
      proposal_.changes_nothing = true;
      return;
    }
    if (!is_same) ++next().spec_changes;
    // A stateless upgrade that has not run yet is taken back with its spec.
    if (is_fresh_start_pending() && spec->upgrade != Upgrade::kStateless) change().ask_for(std::nullopt);
    if (!has_new_jar && same_version(*spec, present_.wanted())) {
      want_version(versions, versions.wanted.number, std::move(spec));
    } else if (!has_new_jar && same_version(*spec, present_.deployed())) {
      want_version(versions, versions.deployed.number, std::move(spec));
    } else {
      add_version(versions, std::move(spec), command_.actor, state_.now);
      // After a rollback that has failed, the next version must not pass over the lost state either.
      if (present_.stage != Stage::kFailed || next().lineage.fit == Fit::kDrop)
        next().lineage.fit = Fit::kReport;
    }
    if (command_.force && present_.stage == Stage::kFailed) next().lineage.fit = Fit::kReport;
    forget_trouble();
    if (is_held_up || (present_.stage == Stage::kFinished && is_fresh_start(next()))) change().revive();
  }

  void start_again(const std::optional<std::string>& from) {
    if (from && present_.wanted().is_session())
      refuse(Kind::kConflict, "from: a session cluster has no state of its own; leave it out");
    if (from && contains(present_.savepoints.to_dispose, *from))
      refuse(Kind::kConflict,
             "from: this savepoint is being pruned; status.savepoints lists those that stay");
    const bool has_finished = present_.stage == Stage::kFinished;
    if (!from && has_finished && present_.wanted().keeps_state())
      refuse(Kind::kConflict,
             "from: the job has finished, and Flink has removed its checkpoints; to run it again, start it "
             "from empty "
             "state or a savepoint, as with `offergate restart {} --from empty`",
             present_.id());
    forget_trouble();
    if (present_.stage > Stage::kSuspended) change().revive();
    next().failures.in_a_row = next().failures.runs_in_a_row = 0;
    next().trial.began = state_.now;
    if (from || has_finished) {
      change().ask_for(from.value_or(""));
      next().trial.has_run = false;
    } else if (may_drop_request(present_)) {
      change().ask_for(std::nullopt);
    }
  }

  void weigh_rollback(const Version& target) {
    if (!present_.deployed().keeps_state()) return;
    std::vector<std::string>& losses = proposal_.effect.losses;
    if (!target.spec->keeps_state())
      losses.push_back(
          fmt::format("version {} has no state_dir, so the job keeps no state from then on", target.number));
    // A job that runs writes the state with which it is stopped.
    const Versions& versions = present_.versions;
    const Version* writer =
        versions.find(is_running(state_, present_) ? versions.deployed.number : present_.lineage.written_by);
    if (writer == nullptr) return;
    if (const auto names = stateful_operators_beyond(target, *writer); !names.empty())
      losses.push_back("these operators would start without state: " + join(names, ", "));
    if (const auto names = stateful_operators_beyond(*writer, target); !names.empty())
      losses.push_back("the state of these operators would be dropped: " + join(names, ", "));
  }

  void weigh_end_of_session(JobEffect& effect) const {
    const std::optional<int> jobs = present_.run.jobs;
    const bool come_back =
        !effect.deletes && is_highly_available(with_current_names(present_.deployed().conf));
    if (jobs == 0 || come_back) return;
    effect.losses.push_back(!jobs ? "any jobs that the session cluster runs would end"
                            : jobs == 1
                                ? "the session cluster's running job would end"
                                : fmt::format("the session cluster's {} running jobs would end", *jobs));
  }

  // By the same facts as the controller, which takes it from here.
  void foresee(JobEffect& effect) {
    using Stop = JobEffect::Stop;
    using Start = JobEffect::Start;
    const Application& after = next();
    const std::optional<SavepointCause> cause = pending_change(after);
    if (present_.stage == Stage::kStarted && after.stage == Stage::kStarted && !cause) return;
    effect.deletes = after.is_being_deleted();
    effect.stays_suspended = after.wanted().suspended;
    const bool may_be_running =
        present_.run.may_run && (is_running(state_, present_) || !is_heard(state_, present_));
    const bool takes_savepoint = after.stage == Stage::kStarted && needs_savepoint(after, *cause) &&
                                 (is_heard(state_, present_) || cause != SavepointCause::kRestart);
    effect.stop = !may_be_running   ? Stop::kNothingRuns
                  : takes_savepoint ? Stop::kWithSavepoint
                                    : Stop::kAtOnce;
    if (present_.run.may_run && present_.deployed().is_session()) weigh_end_of_session(effect);
    if (effect.deletes || after.stage == Stage::kFinished) return;
    const std::optional<StateRequest>& request = after.lineage.request;
    effect.path = request ? request->path : "";
    // Without a state_dir it may have a stop's savepoint, or a checkpoint in a folder of its own choice.
    const bool has_state = after.wanted().keeps_state() ||
                           (!after.lineage.newest.path.empty() && !suspends_without_state(after));
    effect.start = !effect.path.empty()                             ? Start::kFromPath
                   : request || is_fresh_start(after) || !has_state ? Start::kEmpty
                                                                    : Start::kFromLatest;
  }

  const State& state_;
  const Application& present_;
  const ApplicationCommand& command_;
  Proposal proposal_;
};

}  // namespace

Proposal propose(const State& state, const Application& application, const ApplicationCommand& command) {
  if (!std::holds_alternative<command::Delete>(command.what)) refuse_while_deleted(application);
  Proposer proposer(state, application, command);
  std::visit(proposer, command.what);
  return std::move(proposer).finish();
}

bool check_new_application(const State& state, const CompiledApplication& compiled, const std::string& actor,
                           const std::optional<std::string>& owner) {
  const ApplicationSpec& spec = *compiled.spec;
  if (const Application* existing = state.applications.find(spec.id)) {
    refuse_other_owner("application", spec.id, existing->owner, owner);
    refuse_while_deleted(*existing);
    if (spec == existing->wanted()) return false;
    refuse(Kind::kConflict,
           "id: application {} exists with another spec; choose another id, or change that one with "
           "`offergate apply` "
           "or its Upgrade button",
           quote(spec.id));
  }
  for (const std::string& pool : {spec.id, taskmanager_pool_id(spec.id)}) {
    if (state.records.find_pool(pool) != nullptr)
      refuse(Kind::kConflict,
             "id: the application needs the id {} for a pool, and that is taken; choose another",
             quote(pool));
  }
  check_state_dir(state, spec);
  check_room(state, compiled, actor, owner);
  return true;
}

}  // namespace offergate
