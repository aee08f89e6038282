#include "record_text.h"

#include <algorithm>

#include "offergate/base/error.h"
#include "offergate/codec/application_json.h"

namespace offergate {
namespace {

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
void members(Is<ApplicationRecord> auto& application, const auto& visit) {
  visit("wanted", application.wanted.number);
  visit("deployed", application.deployed.number);
  visit("good", application.good.number);
  visit("last_version", application.last_version);
  visit("spec_changes", application.spec_changes);
  visit("owner", application.owner);
  visit("created_at", application.created_at);
  visit("stage", application.stage);
  visit("jobmanager", application.jobmanager);
  visit("may_run", application.may_run);
  visit("run", application.run);
  visit("job_id", application.job_id);
  visit("restored_from", application.restored_from);
  visit("restart_for", application.restart_for);
  visit("is_upgrading", application.is_upgrading);
  visit("latest", application.latest);
  visit("latest_dir", application.latest_dir);
  visit("latest_dir_run", application.latest_dir_run);
  visit("asked", application.asked);
  visit("asked_run", application.asked_run);
  visit("has_run", application.has_run);
  visit("setbacks", application.setbacks);
  visit("job_restarts", application.job_restarts);
  visit("trial_began", application.trial_began);
  visit("rolled_back", application.rolled_back);
  visit("rollback_cause", application.rollback_cause);
  visit("last_failure", application.last_failure);
  visit("failures", application.failures);
  visit("retry_at", application.retry_at);
  visit("savepoints", application.savepoints);
  visit("taking", application.taking);
  visit("last_savepoint", application.last_savepoint);
  visit("last_savepoint_at", application.last_savepoint_at);
  visit("savepoint_error", application.savepoint_error);
  visit("to_dispose", application.to_dispose);
  visit("holds_room", application.holds_room);
  visit("kept_agents", application.kept_agents);
  visit("kept_since", application.kept_since);
  visit("taskmanagers", application.taskmanagers);
  visit("taskmanagers_due", application.taskmanagers_due);
  visit("leaves_by", application.leaves_by);
  visit("preempted", application.preempted);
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
    members(value, [&](const char* name, auto& member) { read(json.at(name), member); });
  }
}

}  // namespace

std::string progress_to_text(const ApplicationRecord& application) { return dump_json(written(application)); }

ApplicationRecord progress_from_text(const std::string& text) {
  ApplicationRecord application;
  read(parse_json(text), application);
  return application;
}

std::string claim_to_text(const Claim& claim) { return claim == Claim() ? "" : dump_json(written(claim)); }

Claim claim_from_text(const std::string& text) {
  Claim claim;
  if (!text.empty()) read(parse_json(text), claim);
  return claim;
}

std::string spec_to_text(const NumberedSpec& numbered) {
  return numbered.spec ? dump_json(application_to_json(*numbered.spec, Secrets::kStored)) : "";
}

std::shared_ptr<const ApplicationSpec> spec_from_text(const std::string& text) {
  if (text.empty()) return nullptr;
  return std::make_shared<const ApplicationSpec>(read_application(Field(parse_json(text), "")));
}

}  // namespace offergate
