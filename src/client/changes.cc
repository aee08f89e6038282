#include <algorithm>

#include "application_changes.h"
#include "terminal.h"
#include "waits.h"

// The commands that change one pool or worker, or else hand an application on.
namespace offergate::client {
namespace {

void refuse_dry_run(const Target& target, const Arguments& arguments) {
  if (arguments.dry_run)
    reject("--dry-run: only an application has a preview of this, and this is {}; apply has one for pools",
           target.name());
}

std::string describe_state(const Json& worker) {
  return text_of(worker, "state") + (has_ended(worker) ? " (" + text_of(worker, "reason") + ")" : "");
}

// False if it was stopping already.
bool ask_restart(Gateway& gateway, const std::string& id) {
  const Json reply = gateway.send({"POST", path_of("workers", id) + "/restart", {}, Json::object()}).body;
  if (!reply.at("changed")) return false;
  const std::string replacement = text_of(reply, "replacement");
  say(fmt::format("worker {} is being replaced{}", id, replacement.empty() ? "" : " by " + replacement));
  return true;
}

int restart_worker(Gateway& gateway, const Target& worker, const Arguments& arguments) {
  const std::string pool = text_of(worker.object, "pool");
  // That of a JobManager is its application.
  const std::optional<Target> owner = pool.empty() ? std::nullopt : find_target(gateway, pool);
  if (!ask_restart(gateway, worker.id))
    refuse(Refusal::Kind::kConflict, "{} has been restarted already, so nothing was done", worker.name());
  if (!owner) return 0;
  return await_if_asked(gateway, arguments,
                        owner->kind == Target::Kind::kApplication
                            ? watch_restart(gateway, *owner)
                            : watch_replacement(gateway, *owner, {worker.object}));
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
            ask_restart(gateway, id))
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

int restart_pool(Gateway& gateway, const Target& pool, const Arguments& arguments) {
  const std::vector<Json> workers = launched_workers(gateway, pool);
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
  Target target = resolve(gateway, arguments.id);
  if (target.kind == Target::Kind::kWorker)
    reject("{} is a worker; scale its pool, {}", quote(target.id), text_of(target.object, "pool"));
  if (target.kind == Target::Kind::kApplication) return scale_application(gateway, target, *count, arguments);
  refuse_dry_run(target, arguments);
  const std::string before = text_of(target.object, "count");
  const bool changes = before != std::to_string(*count);
  if (changes) {
    target = target.after(gateway.send({"PATCH", target.path(), {}, {{"count", *count}}, target.etag}));
    say(fmt::format("{} scaled: count {} -> {}", target.name(), before, *count));
  } else {
    say(fmt::format("{} unchanged: its count is {} already", target.name(), *count));
  }
  return await_if_asked(gateway, arguments, watch_readiness(gateway, target, changes));
}

int restart(const Arguments& arguments) {
  Gateway gateway = connect(arguments);
  const Target target = resolve(gateway, arguments.id);
  if (target.kind == Target::Kind::kApplication) return restart_application(gateway, target, arguments);
  refuse_dry_run(target, arguments);
  if (!arguments.from.empty())
    reject("--from: only an application starts from a state, and this is {}", target.name());
  return (target.kind == Target::Kind::kPool ? restart_pool : restart_worker)(gateway, target, arguments);
}

int remove(const Arguments& arguments) {
  Gateway gateway = connect(arguments);
  const Target target = resolve(gateway, arguments.id);
  if (target.kind == Target::Kind::kApplication) return delete_application(gateway, target, arguments);
  refuse_dry_run(target, arguments);
  const Json reply = gateway.send({.method = "DELETE", .path = target.path(), .if_match = target.etag}).body;
  if (target.kind != Target::Kind::kWorker) {
    say(target.name() + " deleted");
  } else if (reply.at("changed")) {
    say(fmt::format("{} is {}", target.name(), describe_state(reply)));
  } else {
    refuse(Refusal::Kind::kConflict, "{} was {} already, so nothing was done", target.name(),
           describe_state(reply));
  }
  return 0;
}

}  // namespace offergate::client
