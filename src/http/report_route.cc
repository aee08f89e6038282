#include <limits>

#include "exchange.h"
#include "routes.h"

// An application's JobManager reports on its job, and gets its orders in the reply.
namespace offergate::http {
namespace {

constexpr size_t kLongestPath = 8192;
constexpr size_t kLongestMessage = 2000;
constexpr size_t kMostDisposed = 1000;
constexpr int64_t kLargest = std::numeric_limits<int64_t>::max() / 2;

std::string read_message(const Field& field) { return printable(cut_to(field.text(), kLongestMessage)); }

StatePoint read_state(const Field& object) {
  StatePoint state;
  Fields(object)
      .require("path", [&](const Field& field) { state.path = field.name(kLongestPath); })
      .on("run", [&](const Field& field) { state.run = field.integer(0, kLargest); })
      .on("checkpoint", [&](const Field& field) { state.checkpoint = field.integer(0, kLargest); })
      .on("savepoint", [&](const Field& field) { state.is_savepoint = field.boolean(); })
      .finish();
  return state;
}

int read_count(const Field& field) { return static_cast<int>(field.integer(0, 1'000'000'000)); }

SavepointOutcome read_outcome(const Field& object) {
  SavepointOutcome outcome;
  Fields(object)
      .require("number", [&](const Field& field) { outcome.number = read_count(field); })
      .on("state", [&](const Field& field) { outcome.state = read_state(field); })
      .on("error", [&](const Field& field) { outcome.error = read_message(field); })
      .finish();
  return outcome;
}

JobReport read_report(const Field& object) {
  JobReport report;
  Fields(object)
      .require("status",
               [&](const Field& field) {
                 report.status =
                     static_cast<JobStatus>(field.choice({kJobStatusNames.begin(), kJobStatusNames.end()}));
               })
      .on("message", [&](const Field& field) { report.message = read_message(field); })
      .on("run", [&](const Field& field) { report.run = field.integer(0, kLargest); })
      .on("origin", [&](const Field& field) { report.origin = read_state(field); })
      .on("job_id", [&](const Field& field) { report.job_id = field.name(); })
      .on("running_millis",
          [&](const Field& field) { report.running_for = Duration(field.integer(0, kLargest)); })
      .on("restarts", [&](const Field& field) { report.restarts = read_count(field); })
      .on("newest", [&](const Field& field) { report.newest = read_state(field); })
      .on("savepoint", [&](const Field& field) { report.savepoint = read_outcome(field); })
      .on("disposed",
          [&](const Field& field) {
            field.each_item(kMostDisposed,
                            [&](const Field& item) { report.disposed.push_back(item.name(kLongestPath)); });
          })
      .finish();
  return report;
}

Json start_to_json(const JobOrders& orders) {
  const ApplicationSpec& spec = *orders.spec;
  return {{"jar", jar_on_agent(spec)},
          {"jar_as_given", spec.jar},
          {"main_class", spec.main_class},
          {"args", spec.args},
          {"parallelism", spec.parallelism.value_or(0)},
          {"state_dir", spec.keeps_state() ? spec.state_dir : ""},
          {"look_in", spec.is_session() ? "" : orders.look_in},
          {"known",
           {{"path", orders.known.path},
            {"run", orders.known.run},
            {"checkpoint", orders.known.checkpoint},
            {"savepoint", orders.known.is_savepoint}}},
          {"exact", orders.is_exact},
          {"last_run", orders.last_run},
          {"expected_run", orders.expected_run},
          {"forgets_jobs", orders.forgets_jobs}};
}

}  // namespace

net::Response take_report(const Exchange& exchange) {
  const JobReport report = read_report(Field(exchange.body(), ""));
  const JobOrders orders =
      exchange.write([&](Core& core) { return core.report(exchange.caller.name, report); });
  constexpr std::array kActions{"wait", "look", "run"};
  Json reply{{"action", kActions.at(static_cast<size_t>(orders.action))},
             {"dispose", orders.dispose},
             {"pool_changes", orders.pool_changes}};
  if (orders.spec) reply["start"] = start_to_json(orders);
  if (orders.savepoint) {
    reply["savepoint"] = {{"number", orders.savepoint->number},
                          {"stops", stops_job(orders.savepoint->cause)},
                          {"format", orders.native_savepoint ? "NATIVE" : "CANONICAL"}};
  }
  return json_response(reply);
}

}  // namespace offergate::http
