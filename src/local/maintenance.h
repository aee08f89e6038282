#pragma once

#include "cluster.h"

// The maintenance schedule and its inverse offers. A window that begins stops nothing.
namespace offergate::local {

// Replaces the whole schedule.
void schedule_maintenance(Cluster& cluster, const std::vector<Downtime>& schedule);
// To each framework with a task on an agent that has maintenance ahead.
void send_inverse_offers(Cluster& cluster);
// Also forgets an answer that the framework gave.
void rescind_inverse_offer(Framework& framework, Agent& agent);
// Accepting and declining differ only in what an operator is told.
void answer_inverse_offers(Cluster& cluster, Framework& framework, const Call& call);

}  // namespace offergate::local
