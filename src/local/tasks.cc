#include "tasks.h"

#include <fmt/core.h>
#include <unistd.h>

#include "allocator.h"
#include "events.h"
#include "quotas.h"

namespace offergate::local {
namespace {

// Mesos's defaults.
constexpr Duration kResendAfter = 10s;
constexpr Duration kKillGrace = 3s;
constexpr Duration kGraceAtRemoval = 5s;

void send_first_update(Cluster& cluster, uint64_t key, Task& task) {
  // A framework that is away gets it when it subscribes again.
  if (task.unacknowledged.empty() || !task.framework->stream) return;
  const Status& status = task.unacknowledged.front();
  task.state = status.state;
  task.framework->stream->send(update_event(cluster, {task.id, task.agent->id}, status));
  task.resend_at = cluster.now + kResendAfter;
  cluster.resends.emplace_back(task.resend_at, key);
}

void post(Cluster& cluster, uint64_t key, Task& task, Status status) {
  if (task.framework == nullptr) return;
  status.time = cluster.now;
  status.serial = ++cluster.last_serial;
  if (task.agent->drain_ordered && (status.state == "TASK_KILLING" || status.state == "TASK_KILLED"))
    status.reason = "REASON_AGENT_DRAINING";
  task.healthy = status.healthy;
  task.unacknowledged.push_back(std::move(status));
  if (task.unacknowledged.size() == 1) send_first_update(cluster, key, task);
}

Status from_executor(std::string_view state, std::string message = "") {
  return {state, std::move(message), "SOURCE_EXECUTOR"};
}

void forget_task(Cluster& cluster, uint64_t key) {
  --cluster.tasks.at(key).agent->tasks;
  cluster.tasks.erase(key);
}

void end_task(Cluster& cluster, uint64_t key, Task& task, Status status) {
  Agent& agent = *task.agent;
  task.ended = true;
  agent.used.take(task.resources);
  agent.free.add(task.resources);
  refund_quota(cluster, task.role, task.resources);
  agent.spec.devices.insert(agent.spec.devices.begin(), task.devices.begin(), task.devices.end());
  queue_agent(cluster, agent);
  if (task.framework == nullptr) return forget_task(cluster, key);
  if (--task.framework->tasks_on[&agent] == 0) task.framework->tasks_on.erase(&agent);
  post(cluster, key, task, std::move(status));
}

void stop_task(Cluster& cluster, uint64_t key, Task& task, Duration grace) {
  if (cluster.runner == nullptr) return end_task(cluster, key, task, from_executor("TASK_KILLED"));
  if (!std::exchange(task.killing, true) && task.framework != nullptr &&
      task.framework->info.task_killing_state)
    post(cluster, key, task, from_executor("TASK_KILLING"));
  cluster.runner->stop(key, grace);
}

void report_health(Cluster& cluster, uint64_t key, Task& task, Report::Kind kind) {
  if (task.killing) return;
  Status status = from_executor("TASK_RUNNING");
  status.reason = "REASON_TASK_HEALTH_CHECK_STATUS_UPDATED";
  status.healthy = kind == Report::Kind::kHealthy;
  post(cluster, key, task, std::move(status));
  if (kind != Report::Kind::kTooOftenUnhealthy) return;
  task.killed_by_check = true;
  stop_task(cluster, key, task, task.kill_grace);
}

void disown_task(Cluster& cluster, uint64_t key) {
  Task& task = cluster.tasks.at(key);
  task.framework = nullptr;
  task.unacknowledged.clear();
  if (task.ended) return forget_task(cluster, key);
  stop_task(cluster, key, task, std::min(task.kill_grace, kGraceAtRemoval));
}

// A Mesos agent finds that out when it hands the sandbox over.
Status dropped_for_lack_of(const std::string& user, const Task& task) {
  return {
      task.framework->info.partition_aware ? "TASK_DROPPED" : "TASK_LOST",
      fmt::format(
          "Failed to create executor directory '{0}': Failed to chown directory to '{1}': No such user '{1}'",
          task.id, user),
      "SOURCE_AGENT", "REASON_EXECUTOR_TERMINATED"};
}

}  // namespace

void start_task(Cluster& cluster, const Offer& offer, TaskInfo info, ResourceBag resources) {
  Framework& framework = *offer.framework;
  Agent& agent = *offer.agent;
  const uint64_t key = ++cluster.last_serial;
  Task& task = cluster.tasks[key] = {.id = info.ref.task_id,
                                     .framework = &framework,
                                     .agent = &agent,
                                     .role = offer.role->name,
                                     .resources = std::move(resources),
                                     .kill_grace = info.kill_grace.value_or(kKillGrace)};
  framework.task_keys[task.id] = key;
  ++framework.tasks_on[&agent];
  ++agent.tasks;
  agent.used.add(task.resources);
  std::vector<std::string>& idle = agent.spec.devices;
  const auto rest = idle.begin() + task.resources.scalar("gpus") / kUnit;
  task.devices.assign(idle.begin(), rest);
  idle.erase(idle.begin(), rest);

  if (cluster.runner == nullptr) {
    post(cluster, key, task, from_executor("TASK_RUNNING"));
    if (info.job.check.kind != Check::Kind::kNone) report_health(cluster, key, task, Report::Kind::kHealthy);
    return;
  }
  if (cluster.before_launch) cluster.before_launch(agent);
  if (info.has_container) {
    return take_report(
        cluster, key,
        {Report::Kind::kNotLaunched,
         "the built-in master runs no containers; remove `container`, or use a Mesos cluster"});
  }
  Job& job = info.job;
  job.framework_id = framework.id;
  job.task_id = task.id;
  job.environment["CUDA_VISIBLE_DEVICES"] = join(task.devices, ",");
  // A framework must name a user, whether or not this master is able to switch to one.
  if (job.user.empty() && geteuid() == 0) job.user = framework.info.user;
  cluster.runner->start(key, std::move(job));
}

void take_report(Cluster& cluster, uint64_t key, const Report& report) {
  Task& task = cluster.tasks.at(key);
  if (report.kind == Report::Kind::kStarted) {
    if (task.killing) return;
    post(cluster, key, task, from_executor("TASK_STARTING"));
    return post(cluster, key, task, from_executor("TASK_RUNNING"));
  }
  if (!report.is_last()) return report_health(cluster, key, task, report.kind);
  Status status =
      from_executor(report.kind == Report::Kind::kFinished ? "TASK_FINISHED" : "TASK_FAILED", report.message);
  if (task.killing) {
    status.state = "TASK_KILLED";
    if (task.killed_by_check) status.healthy = false;
  } else if (report.kind == Report::Kind::kNoSuchUser) {
    status = dropped_for_lack_of(report.message, task);
  } else if (report.kind == Report::Kind::kNotLaunched) {
    status = {"TASK_FAILED", "Failed to launch container: " + report.message, "SOURCE_AGENT",
              "REASON_CONTAINER_LAUNCH_FAILED"};
  }
  end_task(cluster, key, task, std::move(status));
}

void kill_task(Cluster& cluster, Framework& framework, const TaskRef& ref, std::optional<Duration> grace) {
  const auto key = framework.task_keys.find(ref.task_id);
  if (key == framework.task_keys.end()) return reconcile(cluster, framework, {ref});
  Task& task = cluster.tasks.at(key->second);
  if (!task.ended) stop_task(cluster, key->second, task, grace.value_or(task.kill_grace));
}

void kill_tasks_on(Cluster& cluster, const Agent& agent, Duration longest_grace) {
  for (auto& [key, task] : cluster.tasks) {
    // One without a framework is being stopped already.
    if (task.agent == &agent && !task.ended && task.framework != nullptr)
      stop_task(cluster, key, task, std::min(task.kill_grace, longest_grace));
  }
}

void lose_tasks_on(Cluster& cluster, Agent& agent) {
  for (auto& [framework_id, framework] : cluster.frameworks) {
    framework.tasks_on.erase(&agent);
    std::erase_if(framework.task_keys, [&, &owner = framework](const auto& entry) {
      if (cluster.tasks.at(entry.second).agent != &agent) return false;
      if (owner.stream) {
        tell(cluster, owner, {entry.first, agent.id},
             {.state = "TASK_GONE_BY_OPERATOR",
              .message = "Agent has been marked gone",
              .reason = "REASON_AGENT_REMOVED_BY_OPERATOR"});
      }
      disown_task(cluster, entry.second);
      return true;
    });
  }
}

void abandon_tasks(Cluster& cluster, Framework& framework) {
  for (const auto& [id, key] : framework.task_keys) disown_task(cluster, key);
}

void tell(const Cluster& cluster, const Framework& framework, const TaskRef& ref, Status status) {
  const bool is_new = status.state == "TASK_DROPPED" || status.state.starts_with("TASK_GONE") ||
                      status.state == "TASK_UNKNOWN";
  if (is_new && !framework.info.partition_aware) status.state = "TASK_LOST";
  status.time = cluster.now;
  framework.stream->send(update_event(cluster, ref, status));
}

void acknowledge(Cluster& cluster, Framework& framework, const TaskRef& ref, const std::string& uuid) {
  const auto found = framework.task_keys.find(ref.task_id);
  if (found == framework.task_keys.end()) return;
  const uint64_t key = found->second;
  Task& task = cluster.tasks.at(key);
  std::vector<Status>& waiting = task.unacknowledged;
  if (waiting.empty() || ref.agent_id != task.agent->id || uuid != uuid_of(cluster, waiting.front())) return;
  waiting.erase(waiting.begin());
  waiting.shrink_to_fit();
  if (!task.ended || !waiting.empty()) return send_first_update(cluster, key, task);
  framework.task_keys.erase(found);
  forget_task(cluster, key);
}

void resend_overdue_updates(Cluster& cluster) {
  while (!cluster.resends.empty() && cluster.resends.front().first <= cluster.now) {
    const auto [due, key] = cluster.resends.front();
    cluster.resends.pop_front();
    const auto task = cluster.tasks.find(key);
    if (task != cluster.tasks.end() && task->second.resend_at == due)
      send_first_update(cluster, key, task->second);
  }
}

void resend_updates(Cluster& cluster, const Framework& framework) {
  for (const auto& [id, key] : framework.task_keys) send_first_update(cluster, key, cluster.tasks.at(key));
}

void reconcile(const Cluster& cluster, const Framework& framework, const std::vector<TaskRef>& refs) {
  const auto answer = [&](const TaskRef& ref, std::string_view state, const std::string& message,
                          std::optional<bool> healthy = {}) {
    tell(cluster, framework, ref,
         {.state = state,
          .message = "Reconciliation: " + message,
          .reason = "REASON_RECONCILIATION",
          .healthy = healthy});
  };
  const auto answer_known = [&](uint64_t key) {
    const Task& task = cluster.tasks.at(key);
    answer({task.id, task.agent->id}, task.state, "Latest task state", task.healthy);
  };
  if (refs.empty()) {
    for (const auto& [id, key] : framework.task_keys) answer_known(key);
  }
  for (const TaskRef& ref : refs) {
    if (const auto key = framework.task_keys.find(ref.task_id); key != framework.task_keys.end()) {
      answer_known(key->second);
    } else if (!cluster.agents_by_id.contains(ref.agent_id)) {
      answer(ref, "TASK_UNKNOWN", "Task is unknown");
    } else if (cluster.agents_by_id.at(ref.agent_id)->is_gone) {
      answer(ref, "TASK_GONE_BY_OPERATOR", "Task is gone");
    } else {
      answer(ref, "TASK_GONE", "Task is unknown to the agent");
    }
  }
}

}  // namespace offergate::local
