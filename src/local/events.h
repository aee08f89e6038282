#pragma once

#include "cluster.h"

// The JSON that the master sends, written straight as text: building a tree for each of 10,000 offers would
// cost more than all the rest of an allocation.
namespace offergate::local {

// Fills in the agent's `description` and `url`.
void describe_agent(Agent& agent, int port);

constexpr std::string_view kHeartbeatEvent = R"({"type":"HEARTBEAT"})";
std::string subscribed_event(const Cluster& cluster, const Framework& framework);
std::string error_event(std::string_view message);
std::string update_event(const Cluster& cluster, const TaskRef& task, const Status& status);
std::string failure_event(std::string_view agent_id);
std::string rescind_event(std::string_view offer_id);
std::string rescind_inverse_offer_event(std::string_view inverse_offer_id);

// Each adds one item to a `list` for the event below it.
void append_offer(std::string& list, std::string_view id, const Offer& offer);
std::string offers_event(std::string_view list);
void append_inverse_offer(std::string& list, std::string_view id, const Framework& framework,
                          const Agent& agent);
std::string inverse_offers_event(std::string_view list);

// What an ACKNOWLEDGE of `status` must carry.
std::string uuid_of(const Cluster& cluster, const Status& status);

std::string agents_reply(const Cluster& cluster);

}  // namespace offergate::local
