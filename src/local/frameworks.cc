#include "frameworks.h"

#include <algorithm>

#include "allocator.h"
#include "events.h"
#include "launch.h"
#include "maintenance.h"
#include "offergate/base/error.h"
#include "tasks.h"

namespace offergate::local {
namespace {

constexpr size_t kRemovedFrameworksKept = 1000;

void disconnect(Cluster& cluster, Framework& framework) {
  if (!framework.stream) return;
  std::exchange(framework.stream, nullptr)->close();
  framework.disconnected_at = cluster.now;
  rescind_offers(cluster, [&](const Offer& offer) { return offer.framework == &framework; });
  framework.roles.clear();
  framework.notices.clear();
  framework.inverse_offers.clear();
}

void remove(Cluster& cluster, Framework& framework) {
  disconnect(cluster, framework);
  abandon_tasks(cluster, framework);
  if (cluster.removed_frameworks.size() == kRemovedFrameworksKept) cluster.removed_frameworks.pop_front();
  cluster.frameworks.erase(cluster.removed_frameworks.emplace_back(framework.id));
}

void send_heartbeat(const Cluster& cluster, Framework& framework) {
  framework.stream->send(kHeartbeatEvent);
  framework.next_heartbeat = cluster.now + cluster.heartbeat;
}

std::string subscription_fault(const Cluster& cluster, const Call& call) {
  if (!call.framework.fault.empty()) return call.framework.fault;
  const auto& removed = cluster.removed_frameworks;
  if (std::find(removed.begin(), removed.end(), call.framework_id) != removed.end())
    return "Framework has been removed";
  const auto known = cluster.frameworks.find(call.framework_id);
  if (known != cluster.frameworks.end() && known->second.info.principal != call.framework.principal)
    return "Changing framework's principal is not allowed.";
  return "";
}

Framework& caller_of(Cluster& cluster, const Call& call, const std::string& stream_id) {
  const auto found = cluster.frameworks.find(call.framework_id);
  if (found == cluster.frameworks.end()) reject("Framework cannot be found");
  Framework& framework = found->second;
  if (!framework.stream) refuse(Refusal::Kind::kForbidden, "Framework is not subscribed");
  if (stream_id.empty()) reject("All non-subscribe calls should include the 'Mesos-Stream-Id' header");
  if (stream_id != framework.stream->id()) {
    reject(
        "The stream ID '{}' included in this request didn't match the stream ID currently associated with "
        "framework ID {}",
        stream_id, framework.id);
  }
  return framework;
}

}  // namespace

std::shared_ptr<Stream> subscribe(Cluster& cluster, const Call& call) {
  auto stream = std::make_shared<Stream>(random_uuid());
  if (const std::string fault = subscription_fault(cluster, call); !fault.empty()) {
    stream->send(error_event(fault));
    stream->close();
    return stream;
  }
  // An id that this master never gave is welcome: it comes from before a restart.
  const std::string id = call.framework_id.empty()
                             ? fmt::format("{}-{:04}", cluster.id, cluster.frameworks_made++)
                             : call.framework_id;
  const auto [place, is_new] = cluster.frameworks.try_emplace(id, Framework{.id = id});
  Framework& framework = place->second;
  if (framework.stream) framework.stream->send(error_event("Framework failed over"));
  disconnect(cluster, framework);
  const std::string user = is_new ? call.framework.user : framework.info.user;
  framework.info = call.framework;
  framework.info.user = user;
  framework.stream = stream;
  for (const std::string& role : framework.info.roles)
    framework.roles.push_back({role, ++cluster.last_serial, contains(call.roles, role)});
  stream->send(subscribed_event(cluster, framework));
  send_heartbeat(cluster, framework);
  resend_updates(cluster, framework);
  queue_all_agents(cluster);
  return stream;
}

void serve_call(Cluster& cluster, Call call, const std::string& stream_id) {
  Framework& framework = caller_of(cluster, call, stream_id);
  switch (call.type) {
    case Call::Type::kSubscribe: return;
    case Call::Type::kTeardown: return remove(cluster, framework);
    case Call::Type::kAccept: return accept_offers(cluster, framework, std::move(call));
    case Call::Type::kDecline:
      for (const std::string& id : call.offer_ids) {
        if (auto offer = redeem(cluster, framework, id)) give_back(cluster, std::move(*offer), call.refuse);
      }
      return;
    case Call::Type::kAcceptInverseOffers:
    case Call::Type::kDeclineInverseOffers: return answer_inverse_offers(cluster, framework, call);
    case Call::Type::kRevive: return revive(cluster, framework, call.roles);
    case Call::Type::kSuppress: return suppress(framework, call.roles);
    case Call::Type::kKill: return kill_task(cluster, framework, call.tasks.front(), call.kill_grace);
    case Call::Type::kAcknowledge: return acknowledge(cluster, framework, call.tasks.front(), call.uuid);
    case Call::Type::kReconcile: return reconcile(cluster, framework, call.tasks);
  }
}

void hang_up(Cluster& cluster, const Stream& stream) {
  for (auto& [id, framework] : cluster.frameworks) {
    if (framework.stream.get() == &stream) disconnect(cluster, framework);
  }
}

void run_round(Cluster& cluster) {
  for (auto next = cluster.frameworks.begin(); next != cluster.frameworks.end();) {
    Framework& framework = (next++)->second;
    if (framework.stream) {
      if (framework.next_heartbeat <= cluster.now) send_heartbeat(cluster, framework);
    } else if (framework.disconnected_at + framework.info.failover_timeout <= cluster.now) {
      remove(cluster, framework);
    }
  }
  resend_overdue_updates(cluster);
  begin_round(cluster);
  send_inverse_offers(cluster);
}

}  // namespace offergate::local
