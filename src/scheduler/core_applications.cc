#include "application_commands.h"
#include "application_facts.h"
#include "application_status.h"
#include "application_versions.h"
#include "core_parts.h"
#include "foresight.h"
#include "launch_target.h"

// The commands and queries for applications.
namespace offergate {
namespace {

using Kind = Refusal::Kind;

const Application& present_application_of(const State& state, const std::string& jobmanager) {
  const Worker* worker = state.records.find_worker(jobmanager);
  const Application* application = worker == nullptr ? nullptr : state.applications.find(worker->pool);
  if (application == nullptr || application->run.jobmanager != jobmanager || !is_active(worker->state))
    refuse(Kind::kGone, "{} is no longer the JobManager of an application, and must exit", quote(jobmanager));
  return *application;
}

}  // namespace

bool Core::create_application(const CompiledApplication& compiled, const std::string& files_key,
                              const std::string& actor, const std::optional<std::string>& owner) {
  State& state = parts_->state;
  const std::string& id = compiled.spec->id;
  if (!check_new_application(state, compiled, actor, owner)) return false;
  Application application;
  application.identity = id + "-" + state.records.random_suffix();
  application.cluster_name = application.identity;
  application.owner = owner.value_or(actor);
  application.created_at = application.up_at = state.now;
  add_version(application.versions, compiled.spec, actor, state.now);
  application.versions.deployed = application.versions.wanted;
  state.records.add_pool(compiled.jobmanager, application.owner, files_key);
  state.records.add_pool(compiled.taskmanager, application.owner, files_key);
  state.events.add("application.created", id, "", actor);
  ApplicationChange change(state, application);
  set_outcome(change.next.versions, 1, VersionOutcome::kCurrent);
  change.set_pool_specs();
  parts_->carry_out(std::move(change).finish());
  parts_->advance(id);
  return true;
}

void Core::change_application(const ApplicationCommand& command) {
  State& state = parts_->state;
  const Application& present = parts_->application(command.id);
  Proposal proposal = propose(state, present, command);
  goes_ahead({command.actor, command.force}, preview_of(state, present, command, proposal));
  if (!proposal.changes_nothing) state.room_checks.forget(command.id);
  parts_->carry_out(std::move(proposal.change).finish());
  parts_->advance(command.id);
}

void Core::take_savepoint(const std::string& id, const Intent& intent) {
  State& state = parts_->state;
  const Application& application = parts_->application(id);
  if (!application.deployed().keeps_state())
    refuse(Kind::kConflict,
           "a savepoint needs an application with a jar and a state_dir; add them to its spec");
  if (const Phase phase = phase_of(state, application);
      phase != Phase::kRunning && !(is_running(state, application) && !state.room_checks.lack_of(id).empty()))
    refuse(Kind::kConflict, "the application is {}; take the savepoint when it is running",
           kPhaseNames.at(static_cast<size_t>(phase)));
  if (application.savepoints.taking)
    refuse(Kind::kConflict, "savepoint {} is still being taken; wait until status.savepoints lists it",
           application.savepoints.taking->number);
  if (!goes_ahead(intent, true, "the job takes a savepoint, and runs on")) return;
  ApplicationChange change(state, application);
  change.order_savepoint(SavepointCause::kRequest);
  change.log("application.savepoint_requested", "", "", intent.actor);
  parts_->carry_out(std::move(change).finish());
}

JobOrders Core::report(const std::string& jobmanager, const JobReport& report) {
  State& state = parts_->state;
  const Application& before = present_application_of(state, jobmanager);
  const std::string id = before.id();
  parts_->carry_out(follow_report(state, before, report));
  parts_->advance(id);
  const Application* after = state.applications.find(id);
  if (after == nullptr || after->run.jobmanager != jobmanager) return {};
  JobOrders orders = orders_for(state, *after);
  orders.access_salt = access_salt(state, jobmanagers_of(state, *after));
  return orders;
}

const std::string& Core::application_of(const std::string& jobmanager) const {
  return present_application_of(parts_->state, jobmanager).id();
}

ApplicationView Core::application(const std::string& id) const {
  return view_of(parts_->state, parts_->application(id));
}

std::string Core::access_salt_of(const std::string& application) const {
  return access_salt(parts_->state, jobmanagers_of(parts_->state, parts_->application(application)));
}

std::shared_ptr<const ApplicationSpec> Core::spec_of_application(const std::string& id) const {
  const Application* application = parts_->state.applications.find(id);
  return application == nullptr ? nullptr : application->versions.wanted.spec;
}

Version Core::rollback_target(const std::string& id, std::optional<int> number) const {
  const Versions& versions = parts_->application(id).versions;
  if (const Version* target = number ? versions.find(*number) : last_good_version(versions)) return *target;
  refuse(Kind::kConflict, "version: {}; `offergate history {}` lists those that are kept",
         number ? fmt::format("there is no version {}", *number) : "no earlier one has run well, so name one",
         id);
}

Deletion Core::deletion(const std::string& id, const std::string& identity) const {
  const ApplicationBook& applications = parts_->state.applications;
  const Application* application = applications.find(id);
  if (application == nullptr || application->identity != identity)
    return {.progress = Deletion::Progress::kDone, .savepoint = applications.last_savepoint_of(identity)};
  if (application->is_being_deleted()) return {};
  return {.progress = Deletion::Progress::kCalledOff, .error = application->savepoints.error};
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
    bytes += bytes_to_keep(entry->second.wanted());
  }
  page.more = entry != state.applications.all().end();
  return page;
}

std::vector<ApplicationFigures> Core::application_figures() const {
  const State& state = parts_->state;
  std::vector<ApplicationFigures> all;
  all.reserve(state.applications.all().size());
  for (const auto& [id, one] : state.applications.all()) {
    all.push_back({.id = id,
                   .owner = one.owner,
                   .phase = phase_of(state, one),
                   .is_up = is_running(state, one),
                   .is_degraded = trouble_of(state, one) != Trouble::kNone,
                   .was_rolled_back = !one.trial.rollback_cause.empty(),
                   .savepoint_failed = !one.savepoints.error.empty(),
                   .restarts = one.failures.restarts,
                   .parallelism = one.run.parallelism,
                   .checkpoints = one.run.checkpoints,
                   .checkpointed_at = one.lineage.checkpointed_at});
  }
  return all;
}

}  // namespace offergate
