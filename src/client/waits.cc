#include "waits.h"

#include <algorithm>

#include "terminal.h"

namespace offergate::client {
namespace {

constexpr Duration kDefaultTimeout = 5min;
// A worker without a health check is ready even if it crashes a moment later.
constexpr Duration kReadyFor = 2s;
constexpr Duration kReadyAfterFailureFor = 10s;
// A gateway that has just started knows only some of the agents.
constexpr Duration kStuckFor = 3s;
constexpr int kMostFailures = 3;

Progress failure(std::string text, const Json& status = Json::object()) {
  return {Progress::kFailed, std::move(text), last_output_of(status)};
}

std::string with_cause(const std::string& text, const std::string& cause) {
  return cause.empty() ? text : text + ": " + cause;
}

// Nothing once it has been deleted, also if another has its id by now.
std::optional<Reply> read_again(Gateway& gateway, const Target& target) {
  std::optional<Reply> reply = gateway.find({.path = target.path()});
  if (reply && reply->body.at("status").at("created_at") != target.status().at("created_at")) reply.reset();
  return reply;
}

std::string first_reason(const Json& status) {
  return status.at("reasons").empty() ? "" : text_of(status.at("reasons").at(0), "reason");
}

// What time alone will not mend.
std::optional<Progress> find_stuck(const Json& pool) {
  const Json& status = pool.at("status");
  if (status.at("stopping") != 0 ||
      !contains({"invalid", "role", "too_large", "gpu_agent", "constraint", "region"}, first_reason(status)))
    return std::nullopt;
  return Progress{Progress::kStuck, with_cause("it cannot be placed", trouble_of(pool)), {}, kStuckFor};
}

std::optional<Progress> find_obstacle(const Json& pool) {
  const Json& status = pool.at("status");
  const std::string cause = text_of(status, "last_failure");
  if (status.at("rollout_halted")) return failure(with_cause("the rollout has halted", cause), status);
  if (status.at("timed_out") != 0) return failure(with_cause("its pending_timeout has passed", cause));
  if (status.at("failures") >= kMostFailures && first_reason(status) == "backoff")
    return failure(with_cause("its workers keep failing", cause), status);
  return find_stuck(pool);
}

// `done` also counts the workers that ended badly and are not replaced. Their history may have been pruned.
std::optional<Progress> find_bad_end(Gateway& gateway, const Json& pool) {
  const Json& status = pool.at("status");
  int finished = 0;
  std::string cause = text_of(status, "last_failure");
  const TextMap query{
      {"pool", text_of(pool, "id")}, {"state", "finished,failed,stopped,lost"}, {"limit", kLargestPage}};
  gateway.each("/v1/workers", "workers", query, [&](const Json& worker) {
    if (worker.at("revision") != status.at("revision")) return;
    if (worker.at("state") == "finished") {
      ++finished;
    } else if (cause.empty() &&
               !contains({"requested", "scaled_down", "restarted"}, text_of(worker, "reason"))) {
      cause = with_cause(text_of(worker, "reason"), text_of(worker, "message"));
    }
  });
  if (finished >= status.at("done") || cause.empty()) return std::nullopt;
  return failure(with_cause("a worker did not finish, and is not run again", cause), status);
}

Progress under_way(const Json& pool) {
  return {Progress::kUnderWay, with_cause(summarise_pool(pool), trouble_of(pool))};
}

Progress ready(const Json& pool) {
  const Json& status = pool.at("status");
  const Duration hold = status.at("failures") == 0 ? kReadyFor : kReadyAfterFailureFor;
  return {Progress::kDone,
          summarise_pool(pool),
          {},
          status.at("running") == 0 ? 0s : hold,
          text_of(status, "last_failed_worker")};
}

Progress judge_pool(const Json& pool) {
  const Json& status = pool.at("status");
  if (std::optional<Progress> obstacle = find_obstacle(pool)) return *obstacle;
  if (pool.at("managed_by") == "owner" && status.at("outdated") != 0)
    return {Progress::kStuck, "only its owner replaces the workers that have the old spec"};
  if (!runs_to_completion(pool) && status.at("done") != 0)
    return failure(with_cause("a worker has ended, and is not replaced", text_of(status, "last_failure")),
                   status);
  const bool is_whole = status.at(runs_to_completion(pool) ? "done" : "ready") >= pool.at("count");
  return is_whole && status.at("outdated") == 0 && status.at("stopping") == 0 ? ready(pool) : under_way(pool);
}

Watch watch_pool(Gateway& gateway, const Target& target) {
  return {target.name(), [&gateway, target, done_before = 0]() mutable -> Progress {
            const std::optional<Reply> reply = read_again(gateway, target);
            if (!reply) return failure("it has been deleted");
            const Json& pool = reply->body;
            const Json& status = pool.at("status");
            if (status.at("revision") != target.status().at("revision"))
              return failure("someone else has changed its spec");
            const int done = status.at("done");
            if (pool.at("restart") == "never" && done > done_before && status.at("timed_out") == 0) {
              if (std::optional<Progress> bad_end = find_bad_end(gateway, pool)) return *bad_end;
            }
            done_before = done;
            return judge_pool(pool);
          }};
}

Progress judge_application(Gateway& gateway, const Target& target, const std::optional<Reply>& reply) {
  if (!reply) return failure("it has been deleted");
  const Json& application = reply->body;
  const Json& status = application.at("status");
  const std::string phase = text_of(status, "phase");
  const std::string summary = summarise_application(application);
  // A rollback puts the earlier spec back, so it changes the tag too.
  if (reply->etag != target.etag) {
    return status.at("rolled_back")
               ? failure(with_cause("the change was undone", text_of(status, "message")), status)
               : failure("someone else has changed its spec");
  }
  // Only a stop through Flink suspends a job unasked.
  if (phase == "failed" || (phase == "suspended" && !application.at("suspended")))
    return failure(summary, status);
  if (phase == "finished" || phase == "suspended") return {Progress::kDone, summary};
  if (phase == "running") {
    const std::string stable_after = text_of(application, "stable_after");
    // It may recover, or be rolled back.
    if (status.at("health") == "degraded")
      return {Progress::kFailed, summary, {}, parse_duration(stable_after)};
    if (status.at("stable")) return {Progress::kDone, summary};
    const bool lacks_checkpoint = application.contains("jar") && application.contains("state_dir") &&
                                  status.at("checkpoints").at("completed") == 0;
    return {Progress::kUnderWay, fmt::format("{}; it is stable after {}{}", summary, stable_after,
                                             lacks_checkpoint ? " and a checkpoint" : "")};
  }
  if (status.at("failures") >= kMostFailures)
    return failure(with_cause("it keeps failing", text_of(status, "message")), status);
  for (const std::string& id : {target.id, text_of(status, "taskmanager_pool")}) {
    const std::optional<Reply> pool = gateway.find({.path = path_of("pools", id)});
    if (std::optional<Progress> stuck = pool ? find_stuck(pool->body) : std::nullopt) return *stuck;
  }
  return {Progress::kUnderWay, summary};
}

// Without durations like "31s", so that one that only grows is not news every second.
std::string timeless(std::string_view text) {
  std::string rest;
  for (const std::string& word : split(text, ' ')) {
    const size_t unit = word.find_first_not_of("0123456789");
    const bool is_duration = unit > 0 && unit != std::string::npos &&
                             std::string_view("smh").find(word[unit]) != std::string_view::npos;
    if (!is_duration) rest += word + " ";
  }
  return rest;
}

// One watch during a wait.
class Tracker {
 public:
  explicit Tracker(const Watch& watch) : watch_(watch) {}

  void look() {
    if (verdict() == Progress::kDone) return;
    Progress next = watch_.look();
    looked_at_ = Clock::now();
    if (next.state != last_.state || next.mark != last_.mark) since_ = looked_at_;
    last_ = std::move(next);
    const bool is_news = verdict() == Progress::kDone ||
                         (verdict() == Progress::kUnderWay &&
                          (last_.state == Progress::kUnderWay || last_.state == Progress::kFailed));
    const std::string gist = timeless(last_.text);
    if (is_news && std::exchange(shown_, gist) != gist) note(watch_.name + ": " + last_.text);
  }

  Progress::State verdict() const {
    return looked_at_ - since_ >= last_.hold ? last_.state : Progress::kUnderWay;
  }
  bool is_about_to_be_done() const { return last_.state == Progress::kDone; }

  void explain(std::string_view prefix) const {
    note(fmt::format("offergate: {}: {}{}", watch_.name, prefix, last_.text));
    for (const std::string& line : last_.details) note("  " + line);
  }

 private:
  const Watch& watch_;
  Progress last_{Progress::kUnderWay};
  std::string shown_;
  Clock::time_point since_;
  Clock::time_point looked_at_;
};

}  // namespace

Duration timeout_of(const Arguments& arguments) {
  if (arguments.timeout.empty()) return kDefaultTimeout;
  return within("--timeout", [&] { return parse_duration(arguments.timeout); });
}

Clock::time_point deadline_after(Duration timeout) {
  return timeout == 0s ? Clock::time_point::max() : Clock::now() + timeout;
}

Gateway connect(const Arguments& arguments) {
  timeout_of(arguments);
  return Gateway(arguments.access);
}

int await(Gateway& gateway, const std::vector<Watch>& watches, Clock::time_point deadline) {
  std::vector<Tracker> trackers(watches.begin(), watches.end());
  const auto count = [&](Progress::State state) {
    return std::count_if(trackers.begin(), trackers.end(),
                         [&](const Tracker& one) { return one.verdict() == state; });
  };
  const auto is_hopeless = [&] { return count(Progress::kFailed) + count(Progress::kStuck) > 0; };
  gateway.poll(deadline, [&] {
    for (Tracker& tracker : trackers) tracker.look();
    if (is_hopeless() || count(Progress::kUnderWay) == 0) return true;
    // What became ready in time may still show that it stays so.
    const bool is_holding =
        std::all_of(trackers.begin(), trackers.end(), std::mem_fn(&Tracker::is_about_to_be_done));
    return Clock::now() - (is_holding ? 2 * kReadyAfterFailureFor : 0s) >= deadline;
  });
  for (const Tracker& tracker : trackers) {
    if (tracker.verdict() == Progress::kUnderWay) {
      tracker.explain(is_hopeless() ? "no longer waiting at " : "timed out at ");
    } else if (tracker.verdict() != Progress::kDone) {
      tracker.explain("");
    }
  }
  if (count(Progress::kFailed) > 0) return kFailed;
  return count(Progress::kDone) == std::ssize(trackers) ? 0 : kSomethingWaits;
}

int await_if_asked(Gateway& gateway, const Arguments& arguments, const Watch& watch) {
  return arguments.wants_to_wait() ? await(gateway, {watch}, deadline_after(timeout_of(arguments))) : 0;
}

Watch watch_readiness(Gateway& gateway, const Target& target, bool is_changed) {
  if (target.kind == Target::Kind::kPool) return watch_pool(gateway, target);
  return {target.name(), [&gateway, target, is_changed] {
            if (is_changed && target.status().at("phase") == "finished")
              return failure("its job had finished, so the change does not run; restart it with --from");
            return judge_application(gateway, target, read_again(gateway, target));
          }};
}

Watch watch_restart(Gateway& gateway, const Target& before) {
  return {before.name(), [&gateway, before] {
            const std::optional<Reply> reply = read_again(gateway, before);
            if (reply && reply->body.at("status").at("phase") == "running" &&
                reply->body.at("status").at("jobmanager") == before.status().at("jobmanager")) {
              return failure(with_cause("it runs on, and was not restarted",
                                        text_of(reply->body.at("status"), "savepoint_error")));
            }
            return judge_application(gateway, before, reply);
          }};
}

Watch watch_deletion(Gateway& gateway, const Target& application) {
  return {application.name(), [&gateway, application]() -> Progress {
            const std::optional<Reply> reply = read_again(gateway, application);
            if (!reply) return {Progress::kDone, "it is gone"};
            const Json& status = reply->body.at("status");
            if (status.at("activity") == "deleting")
              return {Progress::kUnderWay, summarise_application(reply->body)};
            return failure(with_cause("it was not deleted", text_of(status, "savepoint_error")));
          }};
}

Watch watch_replacement(Gateway& gateway, const Target& before, const std::vector<Json>& workers) {
  const auto serving = [](const Json& status) { return status.value("ready", 0) + status.value("done", 0); };
  const auto unready =
      std::count_if(workers.begin(), workers.end(), [](const Json& one) { return !one.at("ready"); });
  return {before.name(),
          [&gateway, before, workers, serving, wanted = serving(before.status()) + unready]() -> Progress {
            const bool have_ended = std::all_of(workers.begin(), workers.end(), [&](const Json& worker) {
              const std::optional<Reply> now =
                  gateway.find({.path = path_of("workers", text_of(worker, "id"))});
              return !now || has_ended(now->body);
            });
            const std::optional<Reply> reply = read_again(gateway, before);
            if (!reply) return failure("it has been deleted");
            const Json& pool = reply->body;
            const Json& status = pool.at("status");
            if (status.at("done") > before.status().at("done") &&
                status.at("last_failed_worker") != before.status().at("last_failed_worker"))
              return failure(with_cause("a new worker failed", text_of(status, "last_failure")), status);
            if (have_ended && serving(status) >= wanted) return ready(pool);
            return (have_ended ? find_obstacle(pool) : std::nullopt).value_or(under_way(pool));
          }};
}

}  // namespace offergate::client
