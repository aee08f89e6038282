#include "quotas.h"

#include <algorithm>

#include "allocator.h"
#include "offergate/base/error.h"
#include "role_names.h"

namespace offergate::local {
namespace {

// A reservation counts whether or not it is in use, so it must not count again in an offer or a task.
Amounts unreserved_scalars(const ResourceBag& resources) {
  Amounts sum;
  for (const Term& term : resources.entries()) {
    if (term.role.empty() && term.value.scalar > 0) sum.add(term.name, term.value.scalar);
  }
  return sum;
}

bool is_within(const Limits& limits, const Amounts& amounts) {
  return std::all_of(limits.begin(), limits.end(),
                     [&](const auto& limit) { return amounts.get(limit.first) <= limit.second; });
}

void set_quota(Cluster& cluster, const QuotaConfig& config) {
  cluster.quota_has_new_room = true;
  if (config.limits.empty()) {
    cluster.quotas.erase(config.role);
    return;
  }
  Quota& quota = cluster.quotas[config.role] = {config.limits, consumed_by(cluster, config.role)};
  const auto counts = [&](const Offer& offer) { return top_role(offer.role->name) == config.role; };
  for (const auto& [id, offer] : cluster.offers) {
    if (counts(offer)) quota.charged += unreserved_scalars(offer.resources);
  }
  // Each rescinded offer is refunded before the next is looked at.
  rescind_offers(
      cluster, [&](const Offer& offer) { return counts(offer) && !is_within(quota.limits, quota.charged); });
}

}  // namespace

void update_quotas(Cluster& cluster, const std::vector<QuotaConfig>& configs, bool force) {
  for (const QuotaConfig& config : configs) {
    if (!force && !is_within(config.limits, consumed_by(cluster, config.role)))
      reject("role {} has more than these limits allow; raise them, or set 'force'", quote(config.role));
  }
  for (const QuotaConfig& config : configs) set_quota(cluster, config);
}

Amounts consumed_by(const Cluster& cluster, std::string_view role) {
  Amounts sum;
  for (const Agent& agent : cluster.agents) {
    for (const Term& term : agent.spec.resources.entries()) {
      if (top_role(term.role) == role && term.value.scalar > 0) sum.add(term.name, term.value.scalar);
    }
  }
  for (const auto& [key, task] : cluster.tasks) {
    if (!task.ended && top_role(task.role) == role) sum += unreserved_scalars(task.resources);
  }
  return sum;
}

void cut_to_quota(const Cluster& cluster, std::string_view role, ResourceBag& resources) {
  const auto found = cluster.quotas.find(role);
  if (found == cluster.quotas.end()) return;
  const Amounts unreserved = unreserved_scalars(resources);
  for (const auto& [name, limit] : found->second.limits) {
    const Milli excess = unreserved.get(name) - std::max<Milli>(0, limit - found->second.charged.get(name));
    if (excess > 0) resources.take(Term{name, "", Value::of_scalar(excess)});
  }
}

void charge_quota(Cluster& cluster, std::string_view role, const ResourceBag& resources) {
  const auto found = cluster.quotas.find(top_role(role));
  if (found != cluster.quotas.end()) found->second.charged += unreserved_scalars(resources);
}

void refund_quota(Cluster& cluster, std::string_view role, const ResourceBag& resources) {
  const auto found = cluster.quotas.find(top_role(role));
  if (found == cluster.quotas.end()) return;
  found->second.charged -= unreserved_scalars(resources);
  cluster.quota_has_new_room = true;
}

}  // namespace offergate::local
