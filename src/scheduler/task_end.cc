#include "task_end.h"

#include <fmt/core.h>

#include <map>

namespace offergate {
namespace {

using enum EndReason;

constexpr size_t kLongestMessage = 2000;

// Those of Mesos's reasons that say more than the task's state does.
std::optional<EndReason> sort_reason(std::string_view reason) {
  static const std::map<std::string_view, EndReason> sorted{
      // The launch or the worker is at fault, and would fail again.
      {"REASON_TASK_INVALID", kLaunchFailed},
      {"REASON_TASK_UNAUTHORIZED", kLaunchFailed},
      {"REASON_TASK_GROUP_INVALID", kLaunchFailed},
      {"REASON_TASK_GROUP_UNAUTHORIZED", kLaunchFailed},
      {"REASON_INVALID_FRAMEWORKID", kLaunchFailed},
      {"REASON_CONTAINER_LAUNCH_FAILED", kLaunchFailed},
      {"REASON_EXECUTOR_TERMINATED", kLaunchFailed},  // Also for a Unix user that the agent lacks.
      {"REASON_EXECUTOR_UNREGISTERED", kLaunchFailed},
      {"REASON_EXECUTOR_REGISTRATION_TIMEOUT", kLaunchTimeout},
      {"REASON_COMMAND_EXECUTOR_FAILED", kExited},
      {"REASON_IO_SWITCHBOARD_EXITED", kExited},
      {"REASON_MAX_COMPLETION_TIME_REACHED", kExited},
      {"REASON_CONTAINER_LIMITATION", kExited},
      {"REASON_CONTAINER_LIMITATION_MEMORY", kOutOfMemory},
      {"REASON_CONTAINER_LIMITATION_DISK", kOutOfDisk},
      // The cluster changed under it, so it is ours to retry.
      {"REASON_INVALID_OFFERS", kLaunchLost},
      {"REASON_RESOURCES_UNKNOWN", kLaunchLost},
      {"REASON_GC_ERROR", kLaunchLost},
      {"REASON_MASTER_DISCONNECTED", kLaunchLost},
      {"REASON_AGENT_DISCONNECTED", kAgentLost},
      {"REASON_AGENT_REMOVED", kAgentLost},
      {"REASON_AGENT_REMOVED_BY_OPERATOR", kAgentLost},
      {"REASON_AGENT_RESTARTED", kAgentLost},
      {"REASON_AGENT_UNKNOWN", kAgentLost},
      {"REASON_EXECUTOR_REREGISTRATION_TIMEOUT", kAgentLost},
      {"REASON_CONTAINER_UPDATE_FAILED", kAgentLost},
      {"REASON_AGENT_DRAINING", kDrained},
      {"REASON_CONTAINER_PREEMPTED", kPreempted},
      {"REASON_TASK_KILLED_DURING_LAUNCH", kKilled},
      {"REASON_FRAMEWORK_REMOVED", kFrameworkRemoved}};
  const auto found = sorted.find(reason);
  return found == sorted.end() ? std::nullopt : std::optional(found->second);
}

// An agent that keeps its id over a reboot reports its tasks as failed, and only this text tells them apart.
bool is_gone_with_reboot(const event::Update& update) {
  return update.reason == "REASON_EXECUTOR_TERMINATED" &&
         update.message.find("Abnormal executor termination: unknown container") != std::string::npos;
}

EndReason reason_of(const event::Update& update, bool has_run) {
  if (update.state == TaskState::kFinished) return kCompleted;
  if (update.state == TaskState::kKilled && update.healthy == false) return kUnhealthy;
  if (has_run && is_gone_with_reboot(update)) return kAgentLost;
  if (const std::optional<EndReason> sorted = sort_reason(update.reason))
    return *sorted == kLaunchFailed && has_run ? kExited : *sorted;
  switch (update.state) {
    case TaskState::kFailed: return kExited;
    case TaskState::kError: return kLaunchFailed;
    case TaskState::kKilled: return kKilled;
    default: return has_run ? kAgentLost : kLaunchLost;
  }
}

// True only where Mesos leaves no doubt. A launch that it merely knows nothing of may have run.
bool never_started(const event::Update& update, EndReason reason) {
  // The master says this of a task only while its agent is registered, and would have reported it.
  const bool agent_lacks_it = update.state == TaskState::kGone && update.reason == "REASON_RECONCILIATION";
  return update.state == TaskState::kDropped || update.state == TaskState::kError || agent_lacks_it ||
         reason == kLaunchFailed || reason == kLaunchTimeout ||
         update.reason == "REASON_TASK_KILLED_DURING_LAUNCH";
}

WorkerState state_of(TaskState state, EndReason reason) {
  if (reason == kCompleted) return WorkerState::kFinished;
  if (reason == kAgentLost) return WorkerState::kLost;
  const bool is_at_fault = state == TaskState::kFailed || state == TaskState::kError ||
                           reason == kUnhealthy || (state == TaskState::kDropped && reason == kLaunchFailed);
  return is_at_fault ? WorkerState::kFailed : WorkerState::kLost;
}

std::string describe_end(EndReason reason, const event::Update& update, const WorkerRecord& worker) {
  const std::string said = message_of(update);
  switch (reason) {
    case kUnhealthy: return "killed by its health check: " + worker.message;
    case kOutOfMemory:
      return fmt::format("out of memory: it was killed at its limit of {}; raise memory, or make it use less",
                         format_size(worker.mem / kUnit * kMiB));
    case kLaunchTimeout:
      return said + "; a long fetch or pull needs a larger --executor_registration_timeout on the agents";
    case kDrained: return "its agent was drained: " + said;
    default: break;
  }
  if (is_gone_with_reboot(update)) return "its agent restarted without it: " + said;
  // Mesos puts the cause last, after a very long path.
  const size_t user = said.rfind("No such user");
  if (user == std::string::npos) return said;
  return fmt::format(
      "{} on {}; create it there, or name another in the pool's user or the gateway's mesos.user",
      said.substr(user), worker.agent->hostname);
}

// Mesos seldom says which download failed, and one that nothing answers shows only as a timeout.
std::string explain_download(EndReason reason, const std::string& said, const AgentInfo& agent,
                             const LaunchSettings& settings) {
  const std::string& files = settings.files_url;
  const bool names_own_files = said.find(files) != std::string::npos;
  const bool is_download =
      reason == kLaunchFailed && (names_own_files || said.find("Failed to fetch") != std::string::npos);
  if (files.empty() || (!is_download && reason != kLaunchTimeout)) return "";
  const std::string gateway = files.substr(0, files.rfind('/'));
  const auto names = [&](const char* host) { return gateway.find(host) != std::string::npos; };
  const bool is_on_loopback = names("://127.") || names("://localhost") || names("://[::1]");
  if (is_on_loopback && !agent.ip.empty() && !agent.ip.starts_with("127.")) {
    return fmt::format(
        "; {} fetches from the gateway at {}, which only the gateway's own machine reaches: set listen and "
        "token_file, or advertise_url",
        agent.hostname, gateway);
  }
  if (is_on_loopback && !names_own_files) return "";
  return fmt::format("; {} must reach the gateway at {}, so check advertise_url", agent.hostname, gateway);
}

}  // namespace

std::string message_of(const event::Update& update) {
  return std::string(cut_to(update.message.empty() ? update.reason : update.message, kLongestMessage));
}

Ending ending_of(const event::Update& update, const WorkerRecord& worker, const PoolSpec* spec,
                 const LaunchSettings& settings) {
  const EndReason reason = reason_of(update, worker.has_run());
  std::string message = describe_end(reason, update, worker);
  if (spec != nullptr && reason == kExited) message += explain_exit(*spec, settings, message);
  if (spec != nullptr && worker.agent && fetches_from_gateway(*spec, settings))
    message += explain_download(reason, message, *worker.agent, settings);
  if (reason == kExited && worker.health == Health::kFailing) message += "; before that, " + worker.message;
  return {state_of(update.state, reason), reason, std::move(message), update.uuid.empty(),
          worker.state != WorkerState::kLaunching || !never_started(update, reason)};
}

}  // namespace offergate
