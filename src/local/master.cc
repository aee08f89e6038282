#include "offergate/local/master.h"

#include <spdlog/spdlog.h>

#include "agent_api.h"
#include "allocator.h"
#include "deactivation.h"
#include "events.h"
#include "frameworks.h"
#include "gate.h"
#include "listings.h"
#include "maintenance.h"
#include "offergate/base/error.h"
#include "offergate/net/server.h"
#include "process_runner.h"
#include "quotas.h"
#include "tasks.h"

namespace offergate::local {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration kRound = 200ms;
// The server looks whether a stream's reader is still there each time the stream returns.
constexpr Duration kStreamPatience = 100ms;
constexpr size_t kLargestCall = size_t{64} << 20;

std::vector<AgentSpec> agents_of(const MasterOptions& options) {
  if (options.agents_file.empty()) return {this_machine(options.data_dir.empty() ? "." : options.data_dir)};
  const std::string text = read_text_file(options.agents_file);
  return within(options.agents_file.string(), [&] { return parse_agents(text); });
}

net::Response operate(Cluster& cluster, const OperatorCall& call) {
  switch (call.type) {
    case OperatorCall::Type::kGetAgents: return {200, agents_reply(cluster), "application/json"};
    case OperatorCall::Type::kUpdateMaintenanceSchedule: schedule_maintenance(cluster, call.schedule); break;
    case OperatorCall::Type::kUpdateQuota: update_quotas(cluster, call.quotas, call.force); break;
    case OperatorCall::Type::kDeactivateAgent: deactivate_agent(cluster, call.agent_id); break;
    case OperatorCall::Type::kReactivateAgent: reactivate_agent(cluster, call.agent_id); break;
    case OperatorCall::Type::kDrainAgent: drain_agent(cluster, call.agent_id, call.longest_grace); break;
    case OperatorCall::Type::kMarkAgentGone: mark_agent_gone(cluster, call.agent_id); break;
    case OperatorCall::Type::kReadFile: break;  // An agent's call, which needs no cluster.
  }
  return {200};
}

}  // namespace

void check_agents_file(const std::filesystem::path& file) { agents_of({.agents_file = file}); }

struct Master::Parts {
  explicit Parts(MasterOptions given) : options(std::move(given)) {
    if (!options.data_dir.empty()) std::filesystem::create_directories(options.data_dir);
    std::vector<AgentSpec> agents = agents_of(options);
    server.emplace(net::ServerOptions{
        .host = options.host, .port = options.port, .largest_body = kLargestCall, .on_error = plain_reply});
    if (options.run_processes) {
      runner.emplace(options.data_dir, options.supervisor, [this](uint64_t key, const Report& report) {
        act([&] { take_report(*cluster, key, report); });
      });
    }
    cluster.emplace(std::move(agents), server->endpoint(), options.heartbeat, runner ? &*runner : nullptr);
    cluster->before_launch = [this](const Agent& agent) { open_agent_api(agent); };
    allocator = std::thread([this] { keep_allocating(); });
    server->start([this](const net::Request& request) { return handle(request); });
  }

  ~Parts() {
    act([&] {
      stopping = true;
      for (const auto& [id, framework] : cluster->frameworks) {
        if (framework.stream) framework.stream->close();
      }
    });
    allocator.join();
    // Tasks first: the server may have to wait for a client that does not read.
    runner.reset();
    server.reset();
    agent_servers.clear();
  }

  // Calendar time that never jumps.
  Time now() const { return started_on + std::chrono::floor<Duration>(Clock::now() - started_at); }

  // Runs `step` on the cluster. False, with nothing done, once the master is stopping.
  template <typename Step>
  bool act(const Step& step) {
    const std::lock_guard lock(mutex);
    if (stopping) return false;
    cluster->now = now();
    step();
    if (stopping || !cluster->to_offer.empty()) wake.notify_one();
    return true;
  }

  void keep_allocating() {
    for (Clock::time_point next_round = Clock::now();;) {
      std::unique_lock lock(mutex);
      wake.wait_until(lock, next_round, [&] { return stopping || !cluster->to_offer.empty(); });
      if (stopping) return;
      cluster->now = now();
      if (Clock::now() >= next_round) {
        run_round(*cluster);
        next_round = Clock::now() + std::clamp(options.heartbeat, Duration(1), kRound);
      }
      allocate(*cluster);
      const bool has_more = !cluster->to_offer.empty();
      lock.unlock();
      // A mutex is not fair: without a pause, calls would wait until a large cluster is all offered.
      if (has_more) std::this_thread::sleep_for(100us);
    }
  }

  // An agent's API is at its own address, on the master's port. Only an agent that runs a task needs one.
  void open_agent_api(const Agent& agent) {
    const net::Endpoint& master = cluster->endpoint;
    if (agent.ip == master.host || agent_servers.contains(agent.ip)) return;
    try {
      agent_servers
          .try_emplace(agent.ip,
                       net::ServerOptions{.host = agent.ip, .port = master.port, .on_error = plain_reply})
          .first->second.start([this](const net::Request& request) { return handle(request); });
    } catch (const Refusal& refusal) {
      spdlog::warn("the logs of agent {} cannot be served: {}", printable(agent.spec.hostname),
                   refusal.what());
    }
  }

  net::Response handle(const net::Request& request) {
    if (auto reply = screen_caller(request, options)) return std::move(*reply);
    try {
      std::optional<net::Response> reply = serve_file_route(request, options);
      if (is_listing(request)) act([&] { reply = serve_listing(*cluster, request); });
      if (!reply) reply = screen_call(request);
      if (!reply) reply = request.path == kOperatorPath ? serve_operator(request) : serve_scheduler(request);
      return reply ? std::move(*reply) : plain_reply(503, "The master is stopping");
    } catch (const Refusal& refusal) {
      if (refusal.kind() == Refusal::Kind::kNotFound) return plain_reply(404, "");
      return plain_reply(refusal.kind() == Refusal::Kind::kForbidden ? 403 : 400, refusal.what());
    }
  }

  std::optional<net::Response> serve_operator(const net::Request& request) {
    const OperatorCall call = read_operator_call(request.body);
    if (call.type == OperatorCall::Type::kReadFile) return serve_read_file(call, options.data_dir);
    std::optional<net::Response> reply;
    act([&] { reply = operate(*cluster, call); });
    return reply;
  }

  std::optional<net::Response> serve_scheduler(const net::Request& request) {
    Call call = read_call(request.body);
    const std::string stream_id = request.header("mesos-stream-id");
    if (call.type != Call::Type::kSubscribe) {
      if (!act([&] { serve_call(*cluster, std::move(call), stream_id); })) return std::nullopt;
      return net::Response{202};
    }
    const std::string& principal = call.framework.principal;
    if (!options.principal.empty() && !principal.empty() && principal != options.principal) {
      reject(
          "Failed to validate scheduler::Call: Authenticated principal '{}' does not match principal '{}' "
          "set "
          "in `FrameworkInfo`",
          options.principal, principal);
    }
    if (!stream_id.empty()) reject("Subscribe calls should not include the 'Mesos-Stream-Id' header");
    std::shared_ptr<Stream> stream;
    if (!act([&] { stream = subscribe(*cluster, call); })) return std::nullopt;
    return net::Response{
        .content_type = "application/json",
        .headers = {{"Mesos-Stream-Id", stream->id()}},
        .stream =
            [stream](const net::Sink& sink) {
              const std::optional<std::string> records = stream->take(kStreamPatience);
              return records && (records->empty() || sink(*records));
            },
        .guard = {stream.get(), [this, stream](void*) { act([&] { hang_up(*cluster, *stream); }); }}};
  }

  const MasterOptions options;
  const Time started_on = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  const Clock::time_point started_at = Clock::now();

  std::mutex mutex;  // Guards `stopping`, `cluster` and `agent_servers`.
  std::condition_variable wake;
  bool stopping = false;
  std::optional<Cluster> cluster;
  std::map<std::string, net::Server> agent_servers;  // By address.

  std::optional<net::Server> server;
  std::optional<ProcessRunner> runner;
  std::thread allocator;
};

Master::Master(MasterOptions options) {
  if (!net::is_loopback(options.host)) {
    reject("the built-in master runs commands, so it listens on loopback only; use 127.0.0.1 in place of {}",
           quote(options.host));
  }
  if (options.run_processes && options.data_dir.empty())
    reject("the built-in master has no folder for its sandboxes; name a data directory");
  try {
    parts_ = std::make_unique<Parts>(std::move(options));
  } catch (const std::filesystem::filesystem_error& error) {
    reject("cannot use {}: {}; name a data directory that can be written", error.path1().string(),
           error.code().message());
  }
}

Master::~Master() = default;

const net::Endpoint& Master::endpoint() const { return parts_->server->endpoint(); }

}  // namespace offergate::local
