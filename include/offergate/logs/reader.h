#pragma once

#include <optional>
#include <string>
#include <vector>

#include "offergate/mesos/sandbox.h"
#include "offergate/model/records.h"
#include "offergate/net/slots.h"

namespace offergate::logs {

constexpr const char* kStdout = "stdout";
constexpr const char* kStderr = "stderr";
constexpr const char* kTaskManagerLog = "log/taskmanager.log";

// Part of a file in a sandbox: forwards from `offset`, else backwards from `before` or the end.
struct Query {
  std::string file;
  int64_t bytes = 0;
  std::optional<int64_t> offset;
  std::optional<int64_t> before;
  bool may_be_absent = false;
};

// Whole characters only, so it can be up to three bytes short at either end.
struct Page {
  std::string text;
  int64_t begin = 0;
  int64_t end = 0;
  int64_t file_size = 0;
};

// Reads workers' output from their agents, on the caller's thread. Any thread may use it.
class Reader {
 public:
  // With `only_agent`, that address stands for every agent.
  explicit Reader(mesos::AgentAccess access, std::optional<net::Endpoint> only_agent = std::nullopt)
      : access_(std::move(access)), only_agent_(std::move(only_agent)) {}

  // One page for each query; empty ones before the worker has a sandbox. Refuses as kGone when the sandbox
  // is pruned, kPeerFailed when the agent fails, and kUnavailable when `party` has too many reads under way.
  std::vector<Page> read(const WorkerRecord& worker, const std::string& framework_id,
                         const std::vector<Query>& queries, const std::string& party,
                         Duration patience = 10s);

 private:
  static constexpr int kReadsKeptForEach = 4;

  const mesos::AgentAccess access_;
  const std::optional<net::Endpoint> only_agent_;
  // Agents that hang must not take all of the server's threads, nor one of them all reads.
  net::Slots reads_{128, kReadsKeptForEach};
  net::Slots reads_by_agent_{16, kReadsKeptForEach};
};

}  // namespace offergate::logs
