#include <algorithm>

#include "application_changes.h"
#include "preview.h"
#include "terminal.h"
#include "waits.h"

// The commands that change one pool or worker, or else hand an application on.
namespace offergate::client {
namespace {

std::string describe_state(const Json& worker) {
  return text_of(worker, "state") + (has_ended(worker) ? " (" + text_of(worker, "reason") + ")" : "");
}

Call restart_of(const std::string& worker, const Arguments& arguments) {
  return as_asked({"POST", path_of("workers", worker) + "/restart", {}, Json::object()}, arguments);
}

// False if it was stopping already.
bool tell_of_restart(const Json& reply) {
  if (!reply.at("changed")) return false;
  const std::string replacement = text_of(reply, "replacement");
  say(fmt::format("worker {} is being replaced{}", text_of(reply, "id"),
                  replacement.empty() ? "" : " by " + replacement));
  return true;
}

int restart_worker(Gateway& gateway, const Target& worker, const Arguments& arguments) {
  const std::string pool = text_of(worker.object, "pool");
  // That of a JobManager is its application.
  const std::optional<Target> owner = pool.empty() ? std::nullopt : find_target(gateway, pool);
  const auto finish = [&](const Reply& reply) {
    if (!tell_of_restart(reply.body))
      refuse(Refusal::Kind::kConflict, "{} has been restarted already, so nothing was done", worker.name());
    if (!owner) return 0;
    return await_if_asked(gateway, arguments,
                          owner->kind == Target::Kind::kApplication
                              ? watch_restart(gateway, *owner)
                              : watch_replacement(gateway, *owner, {worker.object}));
  };
  return change_after_preview(gateway, restart_of(worker.id, arguments), arguments, worker.name(),
                              "restarted", finish);
}

std::vector<Json> launched_workers(Gateway& gateway, const Target& pool) {
  std::vector<Json> workers;
  gateway.each("/v1/workers", "workers",
               {{"pool", pool.id}, {"state", "launching,running"}, {"limit", kLargestPage}},
               [&](const Json& worker) { workers.push_back(worker); });
  std::stable_partition(workers.begin(), workers.end(),
                        [](const Json& worker) { return !worker.at("ready"); });
  return workers;
}

// As many at a time as in a rollout, and each batch only once the last has been replaced.
int restart_in_batches(Gateway& gateway, const Target& pool, const std::vector<Json>& workers,
                       const Arguments& arguments) {
  const bool is_together = pool.object.at("placement").value("restart_together", false);
  const size_t batch_size =
      is_together ? workers.size()
                  : pool.object.value("rollout_batch", std::clamp<size_t>(workers.size() / 4, 1, 10));
  for (size_t next = 0; next < workers.size();) {
    const Clock::time_point deadline = deadline_after(timeout_of(arguments));
    Target before = pool;
    std::vector<Json> batch;
    // The steps between two waits outlast an outage as the waits do.
    gateway.poll(deadline, [&] {
      if (batch.empty()) before = pool.after(gateway.send({.path = pool.path()}));
      for (; next < workers.size() && batch.size() < batch_size; ++next) {
        const std::string id = text_of(workers[next], "id");
        // It may have ended since the list was read, as the rest of a gang does with its first.
        std::optional<Reply> now = gateway.find({.path = path_of("workers", id)});
        if (now && contains({"launching", "running"}, text_of(now->body, "state")) &&
            tell_of_restart(gateway.send(restart_of(id, arguments)).body))
          batch.push_back(std::move(now->body));
      }
      return true;
    });
    if (next == workers.size() && !arguments.wants_to_wait()) break;
    const int status = await(gateway, {watch_replacement(gateway, before, batch)}, deadline);
    if (status == 0) continue;
    if (next < workers.size())
      note(fmt::format("offergate: stopped there, with {} not restarted",
                       counted(static_cast<int64_t>(workers.size() - next), "worker")));
    return status;
  }
  return 0;
}

// A pool's restart is many calls. The first of the restarts stands for those after it.
int show_restart_of_pool(Gateway& gateway, const Target& pool, const std::vector<Json>& workers,
                         const Arguments& arguments) {
  const int status =
      show_dry_run(gateway, {"DELETE", pool.path() + "/backoff"}, arguments, pool.name(), "tried again now");
  if (workers.empty() || pool.status().at("rollout_halted")) return status;
  const std::string first = text_of(workers[0], "id");
  const int own = show_dry_run(gateway, restart_of(first, arguments), arguments, "worker " + first,
                               fmt::format("restarted, as the first of {}", workers.size()));
  return own == 0 ? status : own;
}

int restart_pool(Gateway& gateway, const Target& pool, const Arguments& arguments) {
  const std::vector<Json> workers = launched_workers(gateway, pool);
  if (arguments.dry_run) return show_restart_of_pool(gateway, pool, workers, arguments);
  const Target retried = pool.after(gateway.send({"DELETE", pool.path() + "/backoff"}));
  const auto cleared = retried.status().at("cleared").get<std::vector<std::string>>();
  if (!cleared.empty()) say(fmt::format("{} tries again now; cleared: {}", pool.name(), join(cleared, ", ")));
  if (workers.empty() && cleared.empty())
    refuse(Refusal::Kind::kConflict, "{} has no launched worker and no back-off, so nothing was done",
           pool.name());
  // A rollout that goes on replaces the workers by itself.
  if (workers.empty() || contains(cleared, "rollout"))
    return await_if_asked(gateway, arguments, watch_readiness(gateway, retried, true));
  return restart_in_batches(gateway, pool, workers, arguments);
}

}  // namespace

int scale(const Arguments& arguments) {
  const std::optional<int64_t> count = to_integer(arguments.count);
  if (count.value_or(-1) < 0) reject("{} is not a count; use a whole number", quote(arguments.count));
  Gateway gateway = connect(arguments);
  const Target target = resolve(gateway, arguments.id);
  if (target.kind == Target::Kind::kWorker)
    reject("{} is a worker; scale its pool, {}", quote(target.id), text_of(target.object, "pool"));
  if (target.kind == Target::Kind::kApplication) return scale_application(gateway, target, *count, arguments);
  const std::string before = text_of(target.object, "count");
  if (before == std::to_string(*count)) {
    say(fmt::format("{} unchanged: its count is {} already", target.name(), *count));
    return await_if_asked(gateway, arguments, watch_readiness(gateway, target, false));
  }
  const auto finish = [&](Reply reply) {
    say(fmt::format("{} scaled: count {} -> {}", target.name(), before, *count));
    return await_if_asked(gateway, arguments, watch_readiness(gateway, target.after(std::move(reply)), true));
  };
  return change_after_preview(gateway, {"PATCH", target.path(), {}, {{"count", *count}}, target.etag},
                              arguments, target.name(), "scaled", finish);
}

int restart(const Arguments& arguments) {
  Gateway gateway = connect(arguments);
  const Target target = resolve(gateway, arguments.id);
  if (target.kind == Target::Kind::kApplication) return restart_application(gateway, target, arguments);
  if (!arguments.from.empty())
    reject("--from: only an application starts from a state, and this is {}", target.name());
  return (target.kind == Target::Kind::kPool ? restart_pool : restart_worker)(gateway, target, arguments);
}

int remove(const Arguments& arguments) {
  Gateway gateway = connect(arguments);
  const Target target = resolve(gateway, arguments.id);
  if (target.kind == Target::Kind::kApplication) return delete_application(gateway, target, arguments);
  const bool is_worker = target.kind == Target::Kind::kWorker;
  const auto finish = [&](const Reply& reply) {
    if (is_worker && !reply.body.at("changed"))
      refuse(Refusal::Kind::kConflict, "{} was {} already, so nothing was done", target.name(),
             describe_state(reply.body));
    say(target.name() + (is_worker ? " is " + describe_state(reply.body) : " deleted"));
    return 0;
  };
  return change_after_preview(gateway, {.method = "DELETE", .path = target.path(), .if_match = target.etag},
                              arguments, target.name(), is_worker ? "stopped" : "deleted", finish);
}

}  // namespace offergate::client
