#pragma once

#include <algorithm>

#include "offergate/base/error.h"
#include "offergate/codec/json.h"
#include "offergate/model/records.h"

// Records as JSON. A member that the text lacks keeps its default, so a new one needs no migration.
namespace offergate::record_json {

template <typename Value, typename Type>
concept Is = std::is_same_v<std::remove_const_t<Value>, Type>;

// Each lists a record's members under their stored names, for both reading and writing.
void members(Is<StatePoint> auto& state, const auto& visit) {
  visit("path", state.path);
  visit("run", state.run);
  visit("checkpoint", state.checkpoint);
  visit("is_savepoint", state.is_savepoint);
}
void members(Is<Savepoint> auto& savepoint, const auto& visit) {
  visit("number", savepoint.number);
  visit("cause", savepoint.cause);
  visit("time", savepoint.time);
  visit("path", savepoint.path);
}
void members(Is<Operator> auto& one, const auto& visit) {
  visit("id", one.id);
  visit("name", one.name);
  visit("is_stateful", one.is_stateful);
}
void members(Is<Version> auto& version, const auto& visit) {
  visit("number", version.number);
  visit("based_on", version.based_on);
  visit("created_at", version.created_at);
  visit("actor", version.actor);
  visit("outcome", version.outcome);
  visit("message", version.message);
  visit("was_stable", version.was_stable);
  visit("restored_from", version.restored_from);
  visit("savepoint", version.savepoint);
  visit("jar_digest", version.jar_digest);
  visit("operators", version.operators);
}
void members(Is<Versions> auto& versions, const auto& visit) {
  visit("wanted", versions.wanted.number);
  visit("deployed", versions.deployed.number);
  visit("good", versions.good.number);
  visit("last_number", versions.last_number);
  visit("changed_jar", versions.changed_jar);
}
void members(Is<CheckpointTally> auto& tally, const auto& visit) {
  visit("completed", tally.completed);
  visit("failed_in_a_row", tally.failed_in_a_row);
  visit("last_error", tally.last_error);
  visit("is_overdue", tally.is_overdue);
  visit("is_off", tally.is_off);
}
void members(Is<Run> auto& run, const auto& visit) {
  visit("jobmanager", run.jobmanager);
  visit("may_run", run.may_run);
  visit("number", run.number);
  visit("restored_from", run.restored_from);
  visit("job_id", run.job_id);
  visit("listens", run.listens);
  visit("guards_rest", run.guards_rest);
  visit("is_batch", run.is_batch);
  visit("jobs", run.jobs);
  visit("parallelism", run.parallelism);
  visit("restarts", run.restarts);
  visit("checkpoints", run.checkpoints);
  visit("new_operators", run.new_operators);
}
void members(Is<StateRequest> auto& request, const auto& visit) {
  visit("path", request.path);
  visit("after_run", request.after_run);
}
void members(Is<Lineage> auto& lineage, const auto& visit) {
  visit("dir", lineage.dir);
  visit("run", lineage.run);
  visit("origin", lineage.origin);
  visit("is_unrecorded", lineage.is_unrecorded);
  visit("newest", lineage.newest);
  visit("written_by", lineage.written_by);
  visit("checkpointed_at", lineage.checkpointed_at);
  visit("other_dirs", lineage.other_dirs);
  visit("request", lineage.request);
  visit("fit", lineage.fit);
}
void members(Is<Trial> auto& trial, const auto& visit) {
  visit("began", trial.began);
  visit("has_run", trial.has_run);
  visit("setbacks", trial.setbacks);
  visit("rollback_cause", trial.rollback_cause);
}
void members(Is<Failures> auto& failures, const auto& visit) {
  visit("in_a_row", failures.in_a_row);
  visit("runs_in_a_row", failures.runs_in_a_row);
  visit("restarts", failures.restarts);
  visit("recent", failures.recent);
  visit("last", failures.last);
  visit("last_exception", failures.last_exception);
  visit("retry_at", failures.retry_at);
  visit("announced", failures.announced);
}
void members(Is<Savepoints> auto& savepoints, const auto& visit) {
  visit("taken", savepoints.taken);
  visit("taking", savepoints.taking);
  visit("last_number", savepoints.last_number);
  visit("last_try_at", savepoints.last_try_at);
  visit("error", savepoints.error);
  visit("to_dispose", savepoints.to_dispose);
}
void members(Is<Interruption> auto& interruption, const auto& visit) {
  visit("wanted", interruption.wanted);
  visit("under_way", interruption.under_way);
  visit("preempted_at", interruption.preempted_at);
  visit("preempted", interruption.preempted);
}
void members(Is<Room::Size> auto& size, const auto& visit) {
  visit("cpus", size.cpus);
  visit("mem", size.mem);
  visit("disk", size.disk);
  visit("gpus", size.gpus);
  visit("ports", size.ports);
}
void members(Is<Room> auto& room, const auto& visit) {
  visit("is_held", room.is_held);
  visit("kept_agents", room.kept_agents);
  visit("kept_sizes", room.kept_sizes);
  visit("left_at", room.left_at);
  visit("kept_since", room.kept_since);
  visit("taskmanagers", room.taskmanagers);
  visit("taskmanagers_due", room.taskmanagers_due);
}
void members(Is<ApplicationRecord> auto& application, const auto& visit) {
  visit("identity", application.identity);
  visit("cluster_name", application.cluster_name);
  visit("owner", application.owner);
  visit("created_at", application.created_at);
  visit("spec_changes", application.spec_changes);
  visit("stage", application.stage);
  visit("versions", application.versions);
  visit("run", application.run);
  visit("lineage", application.lineage);
  visit("trial", application.trial);
  visit("failures", application.failures);
  visit("savepoints", application.savepoints);
  visit("interruption", application.interruption);
  visit("room", application.room);
}
void members(Is<Claim::Place> auto& place, const auto& visit) {
  visit("agent_id", place.agent_id);
  visit("workers", place.workers);
}
void members(Is<Claim> auto& claim, const auto& visit) {
  visit("places", claim.places);
  visit("awaited", claim.awaited);
  visit("has_evicted", claim.has_evicted);
  visit("revision", claim.revision);
  visit("since", claim.since);
  visit("until", claim.until);
}

constexpr const auto& names_of(Stage /*kind*/) { return kStageNames; }
constexpr const auto& names_of(SavepointCause /*kind*/) { return kSavepointCauseNames; }
constexpr const auto& names_of(VersionOutcome /*kind*/) { return kVersionOutcomeNames; }
constexpr const auto& names_of(Fit /*kind*/) { return kFitNames; }
constexpr const auto& names_of(Trouble /*kind*/) { return kTroubleNames; }

template <typename Value>
constexpr bool kIsPlain = std::is_arithmetic_v<Value> || std::is_same_v<Value, std::string>;

template <typename Value>
Json written(const Value& value) {
  Json json;
  if constexpr (kIsPlain<Value>) {
    json = value;
  } else if constexpr (std::is_enum_v<Value>) {
    json = names_of(value).at(static_cast<size_t>(value));
  } else if constexpr (std::is_same_v<Value, Time>) {
    json = value.time_since_epoch().count();
  } else if constexpr (requires { value.has_value(); }) {
    if (value) json = written(*value);
  } else if constexpr (requires { value.begin(); }) {
    for (const auto& item : value) json.push_back(written(item));
  } else {
    members(value, [&](const char* name, const auto& member) { json[name] = written(member); });
  }
  return json;
}

template <typename Value>
void read(const Json& json, Value& value) {
  if constexpr (kIsPlain<Value>) {
    json.get_to(value);
  } else if constexpr (std::is_enum_v<Value>) {
    const auto& names = names_of(value);
    const auto found = std::find(names.begin(), names.end(), json.get<std::string>());
    if (found == names.end()) reject("unknown name {}", dump_json(json));
    value = static_cast<Value>(found - names.begin());
  } else if constexpr (std::is_same_v<Value, Time>) {
    value = Time(Duration(json.get<int64_t>()));
  } else if constexpr (requires { value.has_value(); }) {
    if (!json.is_null()) read(json, value.emplace());
  } else if constexpr (requires { value.begin(); }) {
    for (const Json& item : json) read(item, value.emplace_back());
  } else {
    members(value, [&](const char* name, auto& member) {
      if (const auto found = json.find(name); found != json.end()) read(*found, member);
    });
  }
}

}  // namespace offergate::record_json
