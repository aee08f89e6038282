#pragma once

#include "offergate/codec/json.h"

// Checks the shape of offers and agents that people saved or wrote, so that a refusal names the place.
namespace offergate::mesos {

// The offers of a list or an OFFERS event, as the v1 API spells them.
Json offers_in(Json document);
// Whether it is a reply to GET_AGENTS. Refuses a malformed one.
bool holds_agents(const Json& document);

}  // namespace offergate::mesos
