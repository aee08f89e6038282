#include "exchange.h"
#include "offergate/codec/fields.h"
#include "offergate/codec/object_text.h"
#include "previews.h"
#include "routes.h"
#include "view_json.h"
#include "viewer.h"

namespace offergate::http {
namespace {

std::string render_ports(const WorkerRecord& worker) {
  ObjectText ports;
  for (size_t i = 0; i < worker.ports.size(); ++i) {
    const auto& [name, port] = worker.ports[i];
    ports.put_number(name.empty() ? fmt::format("PORT{}", i) : name, static_cast<double>(port));
  }
  return std::move(ports).finish();
}

// As text, because every driver asks for its workers every second.
std::string render_worker(const Exchange& exchange, const WorkerView& view, const LinkView& link,
                          ObjectText object = {}) {
  static const AgentInfo kNoAgent;
  const WorkerRecord& worker = view.record;
  const AgentInfo& agent = worker.agent ? *worker.agent : kNoAgent;
  object.put("id", worker.id);
  object.put("pool", worker.pool);
  if (!view.application.empty()) object.put("application", view.application);
  object.put("state", name_of(worker.state));
  object.put_flag("ready", worker.is_ready());
  if (is_final(worker.state)) object.put("reason", name_of(worker.reason));
  object.put("owner", worker.owner);
  if (worker.preemptible) object.put_flag("preemptible", true);
  object.put("ip", agent.ip);
  object.put("message", Viewer(exchange, worker.owner).text(worker.message));
  object.put("hostname", agent.hostname);
  object.put("agent_id", agent.id);
  object.put_number("revision", worker.revision);
  object.put_number("cpus", from_milli(worker.cpus));
  object.put_number("mem", from_milli(worker.mem));
  object.put_number("gpus", from_milli(worker.gpus));
  if (view.wants) object.put_json("wants", dump_json(amounts_to_json(view.wants->sizing.request.scalars)));
  if (worker.rank >= 0) object.put_number("rank", worker.rank);
  object.put_flag("moving", worker.moving);
  object.put_flag("draining", view.draining);
  object.put_json("ports", render_ports(worker));
  for (const auto& [key, time] : {std::pair("created_at", worker.created_at),
                                  {"launched_at", worker.launched_at},
                                  {"changed_at", worker.changed_at}}) {
    if (time != Time()) object.put(key, format_time(time));
  }
  if (view.maintenance) object.put_json("maintenance", dump_json(window_to_json(*view.maintenance)));
  if (worker.agent && !exchange.services.has_built_in_master && !link.master_url.empty()) {
    object.put("sandbox_url", fmt::format("{}/#/agents/{}/frameworks/{}/executors/{}/browse", link.master_url,
                                          net::encode_path(agent.id), net::encode_path(link.framework_id),
                                          net::encode_path(worker.id)));
  }
  return std::move(object).finish();
}

// `change` returns the id of the worker to reply with, and may add to the reply.
template <typename Change>
net::Response change_worker(const Exchange& exchange, const Change& change) {
  ObjectText outcome;
  if (exchange.is_dry_run())
    return rehearse(exchange, [&](Core& core, const Intent& intent) { change(core, intent, outcome); });
  const auto [worker, link] = exchange.write([&](Core& core) {
    return std::pair(core.worker(change(core, exchange.intent(), outcome)), core.link());
  });
  return json_text_response(render_worker(exchange, worker, link, std::move(outcome)));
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
  net::Response response = change_worker(exchange, [&](Core& core, const Intent& intent, ObjectText&) {
    std::tie(id, created) = core.add_worker(exchange.id(), id, intent);
    return id;
  });
  if (created && !exchange.is_dry_run()) response.status = 201;
  return response;
}

net::Response list_workers(const Exchange& exchange) {
  const WorkerFilter filter{exchange.query("pool"), states_of(exchange.query("state")),
                            exchange.query("agent_id")};
  const PageQuery query = exchange.page();
  const auto [page, link] =
      exchange.read([&](Core& core) { return std::pair(core.workers(filter, query), core.link()); });
  std::vector<std::string> workers;
  workers.reserve(page.items.size());
  for (const WorkerView& worker : page.items) workers.push_back(render_worker(exchange, worker, link));
  ObjectText reply;
  if (page.more) reply.put("next", page.items.back().record.id);
  reply.put_json("workers", "[" + join(workers, ",") + "]");
  return json_text_response(std::move(reply).finish());
}

net::Response get_worker(const Exchange& exchange) {
  const auto [worker, link] = exchange.worker();
  return json_text_response(render_worker(exchange, worker, link));
}

net::Response stop_worker(const Exchange& exchange) {
  return change_worker(exchange, [&](Core& core, const Intent& intent, ObjectText& outcome) {
    outcome.put_flag("changed", core.stop_worker(exchange.id(), intent));
    return exchange.id();
  });
}

net::Response restart_worker(const Exchange& exchange) {
  const Json body = exchange.body();
  const Field whole(body, "");
  Fields(whole).finish();
  return change_worker(exchange, [&](Core& core, const Intent& intent, ObjectText& outcome) {
    const std::optional<std::string> replacement = core.restart_worker(exchange.id(), intent);
    outcome.put_flag("changed", replacement.has_value());
    if (replacement && !replacement->empty()) outcome.put("replacement", *replacement);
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
  return change_worker(exchange, [&](Core& core, const Intent& intent, ObjectText&) {
    core.adopt_orphan(exchange.id(), pool, intent);
    return exchange.id();
  });
}

net::Response kill_orphan(const Exchange& exchange) {
  return change_worker(exchange, [&](Core& core, const Intent& intent, ObjectText&) {
    core.kill_orphan(exchange.id(), intent);
    return exchange.id();
  });
}

}  // namespace offergate::http
