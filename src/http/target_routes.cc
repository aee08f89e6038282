#include "exchange.h"
#include "offergate/codec/object_text.h"
#include "offergate/spec/launch_command.h"
#include "routes.h"

// Prometheus's HTTP service discovery.
namespace offergate::http {
namespace {

// The reply has no pages, but the core's thread copies no more than this at a time.
constexpr size_t kWorkersPerRead = 5000;

bool is_metrics_port(std::string_view name) {
  return name == "metrics" || (name.starts_with("metrics.reporter.") && name.ends_with(".port"));
}

std::string render_target(const WorkerView& view, const std::string& port_name, int port) {
  const WorkerRecord& worker = view.record;
  ObjectText labels;
  labels.put("pool", worker.pool);
  labels.put("worker", worker.id);
  labels.put("hostname", worker.agent->hostname);
  if (!worker.owner.empty()) labels.put("owner", worker.owner);
  if (!view.application.empty()) labels.put("application", view.application);
  labels.put("__meta_offergate_port", port_name);
  ObjectText group;
  group.put_json("targets", "[" + dump_json(address_on(*worker.agent, port)) + "]");
  group.put_json("labels", std::move(labels).finish());
  return std::move(group).finish();
}

}  // namespace

net::Response list_targets(const Exchange& exchange) {
  const WorkerFilter filter{exchange.query("pool"), {WorkerState::kRunning}};
  const std::string wanted = exchange.query("port");
  std::vector<std::string> groups;
  PageQuery query{.limit = kWorkersPerRead};
  for (bool more = true; more;) {
    const Page<WorkerView> page = exchange.read([&](Core& core) { return core.workers(filter, query); });
    for (const WorkerView& worker : page.items) {
      for (const auto& [name, port] : worker.record.ports) {
        if (wanted.empty() ? is_metrics_port(name) : name == wanted)
          groups.push_back(render_target(worker, name, port));
      }
    }
    more = page.more;
    if (more) query.after = page.items.back().record.id;
  }
  return json_text_response("[" + join(groups, ",") + "]");
}

}  // namespace offergate::http
