#include <algorithm>

#include "exchange.h"
#include "offergate/scheduler/insight.h"
#include "previews.h"
#include "routes.h"
#include "view_json.h"

namespace offergate::http {
namespace {

constexpr int64_t kAgentsPerPage = 500;

// What the sum hides: the split by reservation, and entries that a plain task cannot use.
void put_breakdown(Json& object, const Aggregate& aggregate) {
  Amounts unreserved;
  std::map<std::string, Amounts> by_role;
  Json& others = object["other_resources"] = Json::array();
  for (const Resource& entry : aggregate.entries()) {
    const std::string& role = entry.origin->reserved_for;
    if (entry.origin->plain && entry.value.kind == Value::Kind::kScalar) {
      (role.empty() ? unreserved : by_role[role]).add(entry.name, entry.value.scalar);
    } else if (!entry.origin->plain || entry.name != "ports") {
      others.push_back({{"name", entry.name}, {"value", entry.value.text()}, {"role", role}});
    }
  }
  object["unreserved"] = amounts_to_json(unreserved);
  Json& reserved = object["reserved"] = Json::object();
  for (const auto& [role, amounts] : by_role) reserved[role] = amounts_to_json(amounts);
  Json& ports = object["ports"] = Json::array();
  for (const Range& range : aggregate.ports().list()) {
    Json& item = ports.emplace_back();
    item["begin"] = range.begin;
    item["end"] = range.end;
  }
}

// The pool that each agent is kept for after a long wait. Of several, the one of the highest rank.
std::map<std::string_view, const Reservation*> earmarks_of(const ClusterView& cluster) {
  std::map<std::string_view, const Reservation*> earmarks;
  for (const auto& [key, reservation] : cluster.reservations) {
    if (reservation.purpose != Purpose::kStarvation) continue;
    for (const std::string& agent_id : reservation.agents) {
      const Reservation*& first = earmarks[agent_id];
      if (first == nullptr || reservation.rank < first->rank) first = &reservation;
    }
  }
  return earmarks;
}

Json render_agent(const AgentRow& row, const ClusterView& cluster, bool stranded, const Reservation* earmark,
                  const PlacementPolicy& policy) {
  const AgentInfo& agent = *row.agent;
  const Aggregate& shown = row.held ? *row.held : *row.free;
  Json object;
  object["agent_id"] = agent.id;
  object["hostname"] = agent.hostname;
  object["held"] = row.held != nullptr;
  object["scalars"] = amounts_to_json(shown.scalars());
  put_breakdown(object, shown);
  object["free"] = amounts_to_json(row.free->scalars());
  if (row.total) object["total"] = amounts_to_json(row.total->scalars());
  Json& attributes = object["attributes"] = Json::object();
  for (const auto& [name, value] : agent.attributes) attributes[name] = value.text();
  object["gpu_model"] = agent.attribute_text(policy.gpu_model_attribute);
  if (!agent.region.empty()) {
    object["region"] = agent.region;
    object["zone"] = agent.zone;
  }
  object["confirmed"] = row.confirmed;
  object["cordoned"] = row.cordoned;
  object["stranded"] = stranded;
  object["draining"] = row.block == Block::kMaintenance || row.drained_since;
  if (row.drained_since) object["drained_since"] = format_time(*row.drained_since);
  object["gpus_seen"] = json_number(from_milli(row.most_gpus));
  if (row.maintenance) object["maintenance"] = window_to_json(*row.maintenance);
  if (row.is_withdrawn()) object["withdrawn"] = row.block == Block::kDrained ? "drained" : "deactivated";
  if (earmark != nullptr) object["earmarked_for"] = earmark->pool;
  Json& avoided = object["avoided"] = Json::array();
  for (const Avoidance& avoidance : row.avoided)
    avoided.push_back({{"pool", avoidance.pool}, {"until", format_time(avoidance.until)}});
  if (row.last_offer) {
    Json& offer = object["last_offer"];
    offer["age_seconds"] = to_seconds(cluster.now - row.last_offer_at);
    offer["fate"] = row.fate;
    offer["scalars"] = amounts_to_json(row.last_offer->scalars());
  }
  return object;
}

Json render_totals(const ClusterView& cluster, const ClusterTotals& totals) {
  const auto gpus = [](Milli amount) { return json_number(from_milli(amount)); };
  Json models = Json::object();
  for (const auto& [name, model] : totals.gpus_by_model)
    models[name] = {{"total", gpus(model.total)},
                    {"free", gpus(model.free)},
                    {"closed", gpus(model.closed)},
                    {"stranded", gpus(model.stranded)}};
  Json object{{"basis", cluster.is_capacity ? "capacity" : "offered"},
              {"agents", totals.agents},
              {"agents_held", totals.held},
              {"total", amounts_to_json(totals.total)},
              {"free", amounts_to_json(totals.free)},
              {"closed", amounts_to_json(totals.closed)},
              {"held", amounts_to_json(totals.held_scalars)},
              {"stranded_gpus", gpus(totals.stranded_gpus)},
              {"gpus_by_model", std::move(models)}};
  put_time(object, "refreshed_at", cluster.refreshed_at);
  return object;
}

// Returns the host as it was before.
HostView change_host(const Exchange& exchange, const Command& command) {
  return exchange.write_agent([&](Core& core) {
    HostView host = core.host(exchange.id());
    command(core, exchange.intent());
    return host;
  });
}

net::Response set_cordon(const Exchange& exchange, bool cordoned) {
  const Command command = [&](Core& core, const Intent& intent) {
    core.set_cordon(exchange.id(), cordoned, intent);
  };
  if (exchange.is_dry_run()) return rehearse(exchange, command);
  const HostView before = change_host(exchange, command);
  const bool was_closed = before.is_cordoned || before.drained_since;
  return json_response(
      {{"hostname", before.hostname}, {"cordoned", cordoned}, {"changed", was_closed != cordoned}});
}

}  // namespace

net::Response list_offers(const Exchange& exchange) {
  const PageQuery query = exchange.page(kAgentsPerPage);
  const PlacementPolicy& policy = exchange.services.settings.placement;
  const auto view = exchange.offer_view();
  const ClusterView& cluster = view->cluster;
  const ClusterTotals totals = sum_cluster(cluster, view->in_use, policy);
  const std::vector<AgentRow>& rows = *cluster.agents;
  const auto first = std::partition_point(rows.begin(), rows.end(),
                                          [&](const AgentRow& row) { return row.agent->id <= query.after; });
  const auto begin = static_cast<size_t>(first - rows.begin());
  const size_t end = std::min(rows.size(), begin + query.limit);
  auto earmarks = earmarks_of(cluster);
  // Row by row, because one tree of a whole page is slower to build and to free.
  std::string text = R"({"agents":[)";
  for (size_t at = begin; at < end; ++at) {
    if (at > begin) text += ',';
    text +=
        dump_json(render_agent(rows[at], cluster, totals.stranded[at], earmarks[rows[at].agent->id], policy));
  }
  Json rest{
      {"totals", render_totals(cluster, totals)}, {"cordons", view->cordons}, {"drains", Json::array()}};
  for (const auto& [hostname, workers] : view->drains) rest["drains"].push_back(hostname);
  if (end < rows.size()) rest["next"] = rows[end - 1].agent->id;
  text += "]," + dump_json(rest).substr(1) + "\n";
  return {200, std::move(text), "application/json"};
}

net::Response get_agent(const Exchange& exchange) {
  const PlacementPolicy& policy = exchange.services.settings.placement;
  const auto view = exchange.offer_view();
  const AgentRow* found = nullptr;
  const auto rank_of = [&](const AgentRow& row) {
    return std::pair(row.agent->id == exchange.id(), row.confirmed);
  };
  for (const AgentRow& row : *view->cluster.agents) {
    if (row.agent->id != exchange.id() && row.agent->hostname != exchange.id()) continue;
    if (found == nullptr || rank_of(row) > rank_of(*found)) found = &row;
  }
  if (found == nullptr && view->cluster.link.state != LinkState::kSubscribed)
    refuse(Refusal::Kind::kUnavailable, "agent {} is not known so far: {}", quote(exchange.id()),
           view->cluster.link.problem);
  if (found == nullptr) refuse_unknown_agent(exchange.id());
  const ClusterView alone{.agents = std::make_shared<const std::vector<AgentRow>>(1, *found)};
  return json_response(render_agent(*found, view->cluster,
                                    sum_cluster(alone, view->in_use, policy).stranded.at(0),
                                    earmarks_of(view->cluster)[found->agent->id], policy));
}

net::Response list_reservations(const Exchange& exchange) {
  const ClusterView cluster = exchange.read([](Core& core) { return core.cluster(); });
  std::multimap<Rank, const Reservation*> by_rank;
  for (const auto& [key, reservation] : cluster.reservations) by_rank.emplace(reservation.rank, &reservation);
  Json list = Json::array();
  for (const auto& [rank, reservation] : by_rank) {
    list.push_back({{"pool", reservation->pool},
                    {"purpose", terms_of(reservation->purpose).name},
                    {"priority", rank.priority},
                    {"agents", reservation->agents},
                    {"since", format_time(reservation->since)},
                    {"until", format_time(reservation->until)}});
  }
  return json_response({{"reservations", std::move(list)}});
}

net::Response cordon_agent(const Exchange& exchange) { return set_cordon(exchange, true); }

net::Response uncordon_agent(const Exchange& exchange) { return set_cordon(exchange, false); }

net::Response clear_avoidance(const Exchange& exchange) {
  const Command command = [&](Core& core, const Intent& intent) {
    core.clear_avoidance(exchange.id(), intent);
  };
  if (exchange.is_dry_run()) return rehearse(exchange, command);
  const HostView before = change_host(exchange, command);
  return json_response(
      {{"hostname", before.hostname}, {"avoided", Json::array()}, {"changed", before.is_avoided}});
}

}  // namespace offergate::http
