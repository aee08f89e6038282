#include "events.h"

#include <fmt/core.h>

#include <algorithm>

#include "offergate/codec/json.h"
#include "offergate/net/secrets.h"

namespace offergate::local {
namespace {

// The Mesos release whose recorded answers this master repeats.
constexpr std::string_view kVersion = "1.12.0";

template <typename... Parts>
void put(std::string& out, const Parts&... parts) {
  (out.append(parts), ...);
}

template <typename... Parts>
std::string glue(const Parts&... parts) {
  std::string out;
  put(out, parts...);
  return out;
}

// Puts a comma before any item but the first of a list.
void separate(std::string& out) {
  if (!out.empty() && out.back() != '[') out += ',';
}

std::string text(std::string_view raw) {
  const bool plain = std::all_of(raw.begin(), raw.end(),
                                 [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; });
  return plain ? glue("\"", raw, "\"") : dump_json(raw);
}

std::string id(std::string_view value) { return glue(R"({"value":)", text(value), "}"); }

// Leaves the object open.
void put_term(std::string& out, const Term& term) {
  const Value& value = term.value;
  separate(out);
  put(out, R"({"name":)", text(term.name));
  switch (value.kind) {
    case Value::Kind::kScalar:
      return put(out, R"(,"type":"SCALAR","scalar":{"value":)", format_milli(value.scalar), "}");
    case Value::Kind::kText: return put(out, R"(,"type":"TEXT","text":)", id(value.text()));
    case Value::Kind::kRanges: put(out, R"(,"type":"RANGES","ranges":{"range":[)"); break;
    case Value::Kind::kSet: put(out, R"(,"type":"SET","set":{"item":[)"); break;
  }
  for (const Range& range : value.ranges.list()) {
    separate(out);
    put(out, R"({"begin":)", std::to_string(range.begin), R"(,"end":)", std::to_string(range.end), "}");
  }
  for (const std::string& item : value.items) {
    separate(out);
    out += text(item);
  }
  out += "]}";
}

// `members` go into every resource.
// How a reservation is written. The operator API gives both forms.
enum class Format { kRole, kReservations, kBoth };

void put_resources(std::string& out, const ResourceBag& resources, Format format, std::string_view members) {
  out += '[';
  for (const Term& term : resources.entries()) {
    if (term.value.empty()) continue;
    put_term(out, term);
    if (format != Format::kReservations) put(out, R"(,"role":)", text(term.role.empty() ? "*" : term.role));
    if (format != Format::kRole && !term.role.empty()) {
      put(out, R"(,"reservations":[{"type":"STATIC","role":)", text(term.role), "}]");
    }
    put(out, members, "}");
  }
  out += ']';
}

std::string domain_member(const std::string& region, const std::string& zone) {
  if (region.empty()) return "";
  return glue(R"(,"domain":{"fault_domain":{"region":{"name":)", text(region), R"(},"zone":{"name":)",
              text(zone), "}}}");
}

// What an offer and an inverse offer share. Leaves the object open.
void put_offer_head(std::string& list, std::string_view offer_id, const Framework& framework,
                    const Agent& agent) {
  separate(list);
  put(list, R"({"id":)", id(offer_id), R"(,"framework_id":)", id(framework.id), R"(,"agent_id":)",
      id(agent.id), R"(,"url":)", agent.url);
  if (!agent.unavailability.empty()) put(list, R"(,"unavailability":)", agent.unavailability);
}

}  // namespace

void describe_agent(Agent& agent, int port) {
  const AgentSpec& spec = agent.spec;
  agent.url = glue(R"({"scheme":"http","address":{"hostname":)", text(spec.hostname), R"(,"ip":)",
                   text(agent.ip), R"(,"port":)", std::to_string(port), R"json(},"path":"/slave(1)"})json");
  agent.description = glue(R"("hostname":)", text(spec.hostname), domain_member(spec.region, spec.zone));
  if (spec.attributes.empty()) return;
  agent.description += R"(,"attributes":[)";
  for (const Term& attribute : spec.attributes) {
    put_term(agent.description, attribute);
    agent.description += '}';
  }
  agent.description += ']';
}

std::string subscribed_event(const Cluster& cluster, const Framework& framework) {
  const std::string host = text(cluster.endpoint.host);
  const std::string port = std::to_string(cluster.endpoint.port);
  return glue(R"({"type":"SUBSCRIBED","subscribed":{"framework_id":)", id(framework.id),
              R"(,"heartbeat_interval_seconds":)", format_milli(cluster.heartbeat.count()),
              R"(,"master_info":{"id":)", text(cluster.id), R"(,"ip":16777343,"port":)", port,
              R"(,"hostname":)", host, R"(,"version":)", text(kVersion), R"(,"address":{"hostname":)", host,
              R"(,"ip":)", host, R"(,"port":)", port, "}", domain_member(cluster.region, ""), "}}}");
}

std::string error_event(std::string_view message) {
  return glue(R"({"type":"ERROR","error":{"message":)", text(message), "}}");
}

std::string uuid_of(const Cluster& cluster, const Status& status) {
  // 16 bytes: the master's id tells its runs apart, and the serial their updates.
  std::string bytes = cluster.id.substr(0, 8);
  for (unsigned shift = 0; shift < 64; shift += 8) bytes += static_cast<char>(status.serial >> shift);
  return net::base64(bytes);
}

std::string update_event(const Cluster& cluster, const TaskRef& task, const Status& status) {
  std::string out = glue(R"({"type":"UPDATE","update":{"status":{"task_id":)", id(task.task_id),
                         R"(,"state":)", text(status.state), R"(,"source":)", text(status.source),
                         R"(,"timestamp":)", format_milli(status.time.time_since_epoch().count()));
  if (!status.message.empty()) put(out, R"(,"message":)", text(status.message));
  if (!status.reason.empty()) put(out, R"(,"reason":)", text(status.reason));
  if (status.healthy) put(out, R"(,"healthy":)", *status.healthy ? "true" : "false");
  if (!task.agent_id.empty()) put(out, R"(,"agent_id":)", id(task.agent_id));
  if (status.serial != 0)
    put(out, R"(,"executor_id":)", id(task.task_id), R"(,"uuid":)", text(uuid_of(cluster, status)));
  out += "}}}";
  return out;
}

std::string failure_event(std::string_view agent_id) {
  return glue(R"({"type":"FAILURE","failure":{"agent_id":)", id(agent_id), "}}");
}

std::string rescind_event(std::string_view offer_id) {
  return glue(R"({"type":"RESCIND","rescind":{"offer_id":)", id(offer_id), "}}");
}

std::string rescind_inverse_offer_event(std::string_view inverse_offer_id) {
  return glue(R"({"type":"RESCIND_INVERSE_OFFER","rescind_inverse_offer":{"inverse_offer_id":)",
              id(inverse_offer_id), "}}");
}

void append_offer(std::string& list, std::string_view offer_id, const Offer& offer) {
  const FrameworkInfo& info = offer.framework->info;
  const std::string allocation =
      info.multi_role ? glue(R"(,"allocation_info":{"role":)", text(offer.role->name), "}") : "";
  put_offer_head(list, offer_id, *offer.framework, *offer.agent);
  put(list, ",", offer.agent->description, allocation, R"(,"resources":)");
  put_resources(list, offer.resources, info.reservation_refinement ? Format::kReservations : Format::kRole,
                allocation);
  list += '}';
}

std::string offers_event(std::string_view list) {
  return glue(R"({"type":"OFFERS","offers":{"offers":[)", list, "]}}");
}

void append_inverse_offer(std::string& list, std::string_view offer_id, const Framework& framework,
                          const Agent& agent) {
  put_offer_head(list, offer_id, framework, agent);
  list += '}';
}

std::string inverse_offers_event(std::string_view list) {
  return glue(R"({"type":"INVERSE_OFFERS","inverse_offers":{"inverse_offers":[)", list, "]}}");
}

std::string agents_reply(const Cluster& cluster) {
  const std::string port = std::to_string(cluster.endpoint.port);
  std::string out = R"({"type":"GET_AGENTS","get_agents":{"agents":[)";
  for (const Agent& agent : cluster.agents) {
    if (agent.is_gone) continue;
    separate(out);
    put(out, R"({"agent_info":{"id":)", id(agent.id), ",", agent.description, R"(,"port":)", port,
        agent.deactivated ? R"(},"active":false,"deactivated":true)"
                          : R"(},"active":true,"deactivated":false)",
        R"(,"version":)", text(kVersion), R"(,"pid":)", text(glue("slave(1)@", agent.ip, ":", port)),
        R"(,"total_resources":)");
    put_resources(out, agent.spec.resources, Format::kBoth, "");
    out += R"(,"allocated_resources":)";
    put_resources(out, agent.used, Format::kBoth, "");
    if (agent.drain_ordered)
      put(out, R"(,"drain_info":{"state":)", text(agent.is_draining() ? "DRAINING" : "DRAINED"), "}");
    out += '}';
  }
  out += "]}}";
  return out;
}

}  // namespace offergate::local
