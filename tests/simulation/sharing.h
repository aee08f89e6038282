#pragma once

#include "model_master.h"
#include "offergate/scheduler/core.h"
#include "support/memory_store.h"

namespace offergate::simulation {

// How many more of the pool's workers its team may launch, by the store's account.
int64_t team_allows(const MemoryStore& store, const SchedulerSettings& settings, const PoolRecord& pool);
// The pools that have claimed room on the agent.
std::vector<const PoolRecord*> claimants_of(const MemoryStore& store, const std::string& agent_id);
bool has_stopping_victims(const MemoryStore& store, const std::string& pool);

// Checks guarantees, pre-emption and usage by the store and the model, without asking the core.
class Sharing {
 public:
  Sharing(World& world, const SchedulerSettings& settings, const MemoryStore& store,
          const ModelMaster& master)
      : world_(world), settings_(settings), store_(store), master_(master) {}

  // Before the commit.
  void note_changes(const Changes& changes);
  // After it.
  void check_output(const Output& output);
  // After the faults: guaranteed work that waits though one borrower's going would start it, or "".
  std::string unsettled() const;
  void check_usage() const;

 private:
  bool stays(const WorkerRecord& worker) const;
  Milli borrowed_by(const std::string& owner) const;
  void check_victim(const WorkerRecord& victim) const;
  void check_claim(const PoolRecord& pool) const;
  void check_launch(const WorkerRecord& worker) const;

  World& world_;
  const SchedulerSettings& settings_;
  const MemoryStore& store_;
  const ModelMaster& master_;
  std::vector<std::string> victims_;         // Of this commit.
  std::vector<std::string> claimants_;       // Likewise.
  std::vector<std::string> claimed_before_;  // The pools that had a claim at the last commit.
  Time last_fault_;
  int claims_at_peace_ = 0;
};

}  // namespace offergate::simulation
