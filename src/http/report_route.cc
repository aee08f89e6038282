#include <limits>

#include "exchange.h"
#include "routes.h"

// An application's JobManager reports on its job, and gets its orders in the reply. Drivers and gateways are
// upgraded apart, so each passes over the fields that it does not know.
namespace offergate::http {
namespace {

constexpr size_t kLongestPath = 8192;
constexpr size_t kLongestMessage = 2000;
constexpr size_t kLongestName = 200;
constexpr size_t kMostItems = 1000;
constexpr int kFirstProtocolWithRecords = 2;
constexpr int64_t kLargest = std::numeric_limits<int64_t>::max() / 2;

// A job's own words are taken whatever they are, or its report would be refused for ever.
std::string read_words(const Field& field, size_t longest) {
  return printable(
      cut_to(field.json().is_string() ? field.json().get<std::string>() : field.text(), longest));
}
std::string read_message(const Field& field) { return read_words(field, kLongestMessage); }

StatePoint read_state(const Field& object) {
  StatePoint state;
  Fields(object)
      .require("path", [&](const Field& field) { state.path = field.name(kLongestPath); })
      .on("run", [&](const Field& field) { state.run = field.integer(0, kLargest); })
      .on("checkpoint", [&](const Field& field) { state.checkpoint = field.integer(0, kLargest); })
      .on("savepoint", [&](const Field& field) { state.is_savepoint = field.boolean(); })
      .finish_known();
  return state;
}

int read_count(const Field& field) { return static_cast<int>(field.integer(0, 1'000'000'000)); }

SavepointOutcome read_outcome(const Field& object) {
  SavepointOutcome outcome;
  Fields(object)
      .require("number", [&](const Field& field) { outcome.number = read_count(field); })
      .on("state", [&](const Field& field) { outcome.state = read_state(field); })
      .on("error", [&](const Field& field) { outcome.error = read_message(field); })
      .finish_known();
  return outcome;
}

Duration read_millis(const Field& field) { return Duration(field.integer(0, kLargest)); }
std::string read_path(const Field& field) { return field.name(kLongestPath); }
std::string read_name(const Field& field) { return read_words(field, kLongestName); }
bool read_flag(const Field& field) { return field.boolean(); }

template <typename Target, typename Read>
auto into(Target& target, Read read) {
  return [&target, read](const Field& field) { target = read(field); };
}
template <typename Item, typename Read>
auto into_list(std::vector<Item>& target, Read read) {
  return [&target, read](const Field& list) {
    list.each_item(kMostItems, [&](const Field& item) { target.push_back(read(item)); });
  };
}

FolderClaim read_folder_claim(const Field& object) {
  FolderClaim claim;
  Fields(object)
      .on("identity", into(claim.identity, read_path))
      .on("state_dir", into(claim.state_dir, read_path))
      .finish_known();
  return claim;
}

Operator read_operator(const Field& object) {
  Operator one;
  Fields(object)
      .require("id", into(one.id, read_name))
      .on("name", into(one.name, read_name))
      .on("stateful", into(one.is_stateful, read_flag))
      .finish_known();
  return one;
}

CheckpointReport read_checkpoints(const Field& object) {
  CheckpointReport checkpoints;
  Fields(object)
      .on("completed", into(checkpoints.completed, read_count))
      .on("failed_in_a_row", into(checkpoints.failed_in_a_row, read_count))
      .on("last_error", into(checkpoints.last_error, read_message))
      .on("millis_since_last", into(checkpoints.since_last, read_millis))
      .on("overdue_after_millis", into(checkpoints.overdue_after, read_millis))
      .finish_known();
  return checkpoints;
}

JobReport read_report(const Field& object) {
  JobReport report{.keeps_records = false};
  Fields(object)
      .require("status",
               [&](const Field& field) {
                 report.status =
                     static_cast<JobStatus>(field.choice({kJobStatusNames.begin(), kJobStatusNames.end()}));
               })
      .on("protocol",
          [&](const Field& field) { report.keeps_records = read_count(field) >= kFirstProtocolWithRecords; })
      .on("message", into(report.message, read_message))
      .on("rivals", into_list(report.rivals, read_folder_claim))
      .on("marks", into_list(report.marks, read_name))
      .on("run", [&](const Field& field) { report.run = field.integer(0, kLargest); })
      .on("origin", into(report.origin, read_state))
      .on("begun", into(report.has_begun, read_flag))
      .on("listens", into(report.listens, read_flag))
      .on("guards_rest", into(report.guards_rest, read_flag))
      .on("jar", into(report.jar, read_name))
      .on("jar_at_source", into(report.jar_at_source, read_name))
      .on("job_id", into(report.job_id, read_name))
      .on("jobs", into(report.jobs, read_count))
      .on("batch", into(report.is_batch, read_flag))
      .on("parallelism", into(report.parallelism, read_count))
      .on("running_millis", into(report.running_for, read_millis))
      .on("restarts", into(report.restarts, read_count))
      .on("last_exception", into(report.last_exception, read_message))
      .on("newest", into(report.newest, read_state))
      .on("checkpoints", into(report.checkpoints, read_checkpoints))
      .on("operators", into_list(report.operators, read_operator))
      .on("new_operators", into_list(report.new_operators, read_name))
      .on("dropped_operators", into_list(report.dropped_operators, read_name))
      .on("savepoint", into(report.savepoint, read_outcome))
      .on("disposed", into_list(report.disposed, read_path))
      .finish_known();
  return report;
}

Json line_to_json(const Lineage& lineage) {
  const StatePoint& newest = lineage.newest;
  return {{"dir", lineage.dir},
          {"run", lineage.run},
          {"released", lineage.is_unrecorded},
          {"origin", lineage.origin},
          {"newest",
           {{"path", newest.path},
            {"run", newest.run},
            {"checkpoint", newest.checkpoint},
            {"savepoint", newest.is_savepoint}}}};
}

Json start_to_json(const JobOrders::Start& start) {
  const ApplicationSpec& spec = *start.version->spec;
  const Lineage& lineage = start.lineage;
  Json object{{"identity", start.identity},
              {"application", spec.id},
              {"version", start.version->number},
              {"jar", jar_on_agent(spec)},
              {"jar_as_given", spec.jar},
              {"jar_digest", start.version->jar_digest},
              {"main_class", spec.main_class},
              {"args", spec.args},
              {"parallelism", spec.parallelism.value_or(0)},
              {"state_dir", spec.keeps_state() ? spec.state_dir : ""},
              {"forgets_jobs", start.forgets_jobs},
              {"last_run", start.last_run},
              {"line", line_to_json(lineage)},
              {"other_dirs", lineage.other_dirs},
              {"request", nullptr},
              {"first_savepoint", first_savepoint(spec)},
              {"stateless", spec.upgrade == Upgrade::kStateless},
              {"fit", kFitNames.at(static_cast<size_t>(lineage.fit))},
              {"stateful_operators", Json::array()}};
  if (lineage.request)
    object["request"] = {{"path", lineage.request->path}, {"after_run", lineage.request->after_run}};
  for (const Operator& one : start.version->operators) {
    if (one.is_stateful) object["stateful_operators"].push_back(one.id);
  }
  return object;
}

}  // namespace

net::Response take_report(const Exchange& exchange) {
  const JobReport report = read_report(Field(exchange.body(), ""));
  const JobOrders orders =
      exchange.write([&](Core& core) { return core.report(exchange.caller.name, report); });
  constexpr std::array kActions{"wait", "claim", "look", "run"};
  Json reply{{"action", kActions.at(static_cast<size_t>(orders.action))},
             {"checkpoint", orders.wants_checkpoint},
             {"dispose", orders.dispose},
             {"keep_states", orders.keep_states},
             {"keep_jars", orders.keep_jars},
             {"pool_changes", orders.pool_changes}};
  if (!orders.access_salt.empty())
    reply["rest_token"] = rest_credential(exchange.services.credential_key, orders.access_salt);
  if (orders.start) reply["start"] = start_to_json(*orders.start);
  if (orders.savepoint) {
    reply["savepoint"] = {{"number", orders.savepoint->number},
                          {"stops", stops_job(orders.savepoint->cause)},
                          {"format", orders.native_savepoint ? "NATIVE" : "CANONICAL"}};
  }
  return json_response(reply);
}

net::Response get_own_drain(const Exchange& exchange) {
  const std::string& id = exchange.caller.name;
  const bool draining = exchange.read([&](Core& core) { return core.is_drained_by_mesos(id); });
  return json_response({{"id", id}, {"draining", draining}});
}

}  // namespace offergate::http
