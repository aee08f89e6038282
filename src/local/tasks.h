#pragma once

#include "cluster.h"

// A task's life after its launch has been found valid: start, updates, kill and reconciliation.
namespace offergate::local {

// `resources` must already be taken out of `offer`.
void start_task(Cluster& cluster, const Offer& offer, TaskInfo info, ResourceBag resources);
void take_report(Cluster& cluster, uint64_t key, const Report& report);
void kill_task(Cluster& cluster, Framework& framework, const TaskRef& ref, std::optional<Duration> grace);
void kill_tasks_on(Cluster& cluster, const Agent& agent, Duration longest_grace);
// Tells their frameworks that the tasks are gone with the agent, and stops them.
void lose_tasks_on(Cluster& cluster, Agent& agent);
// Stops the tasks of a framework that is about to be removed.
void abandon_tasks(Cluster& cluster, Framework& framework);

// Sends an update that takes no acknowledgement, as TASK_LOST if its state is too new for the framework.
void tell(const Cluster& cluster, const Framework& framework, const TaskRef& ref, Status status);
void acknowledge(Cluster& cluster, Framework& framework, const TaskRef& ref, const std::string& uuid);
void resend_overdue_updates(Cluster& cluster);
void resend_updates(Cluster& cluster, const Framework& framework);
// No task named means all of the framework's.
void reconcile(const Cluster& cluster, const Framework& framework, const std::vector<TaskRef>& refs);

}  // namespace offergate::local
