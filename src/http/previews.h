#pragma once

#include "exchange.h"

// `?dry_run` on the routes that have it.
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

// Like "3 workers are replaced, 1 at a time; 1 starts".
std::string describe_turnover(const Preview& preview);

}  // namespace offergate::http
