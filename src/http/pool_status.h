#pragma once

#include "exchange.h"

// What the status of a pool and that of an application share.
namespace offergate::http {

constexpr Duration kWaitForOutput = 1s;

inline bool waits(const PoolView& pool) {
  return pool.workers[static_cast<size_t>(WorkerState::kPending)] > 0;
}

inline void add_last_output(const Exchange& exchange, const PoolView& pool, const std::string& framework_id,
                            Duration wait, Json& status) {
  // As for logs: a worker may print its secrets.
  if (!pool.last_failed || !exchange.caller.acts_for(pool.last_failed->record.owner) ||
      exchange.services.last_outputs == nullptr)
    return;
  const auto output = exchange.services.last_outputs->get(pool.last_failed->record, framework_id, wait);
  if (!output) return;
  status[output->problem.empty() ? "last_output" : "last_output_problem"] = output->text + output->problem;
}

}  // namespace offergate::http
