#include "standby.h"

#include <thread>

namespace offergate::http {
namespace {

// Longer than the default lease, and the loading that follows it.
constexpr Duration kLongestWaitForLeader = 5s;
constexpr Duration kLookForLeaderEvery = 20ms;

bool is_answered_by_each(Handler* handler) {
  return handler == get_health || handler == get_metrics || handler == get_openapi ||
         handler == get_dashboard || handler == get_web_file || handler == get_artifact;
}

bool is_change(const Exchange& exchange, Handler* handler) {
  return !contains({"GET", "HEAD"}, exchange.request.method) && handler != plan_pools &&
         handler != resolve_spec && exchange.dry_run() == DryRun::kNo;
}

}  // namespace

net::Response answer_or_forward(const Exchange& exchange, Handler* handler,
                                const std::function<net::Response()>& answer_here) {
  const Services& services = exchange.services;
  if (services.forwarder == nullptr || is_answered_by_each(handler)) return answer_here();
  // These two are asked in order to learn of such a change.
  const bool waits = handler != get_status && handler != get_readiness;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitForLeader;
  for (;; std::this_thread::sleep_for(kLookForLeaderEvery)) {
    try {
      if (services.core.leads()) return answer_here();
    } catch (const NotLeading&) {
      continue;
    }
    if (exchange.is_forwarded) return Forwarder::not_leading();
    const std::string store_problem = services.core.store_problem();
    std::string miss;
    // A gateway that cannot take over is not ready, even while it still reaches the leader.
    if (store_problem.empty() || handler != get_readiness) {
      if (auto reply =
              services.forwarder->send(exchange.request, exchange.caller, is_change(exchange, handler), miss))
        return std::move(*reply);
    }
    if (waits && store_problem.empty() && std::chrono::steady_clock::now() < deadline) continue;
    const std::string& problem = store_problem.empty() ? miss : store_problem;
    return handler == get_status ? status_without_leader(exchange, problem) : error_response(503, {problem});
  }
}

}  // namespace offergate::http
