#include "standby.h"

#include <optional>
#include <thread>

namespace offergate::http {
namespace {

// Longer than the default lease, and the loading that follows it.
constexpr Duration kLongestWaitForLeader = 5s;
constexpr Duration kLookForLeaderEvery = 20ms;
// A term that the database has ended takes this long to leave what it knew.
constexpr Duration kLongestWaitForMemory = 500ms;

bool is_answered_by_each(Handler* handler) {
  return handler == get_health || handler == get_metrics || handler == get_openapi ||
         handler == get_dashboard || handler == get_web_file || handler == get_artifact;
}

bool is_change(const Exchange& exchange, Handler* handler) {
  return !contains({"GET", "HEAD"}, exchange.request.method) && handler != plan_pools &&
         handler != resolve_spec && exchange.dry_run() == DryRun::kNo;
}

// A program that acts on what it reads, as a driver does, must not get a state that another leader may have
// left behind.
bool takes_last_known(const Exchange& exchange, Handler* handler) {
  return contains({"GET", "HEAD"}, exchange.request.method) && exchange.request.path.starts_with("/v1/") &&
         handler != get_access &&
         !contains(split(lower(exchange.request.header("cache-control")), ','), "no-cache");
}

net::Response with_age(const Exchange& exchange, const std::function<net::Response()>& answer_here) {
  // Before and after, since an outage may begin or end in between.
  std::optional<Staleness> staleness = exchange.services.core.staleness();
  net::Response response = answer_here();
  if (!staleness) staleness = exchange.services.core.staleness();
  if (staleness && contains({"GET", "HEAD"}, exchange.request.method)) {
    response.headers["Offergate-Stale"] = staleness->name();
    response.headers["Offergate-Age"] = std::to_string(staleness->age / 1s);
  }
  return response;
}

std::optional<net::Response> answer_from_memory(const Exchange& exchange,
                                                const std::function<net::Response()>& answer_here) {
  if (!exchange.services.core.remembers()) return std::nullopt;
  try {
    return with_age(exchange, [&] {
      try {
        return answer_here();
      } catch (const Refusal& refusal) {
        if (refusal.kind() != Refusal::Kind::kNotFound) throw;
        // It has an age too, since what is missing here may have been made since.
        return error_response(404, refusal.messages());
      }
    });
  } catch (const NotLeading&) {
    return std::nullopt;
  }
}

}  // namespace

net::Response answer_or_forward(const Exchange& exchange, Handler* handler,
                                const std::function<net::Response()>& answer_here) {
  const Services& services = exchange.services;
  if (is_answered_by_each(handler)) return answer_here();
  if (services.forwarder == nullptr) return with_age(exchange, answer_here);
  // These two are asked in order to learn of such a change.
  const bool waits = handler != get_status && handler != get_readiness;
  const bool takes_stale = takes_last_known(exchange, handler);
  const auto began = std::chrono::steady_clock::now();
  for (;; std::this_thread::sleep_for(kLookForLeaderEvery)) {
    try {
      if (services.core.leads()) return with_age(exchange, answer_here);
    } catch (const NotLeading&) {
      continue;
    }
    if (auto reply = takes_stale ? answer_from_memory(exchange, answer_here) : std::nullopt)
      return std::move(*reply);
    if (exchange.is_forwarded) return Forwarder::not_leading();
    const std::string store_problem = services.core.store_problem();
    const bool has_store = store_problem.empty();
    std::string miss;
    // A gateway that cannot take over is not ready, even while it still reaches the leader.
    if (has_store || handler != get_readiness) {
      // One that has the database will soon know a leader, and so wants no former leader's memory.
      const auto kind = is_change(exchange, handler) ? Forwarder::Kind::kChange
                        : takes_stale && !has_store  ? Forwarder::Kind::kAnyRead
                                                     : Forwarder::Kind::kFreshRead;
      if (auto reply = services.forwarder->send(exchange.request, exchange.caller, kind, miss))
        return std::move(*reply);
    }
    const Duration patience = has_store ? kLongestWaitForLeader : takes_stale ? kLongestWaitForMemory : 0ms;
    if (waits && std::chrono::steady_clock::now() - began < patience) continue;
    const std::string& problem = has_store ? miss : store_problem;
    return handler == get_status ? status_without_leader(exchange, problem) : error_response(503, {problem});
  }
}

}  // namespace offergate::http
