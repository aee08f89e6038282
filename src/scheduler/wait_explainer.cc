#include "decide.h"
#include "offergate/scheduler/insight.h"

namespace offergate {
namespace {

using enum Wait::Cause;

// The master makes its offers about once a second.
constexpr Duration kOrdinaryWaitForOffers = 5s;

// What keeps a pool out of the queue, or its queue from the master.
std::optional<Wait> cause_before_queue(const PoolView& pool, const ClusterView& cluster) {
  const PoolRecord& record = pool.record;
  if (pool.hindrance == Hindrance::kInvalid) return Wait{kInvalid};
  if (cluster.link.state != LinkState::kSubscribed) return Wait{kDisconnected};
  if (!cluster.last_offer_by_role.contains(record.spec->role)) return Wait{kRole};
  if (!pool.hindrance) return std::nullopt;
  // In the order of Hindrance.
  constexpr std::array kCauses{kInvalid, kBackoff, kVictimsStopping, kLastRunStopping};
  return Wait{.cause = kCauses.at(static_cast<size_t>(*pool.hindrance)), .until = record.backoff_until};
}

}  // namespace

struct WaitExplainer::Parts {
  const ClusterView& cluster;
  const SchedulerSettings settings;
  std::map<std::string, NodeList> room_by_role;
};

WaitExplainer::WaitExplainer(const ClusterView& cluster, const PlacementPolicy& policy)
    : parts_(std::make_unique<Parts>(Parts{cluster, {.placement = policy}})) {}
WaitExplainer::~WaitExplainer() = default;

std::vector<Reason> WaitExplainer::why(const PoolView& pool) {
  if (!pool.work) return {};
  const ClusterView& cluster = parts_->cluster;
  if (const std::optional<Wait> wait = cause_before_queue(pool, cluster))
    return describe(*wait, *pool.blueprint, cluster, &pool.record);
  const std::string& role = pool.record.spec->role;
  auto room = parts_->room_by_role.find(role);
  if (room == parts_->room_by_role.end())
    room = parts_->room_by_role.emplace(role, free_room(cluster, role)).first;
  const Decision decision = decide(Question::kReasons, {parts_->settings,
                                                        cluster.now,
                                                        room->second,
                                                        {&*pool.work, 1},
                                                        {},
                                                        cluster.reservations,
                                                        cluster.allowances,
                                                        cluster.is_capacity,
                                                        cluster.last_offer_by_role.at(role)});
  std::vector<Reason> reasons = describe(decision.waits.at(0), *pool.blueprint, cluster, &pool.record);
  for (Reason& reason : reasons) {
    if (reason.reason == "no_offers" && cluster.now - pool.waiting_since < kOrdinaryWaitForOffers)
      reason.message = "the master has been asked for an offer";
  }
  describe_rivals(pool, decision.waits.at(0), reasons);
  describe_claims(pool, cluster.now, reasons);
  return reasons;
}

std::string WaitExplainer::message_of(const ApplicationView& application) {
  std::vector<std::string> parts;
  if (!application.message.empty()) parts.push_back(application.message);
  if (const std::vector<Reason> reasons = why(application.jobmanagers); !reasons.empty())
    parts.push_back("the JobManager waits: " + reasons.front().message);
  if (const std::vector<Reason> reasons = why(application.taskmanagers); !reasons.empty())
    parts.push_back("a TaskManager waits: " + reasons.front().message);
  return join(parts, "; ");
}

}  // namespace offergate
