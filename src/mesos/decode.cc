#include <algorithm>
#include <map>

#include "decoding.h"
#include "offergate/mesos/wire.h"
#include "saved_files.h"

namespace offergate::mesos {
namespace {

Window read_window(const Json& unavailability) {
  const auto milliseconds = [&](const char* key) {
    return Duration(read_mesos_integer(unavailability.at(key).at("nanoseconds")) / 1'000'000);
  };
  Window window{Time(milliseconds("start"))};
  if (unavailability.contains("duration")) window.end = window.start + milliseconds("duration");
  return window;
}

std::string role_of(const Json& offer, const Aggregate& resources) {
  if (offer.contains("allocation_info")) return offer.at("allocation_info").at("role").get<std::string>();
  for (const Json& resource : repeated(offer, "resources")) {
    if (resource.contains("allocation_info"))
      return resource.at("allocation_info").at("role").get<std::string>();
  }
  // In the older format, only a reservation gives the role away.
  std::string role;
  for (const Resource& entry : resources.entries()) {
    if (entry.origin->reserved_for.size() > role.size()) role = entry.origin->reserved_for;
  }
  return role;
}

class OfferReader {
 public:
  void add(const Json& item) {
    Offer& offer = offers_.emplace_back(Offer{.id = id_at(item, "id")});
    AgentInfo agent = read_mesos_agent(item, id_at(item, "agent_id"), "");
    if (item.contains("url")) {
      agent.ip = item.at("url").at("address").value("ip", "");
      agent.port = item.at("url").at("address").value("port", 0);
    }
    offer.agent = std::make_shared<const AgentInfo>(std::move(agent));
    offer.resources = std::make_shared<const Aggregate>(resources_.read(repeated(item, "resources")));
    offer.role = role_of(item, *offer.resources);
    if (!offer.role.empty()) only_role_ = offer.role;
    if (item.contains("unavailability")) offer.unavailability = read_window(item.at("unavailability"));
  }

  std::vector<Offer> finish(const Json& rest) {
    for (const Json& item : rest) add(item);
    // A framework that gets the older format has one role.
    for (Offer& offer : offers_) {
      if (offer.role.empty()) offer.role = only_role_;
    }
    return std::move(offers_);
  }

 private:
  std::vector<Offer> offers_;
  ResourceReader resources_;
  std::string only_role_ = "*";
};

event::Subscribed read_subscribed(const Json& body) {
  event::Subscribed subscribed{.framework_id = id_at(body, "framework_id")};
  const double seconds = std::clamp(body.value("heartbeat_interval_seconds", 15.0), 0.01, 3600.0);
  subscribed.heartbeat = Duration(std::llround(seconds * 1000));
  if (body.contains("master_info")) {
    subscribed.version = body.at("master_info").value("version", "");
    subscribed.region = read_mesos_region(body.at("master_info"));
  }
  return subscribed;
}

Event read_update(const Json& status) {
  static const std::map<std::string, TaskState> states{{"TASK_STAGING", TaskState::kStaging},
                                                       {"TASK_STARTING", TaskState::kStarting},
                                                       {"TASK_RUNNING", TaskState::kRunning},
                                                       {"TASK_KILLING", TaskState::kKilling},
                                                       {"TASK_UNREACHABLE", TaskState::kUnreachable},
                                                       {"TASK_FINISHED", TaskState::kFinished},
                                                       {"TASK_FAILED", TaskState::kFailed},
                                                       {"TASK_KILLED", TaskState::kKilled},
                                                       {"TASK_ERROR", TaskState::kError},
                                                       {"TASK_DROPPED", TaskState::kDropped},
                                                       {"TASK_LOST", TaskState::kLost},
                                                       {"TASK_GONE", TaskState::kGone},
                                                       {"TASK_GONE_BY_OPERATOR", TaskState::kGoneByOperator},
                                                       {"TASK_UNKNOWN", TaskState::kUnknown}};
  const auto state = states.find(status.at("state").get<std::string>());
  if (state == states.end()) reject("unknown task state {}", quote(status.at("state").get<std::string>()));
  return event::Update{
      id_at(status, "task_id"),
      state->second,
      status.contains("agent_id") ? id_at(status, "agent_id") : "",
      status.value("uuid", ""),
      status.value("message", ""),
      status.value("reason", ""),
      status.contains("healthy") ? std::optional(status.at("healthy").get<bool>()) : std::nullopt};
}

Event read_event(const Json& message, OfferReader& offers) {
  const std::string type = message.at("type").get<std::string>();
  if (type == "UPDATE") return read_update(message.at("update").at("status"));
  if (type == "OFFERS") return event::Offers{offers.finish(repeated(message.at("offers"), "offers"))};
  if (type == "SUBSCRIBED") return read_subscribed(message.at("subscribed"));
  if (type == "RESCIND") return event::Rescind{id_at(message.at("rescind"), "offer_id")};
  if (type == "RESCIND_INVERSE_OFFER")
    return event::RescindInverseOffer{id_at(message.at("rescind_inverse_offer"), "inverse_offer_id")};
  if (type == "ERROR") return event::Error{message.at("error").at("message").get<std::string>()};
  if (type == "INVERSE_OFFERS") {
    event::InverseOffers inverse;
    for (const Json& item : repeated(message.at("inverse_offers"), "inverse_offers")) {
      inverse.offers.push_back({id_at(item, "id"), item.contains("agent_id") ? id_at(item, "agent_id") : "",
                                read_window(item.at("unavailability"))});
    }
    return inverse;
  }
  // With an executor id, FAILURE says only that one executor ended.
  if (type == "FAILURE" && !message.at("failure").contains("executor_id"))
    return event::AgentFailure{id_at(message.at("failure"), "agent_id")};
  return event::Ignored{};
}

}  // namespace

Event decode_event(std::string_view record) {
  constexpr const char* kWhat = "a Mesos event";
  OfferReader offers;
  const Json message =
      parse_message(record, "offers", [&](const Json& item) { reading(kWhat, [&] { offers.add(item); }); });
  return reading(kWhat, [&] { return read_event(message, offers); });
}

std::vector<Offer> decode_offers(std::string_view text) {
  const Json offers = offers_in(parse_json(as_utf8(text)));
  return reading("a list of Mesos offers or an OFFERS event", [&] { return OfferReader().finish(offers); });
}

bool is_saved_capacity(std::string_view text) { return holds_agents(parse_json(as_utf8(text))); }

}  // namespace offergate::mesos
