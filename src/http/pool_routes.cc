#include <algorithm>

#include "exchange.h"
#include "offergate/codec/pool_json.h"
#include "offergate/http/dry_run.h"
#include "offergate/net/secrets.h"
#include "offergate/scheduler/insight.h"
#include "ownership.h"
#include "pool_status.h"
#include "previews.h"
#include "routes.h"
#include "view_json.h"
#include "viewer.h"

namespace offergate::http {
namespace {

Json claim_to_json(const Claim& claim) {
  Json object{{"workers", claim.workers()}, {"awaited", claim.awaited}, {"until", format_time(claim.until)}};
  for (const Claim::Place& place : claim.places) object["agents"].push_back(place.agent_id);
  return object;
}

Json render_pool(const Exchange& exchange, const PoolView& pool, const std::vector<Reason>& reasons = {}) {
  const PoolRecord& record = pool.record;
  const Viewer viewer(exchange, record.owner);
  Json status = state_counts_to_json(pool.workers);
  status["ready"] = pool.ready;
  status["not_ready"] = viewer.text(pool.why_not_ready);
  status["last_failed_worker"] = record.last_failed_worker;
  status["done"] = record.done;
  status["finished"] = pool.finished;
  status["timed_out"] = record.timed_out;
  status["revision"] = record.revision;
  status["outdated"] = pool.outdated;
  status["moving"] = pool.moving;
  status["waits_for_room"] = viewer.text(pool.lack_of_room);
  status["rollout_halted"] = record.rollout_halted;
  status["failures"] = record.failures;
  status["last_failure"] = viewer.text(record.last_failure);
  status["owner"] = record.owner;
  status["failed_claims"] = record.failed_claims;
  if (!record.claim.places.empty()) status["claim"] = claim_to_json(record.claim);
  status["reasons"] = reasons_to_json(viewer.reasons(reasons));
  status["container"] = container_size_to_json(pool.blueprint->sizing.container);
  status["scalars"] = amounts_to_json(pool.blueprint->sizing.request.scalars);
  put_time(status, "created_at", record.created_at);
  put_time(status, "waiting_since", pool.waiting_since);
  put_time(status, "backoff_until", record.backoff_until);
  put_time(status, "lease_until", pool.lease_until.value_or(Time()));
  Json object = viewer.spec(pool_to_json(*record.spec, Secrets::kForReply));
  object["count"] = record.count;
  object["status"] = std::move(status);
  return object;
}

struct PoolPage {
  Page<PoolView> pools;
  ClusterView cluster;
  std::string framework_id;
};

// The offer view is copied only when some pool waits.
template <typename Select>
PoolPage read_pools(const Exchange& exchange, const Select& select) {
  return exchange.read([&](Core& core) {
    PoolPage page{.pools = select(core), .framework_id = core.link().framework_id};
    if (std::any_of(page.pools.items.begin(), page.pools.items.end(), waits)) page.cluster = core.cluster();
    return page;
  });
}

Json render_with_reasons(const Exchange& exchange, const PoolPage& page, Duration wait_for_output) {
  WaitExplainer explainer(page.cluster, exchange.services.settings.placement);
  return page_to_json("pools", page.pools, [&](const PoolView& pool) {
    Json object = render_pool(exchange, pool, explainer.why(pool));
    add_last_output(exchange, pool, page.framework_id, wait_for_output, object["status"]);
    return object;
  });
}

// It follows the spec and the count, and differs for a pool that is made again under its id.
std::string etag_of(const PoolRecord& pool) {
  return fmt::format(R"("{:x}-{}-{}-{}")", pool.created_at.time_since_epoch().count(), pool.serial,
                     pool.spec_version, pool.count);
}

net::Response with_etag(net::Response response, const PoolView& pool) {
  response.headers["ETag"] = etag_of(pool.record);
  return response;
}

void check_pool_etag(const Exchange& exchange, const Core& core) {
  exchange.check_if_match("pool", [&] { return etag_of(core.pool(exchange.id()).record); });
}

CompiledSpecPtr admit_for_launch(const Exchange& exchange, PoolSpec spec, const Ownership& ownership) {
  if (!spec.application.empty())
    reject(
        "application: the gateway makes an application's pools itself; use /v1/applications, or remove this "
        "field");
  ownership.apply_to(spec);
  CompiledSpecPtr compiled = admit(std::move(spec), exchange.services.settings.admission);
  check_jobmanager(*compiled->spec);
  return compiled;
}

Command if_unchanged(const Exchange& exchange, Command command) {
  return [&exchange, command = std::move(command)](Core& core, const Intent& intent) {
    check_pool_etag(exchange, core);
    command(core, intent);
  };
}

net::Response change_pool(const Exchange& exchange, const Command& change) {
  const Command command = if_unchanged(exchange, change);
  if (exchange.is_dry_run()) return rehearse(exchange, command);
  const PoolView pool = exchange.write([&](Core& core) {
    command(core, exchange.intent());
    return core.pool(exchange.id());
  });
  return with_etag(json_response(render_pool(exchange, pool)), pool);
}

Json stored_form(const PoolSpec& spec, int count) {
  Json pool = pool_to_json(spec, Secrets::kStored);
  pool["count"] = count;
  return pool;
}

net::Response preview_replacement(const Exchange& exchange, const CompiledSpecPtr& compiled) {
  Preview preview;
  const PoolView present = exchange.read([&](Core& core) {
    check_pool_etag(exchange, core);
    core.replace_pool(compiled, exchange.intent(&preview));
    return core.pool(exchange.id());
  });
  const PoolSpec& spec = *compiled->spec;
  const PoolRecord& record = present.record;
  const std::string effect = describe_turnover(preview);
  const SpecChange change{stored_form(*record.spec, record.count),
                          stored_form(spec, spec.count.value_or(record.count))};
  return with_etag(preview_response(exchange, std::move(preview), change, effect), present);
}

}  // namespace

net::Response list_pools(const Exchange& exchange) {
  const PageQuery query = exchange.page();
  return json_response(
      render_with_reasons(exchange, read_pools(exchange, [&](Core& core) { return core.pools(query); }), 0s));
}

net::Response get_pool(const Exchange& exchange) {
  const PoolPage page =
      read_pools(exchange, [&](Core& core) { return Page<PoolView>{{core.pool(exchange.id())}}; });
  return with_etag(json_response(render_with_reasons(exchange, page, kWaitForOutput).at("pools").at(0)),
                   page.pools.items.at(0));
}

net::Response create_pool(const Exchange& exchange) {
  const Json body = exchange.body();
  const Field whole(body, "");
  const Ownership ownership(exchange, whole);
  PoolSpec spec = read_pool(whole);
  if (spec.id.empty()) spec.id = "pool-" + net::random_hex(5);
  const CompiledSpecPtr compiled = admit_for_launch(exchange, std::move(spec), ownership);
  if (exchange.is_dry_run()) {
    const Preview preview = exchange.read([&](Core& core) {
      return core.preview_new_pool(compiled, exchange.caller.name, ownership.demanded());
    });
    return preview_response(exchange, preview, {.after = {{"id", compiled->spec->id}}},
                            describe_turnover(preview));
  }
  const std::string files_key = net::random_hex(16);
  bool created = false;
  const PoolView pool = exchange.write([&](Core& core) {
    created = core.create_pool(compiled, files_key, exchange.caller.name, ownership.demanded());
    return core.pool(compiled->spec->id);
  });
  net::Response response = with_etag(json_response(render_pool(exchange, pool), created ? 201 : 200), pool);
  // Relative, so that it holds under a proxy's sub-path.
  response.headers["Location"] = "pools/" + compiled->spec->id;
  return response;
}

net::Response replace_pool(const Exchange& exchange) {
  Json body = exchange.body();
  const auto present = [&] {
    return exchange.read([&](Core& core) { return core.pool(exchange.id()).record; });
  };
  if (exchange.has_mask()) unmask_file_conf(body, pool_to_json(*present().spec, Secrets::kStored));
  const Field whole(body, "");
  PoolSpec spec = read_pool(whole);
  exchange.take_id(spec.id);
  const Ownership ownership(exchange, whole, present().owner);
  const CompiledSpecPtr compiled = admit_for_launch(exchange, std::move(spec), ownership);
  if (exchange.is_dry_run()) return preview_replacement(exchange, compiled);
  return change_pool(exchange,
                     [&](Core& core, const Intent& intent) { core.replace_pool(compiled, intent); });
}

net::Response scale_pool(const Exchange& exchange) {
  const Json body = exchange.body();
  const Field whole(body, "");
  if (const std::optional<std::string> owner = read_next_owner(exchange, whole))
    return change_pool(exchange, [&](Core& core, const Intent& intent) {
      core.hand_over_pool(exchange.id(), *owner, intent);
    });
  int count = 0;
  Fields(whole)
      .require("count",
               [&](const Field& field) { count = static_cast<int>(field.integer(0, kMostWorkersPerPool)); })
      .finish();
  return change_pool(
      exchange, [&](Core& core, const Intent& intent) { core.scale_pool(exchange.id(), count, intent); });
}

net::Response delete_pool(const Exchange& exchange) {
  const Command command = if_unchanged(
      exchange, [&](Core& core, const Intent& intent) { core.delete_pool(exchange.id(), intent); });
  if (exchange.is_dry_run()) return rehearse(exchange, command);
  exchange.write([&](Core& core) { command(core, exchange.intent()); });
  return json_response({{"id", exchange.id()}, {"deleted", true}});
}

net::Response renew_lease(const Exchange& exchange) {
  return change_pool(exchange,
                     [&](Core& core, const Intent& intent) { core.renew_lease(exchange.id(), intent); });
}

net::Response clear_backoff(const Exchange& exchange) {
  Cleared cleared;
  const Command command = if_unchanged(exchange, [&](Core& core, const Intent& intent) {
    cleared = core.clear_backoff(exchange.id(), intent);
  });
  if (exchange.is_dry_run()) return rehearse(exchange, command);
  const PoolView pool = exchange.write([&](Core& core) {
    command(core, exchange.intent());
    return core.pool(exchange.id());
  });
  Json reply = render_pool(exchange, pool);
  Json& status = reply["status"];
  status["retrying"] = status.at("pending");
  status["cleared"] = Json::array();
  for (const auto& [name, was_cleared] : {std::pair("backoff", cleared.backoff),
                                          {"rollout", cleared.rollout},
                                          {"avoided_agents", cleared.avoided_agents},
                                          {"timed_out", cleared.timed_out},
                                          {"claims", cleared.claims}}) {
    if (was_cleared) status["cleared"].push_back(name);
  }
  return with_etag(json_response(reply), pool);
}

}  // namespace offergate::http
