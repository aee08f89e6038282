#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>

#include "offergate/mesos/link.h"
#include "offergate/net/client.h"

namespace offergate::mesos {

// How to talk to the agents' API.
struct AgentAccess {
  bool tls = false;
  LinkSettings credentials;
};

// A task's sandbox, read through its agent's API over one connection. An agent that cannot be reached, is
// too slow or turns us away is refused as kPeerFailed.
class Sandbox {
 public:
  struct Piece {
    int64_t file_size = 0;
    std::string bytes;
  };

  // All reads together get `patience`. `access` must outlive it.
  Sandbox(const AgentAccess& access, const AgentInfo& agent, const std::string& framework_id,
          const std::string& task_id, Duration patience);

  // Up to `length` bytes from `offset`. Nothing when the agent has no such file.
  std::optional<Piece> read(const std::string& file, int64_t offset, int64_t length);
  // False once the agent has pruned it, and before it is made.
  bool exists();

 private:
  net::Response ask(const std::string& file, int64_t offset, int64_t length);
  net::Response send(const std::string& body);
  [[noreturn]] void fail(std::string_view cause) const;

  const AgentAccess& access_;
  std::string agent_name_;
  std::string folder_;
  std::string authorization_;  // Sent only to an agent that asks for it.
  std::chrono::steady_clock::time_point deadline_;
  net::Client client_;
};

}  // namespace offergate::mesos
