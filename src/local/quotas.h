#pragma once

#include "cluster.h"

// Roles' limits. As in Mesos, only a top-level role has one. What its descendants hold counts against it, but
// only the role's own offers are cut.
namespace offergate::local {

// Changes all or, when it refuses, none. Rescinds the offers that a new limit leaves no room for.
void update_quotas(Cluster& cluster, const std::vector<QuotaConfig>& configs, bool force);
// The scalars of tasks and reservations, without offers.
Amounts consumed_by(const Cluster& cluster, std::string_view role);

// Cuts the unreserved scalars down to what the role's limit leaves.
void cut_to_quota(const Cluster& cluster, std::string_view role, ResourceBag& resources);
// Resources count from their offer until they are given back or their task ends.
void charge_quota(Cluster& cluster, std::string_view role, const ResourceBag& resources);
void refund_quota(Cluster& cluster, std::string_view role, const ResourceBag& resources);

}  // namespace offergate::local
