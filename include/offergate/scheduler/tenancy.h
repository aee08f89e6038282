#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "offergate/scheduler/compiled_spec.h"

namespace offergate {

// A copy of the launched workers that a claim may stop or wait for.
struct Tenancy {
  struct Tenant {
    std::string id;
    size_t agent = 0;  // An index into `agents`.
    Request size;      // With the number of each port.
    Time launched_at;
    bool is_reachable = true;
  };

  // Tenants that stop together or not at all.
  struct Unit {
    size_t lease = 0;
    size_t first = 0;  // Of its tenants, which lie side by side.
    size_t count = 0;
  };

  // What the units of one pool or application share.
  struct Lease {
    std::string id;
    std::string owner;
    std::string role;
    int priority = 0;
    bool is_group = false;
    bool is_application = false;
    bool keeps_state = false;
    Milli gpus_lacking = 0;  // For an application's job to run.
  };

  // One that is stopping, and due to end soon.
  struct Leaver {
    Tenant tenant;
    std::string owner;
    std::string role;  // Empty when its pool is gone.
  };

  struct Agent {
    std::shared_ptr<const AgentInfo> info;
    Amounts staying;        // Of all our workers there that are no leavers.
    bool is_stuck = false;  // A pre-empted worker there is overdue.
  };

  std::vector<Agent> agents;  // All that have a worker of ours.
  std::vector<Lease> leases;
  std::vector<Unit> units;
  std::vector<Tenant> tenants;
  std::vector<Leaver> leavers;
  std::map<std::string, Milli, std::less<>> departing;  // By owner: the GPUs of all that stop, due or not.

  std::span<const Tenant> tenants_of(const Unit& unit) const {
    return std::span(tenants).subspan(unit.first, unit.count);
  }
};

}  // namespace offergate
