#pragma once

#include <array>
#include <exception>
#include <functional>
#include <future>
#include <optional>
#include <string>

#include "offergate/base/error.h"
#include "offergate/scheduler/core.h"

namespace offergate::http {

struct LoopStatistics {
  static constexpr std::array kRoundBounds{0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0};

  // Seconds that the core's thread took for one batch of inputs. The last bucket is for longer ones.
  std::array<uint64_t, kRoundBounds.size() + 1> round_buckets{};
  double round_sum = 0;
  uint64_t bugs = 0;
};

// Why what the core knows may no longer be true.
struct Staleness {
  enum class Source { kMaster, kStorage };
  Source source = Source::kMaster;  // What is away.
  Duration age{};                   // Since the master was last heard.

  const char* name() const { return source == Source::kMaster ? "master" : "storage"; }
};

// The job did not run, because another gateway has the core or is about to.
class NotLeading : public Refusal {
 public:
  NotLeading() : Refusal(Kind::kUnavailable, "this gateway no longer leads; try again") {}
};

// Requests share what is scarce by party: a team, a reader, an application's JobManager or the operator. The
// gateway's own jobs, probes and the agents' fetchers count as the operator's.
constexpr const char* kOperatorParty = "";

// The way from a request's thread to the core's. What `job` throws reaches the caller.
class CoreAccess {
 public:
  using Job = std::function<void(Core&)>;
  // What a job threw, or null. As a value it passes to the caller alone, where set_exception would share it
  // between the two threads.
  using Outcome = std::future<std::exception_ptr>;

  static void await(Outcome outcome) {
    if (const std::exception_ptr failure = outcome.get()) std::rethrow_exception(failure);
  }

  virtual ~CoreAccess() = default;

  // False on a standby, where jobs throw NotLeading.
  virtual bool leads() const { return true; }
  // True on a former leader while the database is away. Reads then see what it last stored.
  virtual bool remembers() const { return false; }
  virtual std::optional<Staleness> staleness() const { return std::nullopt; }
  // `job` sees only what is stored, and changes nothing that needs storing.
  virtual Outcome read_later(Job job, const std::string& party) = 0;
  void read(const Job& job, const std::string& party) { await(read_later(job, party)); }
  // Returns once the changes are on disk. Refuses as unavailable when they cannot be stored.
  virtual void write(const Job& job, const std::string& party) = 0;
  // Why changes cannot be stored now, or "".
  virtual std::string store_problem() const = 0;
  virtual LoopStatistics statistics() const { return {}; }
};

}  // namespace offergate::http
