#pragma once

#include "exchange.h"

// `?dry_run`, which every changing route takes.
namespace offergate::http {

// Only one plan of more workers is worked out at a time.
constexpr int kLargePlanWorkers = 2000;

// The specs before and after, with every secret. `before` is null for something new.
struct SpecChange {
  Json before;
  Json after;
};

// A list of {path, from, to}, which hides secrets.
Json differences_of(const SpecChange& change);

// Why a placement that was worked out from this view may not hold.
std::vector<std::string> doubts_about(const Exchange& exchange, const ClusterView& cluster);

// `effect` says in a sentence what happens to the workers.
net::Response preview_response(const Exchange& exchange, Preview preview, const SpecChange& change,
                               const std::string& effect);

// The reply to a dry run of a command that changes no spec.
using Command = std::function<void(Core&, const Intent&)>;
net::Response rehearse(const Exchange& exchange, const Command& command);

// Lets the gates say whether their workers have room to go to.
void weigh_gates(const Exchange& exchange, Preview& preview);

// Like "3 workers are replaced, 1 at a time; 1 starts".
std::string describe_turnover(const Preview& preview);

}  // namespace offergate::http
