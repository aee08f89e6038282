#pragma once

#include "cluster.h"

// Who is offered what: offers, filters and suppression.
namespace offergate::local {

// Makes up to 200 offers from the first agents in `to_offer`, in at most one event for each framework.
void allocate(Cluster& cluster);
// Queues the agents that had to wait for a round, those with a filter that has run out, and all of them
// if a quota has new room.
void begin_round(Cluster& cluster);
void queue_agent(Cluster& cluster, Agent& agent);
void queue_all_agents(Cluster& cluster);

std::string next_offer_id(Cluster& cluster);
// Takes one of the framework's offers off the books. Its resources stay withheld until give_back().
std::optional<Offer> redeem(Cluster& cluster, const Framework& framework, const std::string& offer_id);
// Frees an offer's resources, and keeps them from its role for `refuse`. Unless that is positive or
// `launched`, they wait for the next round: a framework that always declines would otherwise spin.
void give_back(Cluster& cluster, Offer offer, Duration refuse, bool launched = false);
// Frees the offers that `chosen` picks, with a RESCIND to each framework that is still connected.
void rescind_offers(Cluster& cluster, const std::function<bool(const Offer&)>& chosen);

// No role named means all of the framework's.
void revive(Cluster& cluster, Framework& framework, const std::vector<std::string>& roles);
void suppress(Framework& framework, const std::vector<std::string>& roles);

}  // namespace offergate::local
