#include "exchange.h"
#include "offergate/codec/fields.h"
#include "routes.h"
#include "view_json.h"

namespace offergate::http {
namespace {

Json render_worker(const Exchange& exchange, const WorkerView& view, const LinkView& link) {
  const WorkerRecord& worker = view.record;
  Json object;
  object["id"] = worker.id;
  object["pool"] = worker.pool;
  if (!view.application.empty()) object["application"] = view.application;
  object["state"] = name_of(worker.state);
  object["ready"] = worker.is_ready();
  if (is_final(worker.state)) object["reason"] = name_of(worker.reason);
  object["owner"] = worker.owner;
  object["ip"] = worker.agent ? worker.agent->ip : "";
  object["message"] = worker.message;
  object["hostname"] = worker.agent ? worker.agent->hostname : "";
  object["agent_id"] = worker.agent ? worker.agent->id : "";
  object["revision"] = worker.revision;
  object["cpus"] = json_number(from_milli(worker.cpus));
  object["mem"] = json_number(from_milli(worker.mem));
  object["gpus"] = json_number(from_milli(worker.gpus));
  if (worker.rank >= 0) object["rank"] = worker.rank;
  object["moving"] = worker.moving;
  object["draining"] = view.draining;
  Json& ports = object["ports"] = Json::object();
  for (size_t i = 0; i < worker.ports.size(); ++i) {
    const auto& [name, port] = worker.ports[i];
    ports[name.empty() ? fmt::format("PORT{}", i) : name] = port;
  }
  put_time(object, "created_at", worker.created_at);
  put_time(object, "launched_at", worker.launched_at);
  put_time(object, "changed_at", worker.changed_at);
  if (view.maintenance) object["maintenance"] = window_to_json(*view.maintenance);
  if (worker.agent && !exchange.services.has_built_in_master && !link.master_url.empty()) {
    object["sandbox_url"] = fmt::format("{}/#/agents/{}/frameworks/{}/executors/{}/browse", link.master_url,
                                        net::encode_path(worker.agent->id),
                                        net::encode_path(link.framework_id), net::encode_path(worker.id));
  }
  return object;
}

// `change` returns the id of the worker to reply with.
template <typename Change>
net::Response change_worker(const Exchange& exchange, const Change& change) {
  const auto [worker, link] =
      exchange.write([&](Core& core) { return std::pair(core.worker(change(core)), core.link()); });
  return json_response(render_worker(exchange, worker, link));
}

std::vector<WorkerState> states_of(const std::string& names) {
  using enum WorkerState;
  std::vector<WorkerState> states;
  for (const std::string& name : split(names, ',')) {
    if (name == "active") {
      states.insert(states.end(), {kPending, kLaunching, kRunning, kUnreachable});
    } else {
      states.push_back(within("state", [&] { return parse_worker_state(name); }));
    }
  }
  return states;
}

}  // namespace

net::Response add_worker(const Exchange& exchange) {
  const Json body = exchange.body();
  const Field whole(body, "");
  std::string id;
  Fields(whole)
      .on("id",
          [&](const Field& field) {
            id = field.text();
            within(field.path(), [&] { check_id(id); });
          })
      .finish();
  bool created = false;
  net::Response response = change_worker(exchange, [&](Core& core) {
    std::tie(id, created) = core.add_worker(exchange.id(), id, exchange.caller.name);
    return id;
  });
  response.status = created ? 201 : 200;
  return response;
}

net::Response list_workers(const Exchange& exchange) {
  const WorkerFilter filter{exchange.query("pool"), states_of(exchange.query("state")),
                            exchange.query("agent_id")};
  const PageQuery query = exchange.page();
  const auto found =
      exchange.read([&](Core& core) { return std::pair(core.workers(filter, query), core.link()); });
  return json_response(page_to_json("workers", found.first, [&](const WorkerView& worker) {
    return render_worker(exchange, worker, found.second);
  }));
}

net::Response get_worker(const Exchange& exchange) {
  const auto [worker, link] = exchange.worker();
  return json_response(render_worker(exchange, worker, link));
}

net::Response stop_worker(const Exchange& exchange) {
  return change_worker(exchange, [&](Core& core) {
    core.stop_worker(exchange.id(), exchange.caller.name);
    return exchange.id();
  });
}

net::Response list_orphans(const Exchange& exchange) {
  const PageQuery query = exchange.page();
  return json_response(page_to_json("orphans", exchange.read([&](Core& core) { return core.orphans(query); }),
                                    [](const Orphan& orphan) {
                                      Json object{{"id", orphan.id},
                                                  {"agent_id", orphan.agent_id},
                                                  {"hostname", orphan.hostname},
                                                  {"seen_at", format_time(orphan.seen_at)}};
                                      if (orphan.size) object["scalars"] = amounts_to_json(*orphan.size);
                                      return object;
                                    }));
}

net::Response adopt_orphan(const Exchange& exchange) {
  const Json body = exchange.body();
  const Field whole(body, "");
  std::string pool;
  Fields(whole).require("pool", [&](const Field& field) { pool = field.name(); }).finish();
  return change_worker(exchange, [&](Core& core) {
    core.adopt_orphan(exchange.id(), pool, exchange.caller.name);
    return exchange.id();
  });
}

net::Response kill_orphan(const Exchange& exchange) {
  return change_worker(exchange, [&](Core& core) {
    core.kill_orphan(exchange.id(), exchange.caller.name);
    return exchange.id();
  });
}

}  // namespace offergate::http
