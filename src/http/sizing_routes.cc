#include <map>

#include "exchange.h"
#include "offergate/codec/pool_json.h"
#include "offergate/http/dry_run.h"
#include "ownership.h"
#include "previews.h"
#include "routes.h"
#include "view_json.h"

// Routes that work sizes and placements out, and store nothing.
namespace offergate::http {
namespace {

constexpr size_t kLargePlanBytes = 256 << 10;
constexpr size_t kMostRefusals = 20;

Json render_process(const ProcessSpec& process) {
  const Json bytes{{"framework_heap", process.framework_heap},
                   {"framework_off_heap", process.framework_off_heap},
                   {"task_heap", process.task_heap},
                   {"task_off_heap", process.task_off_heap},
                   {"network", process.network},
                   {"managed", process.managed},
                   {"metaspace", process.metaspace},
                   {"overhead", process.overhead},
                   {"total_flink", process.total_flink()},
                   {"total_process", process.total_process()}};
  return {{"cpu", process.cpu},
          {"slots", process.slots},
          {"extended", process.extended},
          {"bytes", bytes},
          {"jvm_args", join(process.jvm_args(), " ")},
          {"dynamic_configs", process.dynamic_configs()}};
}

// What a pool asks for before rounding.
Json render_spec(const Sizing& sizing) {
  Json spec{{"cpus", json_number(sizing.cpus)}, {"memory", format_size(sizing.memory_bytes)}};
  if (!sizing.process) return spec;
  const ProcessSpec& process = *sizing.process;
  spec["slots"] = process.slots;
  spec["worker"] = {{"task_heap", format_size(process.task_heap)},
                    {"task_off_heap", format_size(process.task_off_heap)},
                    {"network", format_size(process.network)},
                    {"managed", format_size(process.managed)}};
  return spec;
}

}  // namespace

net::Response plan_pools(const Exchange& exchange) {
  const Services& services = exchange.services;
  // An idle gateway knows no agent until it looks.
  exchange.offer_view();
  const Turns::Turn turn = services.plans.take(exchange.party());
  Turns::Turn large_turn;
  if (exchange.request.body.size() > kLargePlanBytes)
    large_turn = services.large_plans.take(exchange.party());
  std::vector<std::string> owners;
  const std::vector<CompiledSpecPtr> pools =
      read_pools_to_plan(exchange.body(), services.settings.admission, kMostWorkersPerPool,
                         [&](const Field& field, PoolSpec& spec) {
                           const Ownership ownership = Ownership::for_plan(exchange, field);
                           ownership.apply_to(spec, field.path().empty() ? "" : field.path() + ".");
                           owners.push_back(ownership.owner());
                         });
  int workers = 0;
  for (const CompiledSpecPtr& pool : pools) workers += pool->spec->count.value_or(1);
  if (workers > kLargePlanWorkers && !large_turn) large_turn = services.large_plans.take(exchange.party());
  auto [view, refusals] = exchange.read([&](Core& core) {
    return std::pair(core.planning_view(), core.refusals_of(pools, owners, kMostRefusals));
  });
  Json rest{{"doubts", doubts_about(exchange, view.cluster)}, {"refusals", Json::array()}};
  for (const PoolRefusal& refusal : refusals)
    rest["refusals"].push_back({{"pool", refusal.pool}, {"message", refusal.message}});
  const Plan plan = dry_run(std::move(view), pools, services.settings.placement, steady_microseconds, owners);
  return {200, plan_to_text(plan, rest), "application/json"};
}

net::Response resolve_spec(const Exchange& exchange) {
  const CompiledSpecPtr compiled =
      admit(read_pool(Field(exchange.body(), "")), exchange.services.settings.admission);
  const Sizing& sizing = compiled->sizing;
  Json reply{{"container", amounts_to_json(sizing.request.scalars)}};
  reply["container"].update(container_size_to_json(sizing.container));
  reply["container"]["ports"] = sizing.request.ports.size();
  if (sizing.process) reply["process"] = render_process(*sizing.process);
  return json_response(reply);
}

net::Response list_container_sizes(const Exchange& exchange) {
  const SizeSteps& steps = exchange.services.settings.admission.steps;
  const std::string memory = exchange.query("memory");
  const std::string cpus = exchange.query("cpus");
  const double cpu_count = cpus.empty() ? 1 : to_number(cpus).value_or(0);
  if (cpu_count <= 0 || cpu_count > 100'000)
    reject("cpus: {} is not a number of CPUs; write it like 1.5", quote(cpus));
  const ContainerSize wanted =
      steps.round_up(memory.empty() ? kMiB : within("memory", [&] { return parse_size(memory); }), cpu_count);
  std::map<std::pair<int64_t, Milli>, std::map<Json, std::vector<std::string>>> pools_by_size;
  for (const CompiledSpecPtr& compiled : exchange.read([](Core& core) { return core.blueprints(false); })) {
    const ContainerSize& size = compiled->sizing.container;
    if (!memory.empty() && size.memory_mib != wanted.memory_mib) continue;
    if (!cpus.empty() && steps.match_cpus && size.cpus != wanted.cpus) continue;
    pools_by_size[{size.memory_mib, size.cpus}][render_spec(compiled->sizing)].push_back(compiled->spec->id);
  }
  Json sizes = Json::array();
  for (const auto& [size, specs] : pools_by_size) {
    Json& item = sizes.emplace_back(container_size_to_json({size.first, size.second}));
    for (const auto& [spec, pools] : specs) item["specs"].emplace_back(spec)["pools"] = pools;
  }
  return json_response({{"sizes", std::move(sizes)}, {"match_cpus", steps.match_cpus}});
}

}  // namespace offergate::http
