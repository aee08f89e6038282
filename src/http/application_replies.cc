#include "application_replies.h"

#include <algorithm>

#include "offergate/codec/application_json.h"
#include "offergate/scheduler/insight.h"
#include "offergate/spec/flink_conf.h"
#include "pool_status.h"
#include "previews.h"
#include "view_json.h"
#include "viewer.h"

namespace offergate::http {
namespace {

Json savepoint_to_json(const Viewer& viewer, const Savepoint& savepoint) {
  Json object{{"number", savepoint.number},
              {"cause", name_of(savepoint.cause)},
              {"time", format_time(savepoint.time)}};
  if (!savepoint.path.empty()) object["path"] = viewer.text(savepoint.path);
  return object;
}

Json status_to_json(const Viewer& viewer, const ApplicationView& application, const std::string& message) {
  const ApplicationRecord& record = application.record;
  const Run& run = record.run;
  Json status{
      {"phase", kPhaseNames.at(static_cast<size_t>(application.phase))},
      {"activity", application.activity},
      {"health", application.trouble == Trouble::kNone ? "ok" : "degraded"},
      {"message", viewer.text(message)},
      {"waits_for_room", viewer.text(application.lack_of_room)},
      {"job_id", run.job_id},
      {"rest_url", rest_url_of(application)},
      {"jobmanager", run.jobmanager},
      {"restored_from", viewer.text(run.restored_from)},
      {"new_operators", Json::array()},
      {"rolled_back", !record.trial.rollback_cause.empty()},
      {"preempted", !record.interruption.preempted.empty()},
      {"version", record.versions.deployed.number},
      {"stable", record.versions.is_stable()},
      {"jar_changed", !record.versions.changed_jar.empty()},
      {"run", run.number},
      {"jobs", run.jobs.value_or(0)},
      {"parallelism", run.parallelism},
      {"failures", record.failures.in_a_row},
      {"restarts", record.failures.restarts},
      {"last_exception", viewer.text(record.failures.last_exception)},
      {"checkpoints",
       {{"completed", run.checkpoints.completed}, {"failed_in_a_row", run.checkpoints.failed_in_a_row}}},
      {"latest_state", viewer.text(record.lineage.newest.path)},
      {"savepoints", Json::array()},
      {"savepoint_error", viewer.text(record.savepoints.error)},
      {"taskmanager_pool", application.taskmanagers.record.spec->id},
      {"taskmanagers", state_counts_to_json(application.taskmanagers.workers)},
      {"owner", record.owner}};
  for (const std::string& name : run.new_operators) status["new_operators"].push_back(viewer.text(name));
  status["taskmanagers"]["ready"] = application.taskmanagers.ready;
  for (const Savepoint& savepoint : record.savepoints.taken)
    status["savepoints"].push_back(savepoint_to_json(viewer, savepoint));
  if (record.savepoints.taking)
    status["savepoint_in_progress"] = savepoint_to_json(viewer, *record.savepoints.taking);
  put_time(status["checkpoints"], "last_completed_at", record.lineage.checkpointed_at);
  put_time(status, "created_at", record.created_at);
  put_time(status, "reported_at", application.reported_at);
  return status;
}

Json changes_of(const Version& version, const Versions& versions) {
  const Version* base = versions.find(version.based_on);
  if (base == nullptr) return Json::array();
  SpecChange change{application_to_json(*base->spec, Secrets::kStored),
                    application_to_json(*version.spec, Secrets::kStored)};
  change.before.erase("suspended");
  change.after.erase("suspended");
  if (!base->jar_digest.empty() && !version.jar_digest.empty() && base->spec->jar == version.spec->jar) {
    change.before["jar_digest"] = base->jar_digest;
    change.after["jar_digest"] = version.jar_digest;
  }
  return differences_of(change);
}

std::string describe_stop(const ApplicationView& present, JobEffect::Stop stop) {
  const std::string subject = present.record.deployed().is_session() ? "the cluster" : "the job";
  switch (stop) {
    case JobEffect::Stop::kWithSavepoint: return "the job stops with a savepoint";
    case JobEffect::Stop::kAtOnce:
      return subject +
             (present.record.deployed().keeps_state() ? " stops at once, without a savepoint" : " stops");
    default: return subject + " does not run now";
  }
}

std::string describe_origin(const ApplicationView& present, const JobEffect& effect) {
  if (effect.start == JobEffect::Start::kFromPath) return effect.path;
  if (effect.start == JobEffect::Start::kEmpty) return "empty state";
  if (effect.stop == JobEffect::Stop::kWithSavepoint) return "that savepoint";
  const Lineage& lineage = present.record.lineage;
  if (effect.stop == JobEffect::Stop::kAtOnce) return "its latest checkpoint";
  if (lineage.run == 0) return "the state in its state_dir, if there is any";
  return lineage.newest.path.empty() ? "its latest state"
                                     : "its latest state, last known as " + lineage.newest.path;
}

std::string describe_sequel(const ApplicationView& present, const Preview& preview) {
  const JobEffect& effect = preview.job;
  if (effect.deletes)
    return present.record.deployed().keeps_state() ? "the application is deleted, and its state stays on disk"
                                                   : "the application is deleted";
  if (effect.start == JobEffect::Start::kNone) return "it has finished, and is not run again";
  const std::string from =
      preview.application->is_session() ? " again" : " from " + describe_origin(present, effect);
  return (effect.stays_suspended ? "it is suspended, and once it is resumed it starts" : "it starts") + from;
}

}  // namespace

std::string rest_url_of(const ApplicationView& application) {
  if (application.rest_address.empty()) return "";
  const TextMap conf = merged_conf(application.jobmanagers.record.spec->flink.value());
  return (serves_rest_over_tls(conf) ? "https://" : "http://") + application.rest_address;
}

// The offer view is copied only when some worker waits.
ApplicationPage page_of(const Core& core, Page<ApplicationView> applications) {
  const bool any_waits = std::any_of(
      applications.items.begin(), applications.items.end(),
      [](const ApplicationView& one) { return waits(one.jobmanagers) || waits(one.taskmanagers); });
  return {std::move(applications), any_waits ? core.cluster() : ClusterView(), core.link().framework_id};
}

Json applications_to_json(const Exchange& exchange, const ApplicationPage& page, Duration wait_for_output) {
  WaitExplainer explainer(page.cluster, exchange.services.settings.placement);
  return page_to_json("applications", page.applications, [&](const ApplicationView& application) {
    const Viewer viewer(exchange, application.record.owner);
    Json object = viewer.spec(application_to_json(application.record.wanted(), Secrets::kForReply));
    Json& status = object["status"] = status_to_json(viewer, application, explainer.message_of(application));
    const PoolView& failing =
        application.taskmanagers.record.failures > 0 ? application.taskmanagers : application.jobmanagers;
    if (failing.record.failures > 0)
      add_last_output(exchange, failing, page.framework_id, wait_for_output, status);
    return object;
  });
}

Json versions_to_json(const Exchange& exchange, const ApplicationRecord& application) {
  const Viewer viewer(exchange, application.owner);
  Json list = Json::array();
  for (const auto& version : application.versions.history) {
    list.push_back({{"version", version->number},
                    {"created_at", format_time(version->created_at)},
                    {"actor", version->actor},
                    {"outcome", kVersionOutcomeNames.at(static_cast<size_t>(version->outcome))},
                    {"message", viewer.text(version->message)},
                    {"stable", version->was_stable},
                    {"restored_from", viewer.text(version->restored_from)},
                    {"savepoint", viewer.text(version->savepoint)},
                    {"jar_digest", version->jar_digest},
                    {"changes", viewer.changes(changes_of(*version, application.versions))},
                    {"spec", viewer.spec(application_to_json(*version->spec, Secrets::kForReply))}});
  }
  return {{"versions", std::move(list)}};
}

std::string etag_of(const ApplicationView& application) {
  return fmt::format(R"("{:x}-{}-{}")", application.record.created_at.time_since_epoch().count(),
                     application.jobmanagers.record.serial, application.record.spec_changes);
}

std::string describe_effect(const ApplicationView& present, const Preview& preview) {
  if (preview.job.stop == JobEffect::Stop::kNone) return describe_turnover(preview);
  const bool has_turnover = preview.restarts + preview.starts + preview.stops > 0;
  return fmt::format("{}; {}{}", describe_stop(present, preview.job.stop), describe_sequel(present, preview),
                     has_turnover ? "; " + describe_turnover(preview) : "");
}

}  // namespace offergate::http
