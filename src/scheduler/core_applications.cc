#include "application_change.h"
#include "application_facts.h"
#include "core_parts.h"
#include "growth_limits.h"

// The commands and queries for applications.
namespace offergate {
namespace {

using Kind = Refusal::Kind;

void check_state_dir(const State& state, const ApplicationSpec& spec) {
  const Application* other =
      spec.state_dir.empty() ? nullptr : state.applications.user_of(spec.state_dir, spec.id);
  if (other == nullptr) return;
  refuse(Kind::kConflict, "state_dir: application {} keeps its state there; give each its own folder",
         quote(other->id()));
}

void check_room(const State& state, const CompiledApplication& compiled, const std::string& actor,
                const std::optional<std::string>& owner = {}) {
  const ApplicationSpec& spec = *compiled.spec;
  check_spec_bytes(state, bytes_to_keep(spec));
  check_growth(state, state.records.find_pool(spec.id), *compiled.jobmanager, 1, actor, 0, owner);
  check_growth(state, state.records.find_pool(taskmanager_pool_id(spec.id)), *compiled.taskmanager,
               std::max(1, taskmanagers_needed(spec, *compiled.taskmanager)), actor, 0, owner);
}

void forget_trouble(Application& next) {
  next.rolled_back = false;
  next.rollback_cause.clear();
  next.retry_at = {};
  if (next.stage != Stage::kFailed) return;
  next.stage = Stage::kDue;
  next.last_failure.clear();
  next.setbacks = next.failures = 0;
}

Steps want(const State& state, const Application& application, std::shared_ptr<const ApplicationSpec> spec) {
  ApplicationChange change(state, application);
  Application& next = change.next;
  const bool is_same = *spec == *next.wanted.spec;
  if (is_same && next.stage != Stage::kFailed) return {};
  if (!is_same) ++next.spec_changes;
  const bool is_new_version = !same_version(*spec, *next.wanted.spec);
  if (same_version(*spec, *next.deployed.spec)) {
    next.wanted.number = next.deployed.number;
    next.deployed.spec = spec;
  } else if (is_new_version) {
    next.wanted.number = ++next.last_version;
  }
  if (next.good.number == next.wanted.number) next.good.spec = spec;
  // A stateless upgrade that has not run yet is taken back with its spec.
  if (next.asked == "" && next.wanted->upgrade == Upgrade::kStateless && spec->upgrade != Upgrade::kStateless)
    change.ask_for(std::nullopt);
  next.wanted.spec = std::move(spec);
  forget_trouble(next);
  if (next.stage == Stage::kFinished && runs_again(application, *next.wanted.spec)) {
    next.stage = Stage::kDue;
    // No rollback may run the finished job again.
    next.good = {};
    next.has_run = false;
  }
  return std::move(change).finish();
}

const Application& present_application_of(const State& state, const std::string& jobmanager) {
  const Worker* worker = state.records.find_worker(jobmanager);
  const Application* application = worker == nullptr ? nullptr : state.applications.find(worker->pool);
  if (application == nullptr || application->jobmanager != jobmanager || !is_active(worker->state))
    refuse(Kind::kGone, "{} is no longer the JobManager of an application, and must exit", quote(jobmanager));
  return *application;
}

}  // namespace

bool check_new_application(const State& state, const CompiledApplication& compiled, const std::string& actor,
                           const std::optional<std::string>& owner) {
  const ApplicationSpec& spec = *compiled.spec;
  if (const Application* existing = state.applications.find(spec.id)) {
    refuse_other_owner("application", spec.id, existing->owner, owner);
    if (spec == *existing->wanted.spec) return false;
    refuse(Kind::kConflict,
           "id: application {} exists with another spec; change it with PUT /v1/applications/{}, or choose "
           "another id",
           quote(spec.id), spec.id);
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

void check_replacement(const State& state, const Application& application,
                       const CompiledApplication& compiled, const std::string& actor) {
  const ApplicationSpec& spec = *compiled.spec;
  if (spec.is_session() != application.wanted->is_session())
    refuse(Kind::kConflict,
           "jar: a session cluster and a job cannot turn into each other; delete the application first");
  if (!same_version(spec, *application.wanted.spec)) {
    check_state_dir(state, spec);
    check_room(state, compiled, actor);
  }
}

bool Core::create_application(const CompiledApplication& compiled, const std::string& files_key,
                              const std::string& actor, const std::optional<std::string>& owner) {
  State& state = parts_->state;
  const ApplicationSpec& spec = *compiled.spec;
  if (!check_new_application(state, compiled, actor, owner)) return false;
  Application application;
  application.owner = owner.value_or(actor);
  state.records.add_pool(compiled.jobmanager, application.owner, files_key);
  state.records.add_pool(compiled.taskmanager, application.owner, files_key);
  application.wanted = application.deployed = {1, compiled.spec};
  application.created_at = state.now;
  state.events.add("application.created", spec.id, "", actor);
  parts_->advance(state.applications.save(std::move(application)));
  return true;
}

void Core::replace_application(const CompiledApplication& compiled, const std::string& actor) {
  State& state = parts_->state;
  const ApplicationSpec& spec = *compiled.spec;
  const Application& application = parts_->application(spec.id);
  check_replacement(state, application, compiled, actor);
  state.events.add("application.replaced", spec.id, "", actor);
  parts_->carry_out(want(state, application, compiled.spec));
  parts_->advance(application);
}

void Core::patch_application(const std::string& id, std::optional<int> parallelism,
                             std::optional<bool> suspended, const std::string& actor) {
  State& state = parts_->state;
  const Application& application = parts_->application(id);
  auto spec = std::make_shared<ApplicationSpec>(*application.wanted.spec);
  if (parallelism) spec->parallelism = parallelism;
  spec->suspended = suspended.value_or(spec->suspended);
  if (spec->parallelism > application.wanted->parallelism) {
    const Pool& pool = taskmanagers_of(state, application);
    check_growth(state, &pool, *pool.compiled, taskmanagers_needed(*spec, *pool.compiled), actor);
  }
  state.events.add(
      "application.patched", id,
      fmt::format("parallelism {}{}", spec->parallelism.value_or(1), spec->suspended ? ", suspended" : ""),
      actor);
  parts_->carry_out(want(state, application, std::move(spec)));
  parts_->advance(application);
}

void Core::delete_application(const std::string& id, const std::string& actor) {
  const Application& application = parts_->application(id);
  const std::string& path = application.latest.path;
  parts_->state.events.add("application.deleted", id, path.empty() ? "" : "its last known state is " + path,
                           actor);
  parts_->applier.remove(application, EndReason::kApplication, "its application was deleted");
}

void Core::restart_application(const std::string& id, const std::optional<std::string>& from,
                               const std::string& actor) {
  State& state = parts_->state;
  const Application& application = parts_->application(id);
  if (from && application.wanted->is_session())
    refuse(Kind::kConflict, "from: a session cluster has no state of its own; leave it out");
  if (from && contains(application.to_dispose, *from))
    refuse(Kind::kConflict, "from: this savepoint is being pruned; status.savepoints lists those that stay");
  if (!from && application.stage == Stage::kFinished && application.wanted->keeps_state())
    refuse(
        Kind::kConflict,
        R"(from: the job has finished, and Flink has removed its checkpoints; to run it again, send {{"from": "empty"}} or a savepoint's path)");
  if (!from && application.wanted->suspended)
    refuse(Kind::kConflict,
           R"(the application is suspended; resume it with PATCH and {{"suspended": false}})");
  ApplicationChange change(state, application);
  Application& next = change.next;
  forget_trouble(next);
  next.failures = 0;
  if (next.stage == Stage::kStarted) next.restart_for = SavepointCause::kRestart;
  // This is also the way out of a stop that hangs.
  if (next.stage == Stage::kStarted && (from || (next.taking && stops_job(next.taking->cause))))
    change.end_run_as_planned();
  if (next.asked != "") change.ask_for(std::nullopt);
  if (from || next.stage == Stage::kFinished) {
    change.ask_for(from.value_or(""));
    // A start that fails is then blamed on the state, and not on the version.
    if (next.has_run && next.setbacks == 0) next.good = next.deployed;
    next.has_run = false;
  }
  if (next.stage == Stage::kFinished) next.stage = Stage::kDue;
  next.trial_began = state.now;
  state.events.add("application.restart_requested", id,
                   "from " + (from ? name_of_state(*from) : "the latest state"), actor);
  parts_->carry_out(std::move(change).finish());
  parts_->advance(application);
}

void Core::take_savepoint(const std::string& id, const std::string& actor) {
  State& state = parts_->state;
  const Application& application = parts_->application(id);
  if (!application.deployed->keeps_state())
    refuse(Kind::kConflict, "a savepoint needs an application with a jar and a state_dir; add them with PUT");
  if (const Phase phase = phase_of(state, application); phase != Phase::kRunning)
    refuse(Kind::kConflict, "the application is {}; take the savepoint when it is running",
           kPhaseNames.at(static_cast<size_t>(phase)));
  if (application.taking)
    refuse(Kind::kConflict, "savepoint {} is still being taken; wait until status.savepoints lists it",
           application.taking->number);
  ApplicationChange change(state, application);
  change.order_savepoint(SavepointCause::kRequest);
  state.events.add("application.savepoint_requested", id, "", actor);
  parts_->carry_out(std::move(change).finish());
}

JobOrders Core::report(const std::string& jobmanager, const JobReport& report) {
  State& state = parts_->state;
  const Application& application = present_application_of(state, jobmanager);
  parts_->carry_out(follow_report(state, application, report));
  parts_->advance(application);
  return application.jobmanager == jobmanager ? orders_for(state, application) : JobOrders{};
}

const std::string& Core::application_of(const std::string& jobmanager) const {
  return present_application_of(parts_->state, jobmanager).id();
}

ApplicationView Core::application(const std::string& id) const {
  return view_of(parts_->state, parts_->application(id));
}

Page<ApplicationView> Core::applications(const PageQuery& query) const {
  const State& state = parts_->state;
  Page<ApplicationView> page;
  int64_t bytes = 0;
  auto entry = state.applications.all().upper_bound(query.after);
  for (; entry != state.applications.all().end() && page.items.size() < query.limit &&
         bytes < kMostSpecBytesPerPage && page.items.size() * state.book.rows().size() < kMostVisitsPerPage;
       ++entry) {
    page.items.push_back(view_of(state, entry->second));
    bytes += bytes_to_keep(*entry->second.wanted.spec);
  }
  page.more = entry != state.applications.all().end();
  return page;
}

PhaseCounts Core::phases() const {
  PhaseCounts counts{};
  for (const auto& [id, application] : parts_->state.applications.all())
    ++counts.at(static_cast<size_t>(phase_of(parts_->state, application)));
  return counts;
}

}  // namespace offergate
