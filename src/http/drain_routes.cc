#include <algorithm>

#include "exchange.h"
#include "offergate/scheduler/insight.h"
#include "pool_status.h"
#include "previews.h"
#include "routes.h"
#include "viewer.h"

// Drains, and how far one has come.
namespace offergate::http {
namespace {

constexpr Duration kTimeForFirstLook = 5s;

struct Progress {
  const char* name;
  std::string message;
};

Progress blocked(std::string message) { return {"blocked", std::move(message)}; }

Progress progress_of_replacement(const PoolView& pool, WaitExplainer& explainer) {
  std::vector<Reason> reasons = explainer.why(pool);
  // That the drained host itself is closed is no news, unless the pool may use no other.
  const bool is_pinned = std::ranges::all_of(reasons, [](const Reason& reason) {
    return reason.reason == "cordoned" || reason.reason == "constraint";
  });
  std::ranges::stable_partition(reasons, [&](const Reason& reason) {
    return is_pinned || reason.reason != "cordoned" || reason.agents > 1;
  });
  if (!reasons.empty()) return {"waiting", "its replacement waits: " + reasons.front().message};
  if (!pool.why_not_ready.empty()) return {"moving", "its replacement is not ready: " + pool.why_not_ready};
  return {"moving", "it stops once its replacement is ready"};
}

Progress progress_of_application(const ApplicationView& application, WaitExplainer& explainer) {
  if (application.phase == Phase::kStarting)
    return {"waiting", "its application moves once the job runs: " + explainer.message_of(application)};
  if (application.phase == Phase::kRunning && !application.record.savepoints.error.empty())
    return {"waiting", "its application moves once a savepoint succeeds, and the last one failed: " +
                           application.record.savepoints.error};
  return {"moving", "its application stops with a savepoint, and starts again elsewhere"};
}

Progress progress_of(const HostView::Resident& resident, const HostView& host, WaitExplainer& explainer) {
  const WorkerRecord& worker = resident.worker.record;
  switch (resident.departure) {
    case Departure::kStopping: return {"stopping", worker.message};
    case Departure::kByReplacement: return progress_of_replacement(host.pools.at(worker.pool), explainer);
    case Departure::kWithGang: return {"moving", "its gang restarts together"};
    case Departure::kWithApplication:
      return progress_of_application(host.applications.at(resident.worker.application), explainer);
    case Departure::kByFlink: return {"moving", "its JobManager is told to give it up, and asks for another"};
    case Departure::kAfterLaunch: return {"waiting", "it is still being launched, and moves once it runs"};
    case Departure::kAfterReturn:
      return {"waiting", "its agent is unreachable; it moves when that returns, or after unreachable_grace"};
    default: return blocked(why_it_stays(resident.departure));
  }
}

// All workers of a pool that leave in the same way have come equally far, and a wait is costly to explain.
class DrainReport {
 public:
  DrainReport(const Exchange& exchange, const HostView& host, const ClusterView& cluster)
      : host_(host), explainer_(cluster, exchange.services.settings.placement) {
    for (const HostView::Resident& resident : host.workers) {
      const WorkerView& worker = resident.worker;
      Json& item = add(worker.record.id, worker.record.pool, progress(resident));
      item["message"] = Viewer(exchange, worker.record.owner).text(item.at("message").get<std::string>());
      if (!worker.application.empty()) item["application"] = worker.application;
    }
    for (const std::string& id : host.orphans) add(id, "", blocked("it is an orphan; adopt it, or kill it"));
  }

  Json finish() && {
    Json reply{{"hostname", host_.hostname},
               {"draining", host_.drained_since.has_value()},
               {"cordoned", host_.is_cordoned || host_.drained_since},
               {"empty", workers_.empty()},
               {"cannot_move", blocked_}};
    if (host_.drained_since) reply["since"] = format_time(*host_.drained_since);
    reply["workers"] = std::move(workers_);
    return reply;
  }

 private:
  Progress progress(const HostView::Resident& resident) {
    if (resident.departure == Departure::kStopping) return progress_of(resident, host_, explainer_);
    const auto gate = std::ranges::find(host_.drain.gates, resident.holder, &Gate::holder);
    const bool lacks_room =
        !stays(resident.departure) && gate != host_.drain.gates.end() && !gate->lack.empty();
    const bool is_replaced_first = resident.departure == Departure::kByReplacement;
    if (lacks_room && !is_replaced_first)
      return blocked("it runs on until it could start again elsewhere, since " + gate->lack);
    if (!resident.must_leave && !stays(resident.departure))
      return {"waiting", lacks_room ? "a drain would move it only once there is room, since " + gate->lack
                                    : "a drain would move it"};
    const auto [known, is_new] = known_.try_emplace({resident.worker.record.pool, resident.departure});
    if (is_new) known->second = progress_of(resident, host_, explainer_);
    return known->second;
  }

  Json& add(const std::string& id, const std::string& pool, const Progress& progress) {
    blocked_ += progress.name == std::string_view("blocked") ? 1 : 0;
    return workers_.emplace_back(
        Json{{"id", id}, {"pool", pool}, {"progress", progress.name}, {"message", progress.message}});
  }

  const HostView& host_;
  WaitExplainer explainer_;
  std::map<std::pair<std::string, Departure>, Progress> known_;
  Json workers_ = Json::array();
  int blocked_ = 0;
};

Json report_drain(const Exchange& exchange, HostView host, const ClusterView& cluster) {
  // The core looks for room only once the workers must leave, and takes a moment for it.
  if (!host.drained_since || cluster.now - *host.drained_since < kTimeForFirstLook)
    weigh_gates(exchange, host.drain);
  Json reply = DrainReport(exchange, host, cluster).finish();
  reply["doubts"] =
      cluster.link.state == LinkState::kSubscribed ? Json::array() : Json(doubts_about(exchange, cluster));
  return reply;
}

net::Response set_drain(const Exchange& exchange, bool drained) {
  if (exchange.is_dry_run())
    return rehearse(
        exchange, [&](Core& core, const Intent& intent) { core.set_drain(exchange.id(), drained, intent); });
  const auto [host, changed, cluster] = exchange.write_agent([&](Core& core) {
    // The end of a drain may make a host unknown.
    const std::string hostname = core.host(exchange.id()).hostname;
    const bool is_news = core.set_drain(hostname, drained, exchange.caller.name);
    return std::tuple(core.host_named(hostname), is_news, core.cluster());
  });
  Json reply = report_drain(exchange, host, cluster);
  reply["changed"] = changed;
  return json_response(reply);
}

}  // namespace

net::Response get_drain(const Exchange& exchange) {
  exchange.offer_view();
  const auto [host, cluster] =
      exchange.read([&](Core& core) { return std::pair(core.host(exchange.id()), core.cluster()); });
  return json_response(report_drain(exchange, host, cluster));
}

net::Response start_drain(const Exchange& exchange) { return set_drain(exchange, true); }

net::Response end_drain(const Exchange& exchange) { return set_drain(exchange, false); }

}  // namespace offergate::http
