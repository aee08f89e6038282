#pragma once

#include <string>

#include "state.h"
#include "task_end.h"

namespace offergate {

// Keeps each pool at its count, on its current spec and off agents that are about to go down.
class Keeper {
 public:
  explicit Keeper(State& state) : state_(state) {}

  // Makes or stops workers until the pool has as many as it should. Never for an owner-managed pool:
  // there the count follows the workers.
  void converge(Pool& pool);
  // Sets the count, and acts on it even in an owner-managed pool.
  void resize(Pool& pool, int count);
  Worker& add_worker(Pool& pool, const std::string& id);
  void remove(Pool& pool, EndReason reason, const std::string& why);

  // Neither of these converges the pool.
  void stop(Worker& worker, EndReason reason, const std::string& why);
  void end(Worker& worker, const Ending& ending);
  // For a worker that ended without being asked to: applies the restart policy and the back-off.
  void handle_end(Worker& worker, const Ending& ending);

  // Timeouts, leases, rollouts and moves.
  void sweep(Time last_sweep);

 private:
  void match_count(Pool& pool);
  void shrink(Pool& pool, int excess);
  bool keeps_losing(Pool& pool, const Worker& lost);
  void back_off(Pool& pool, const Worker& worker);
  void blame_agent(const Pool& pool, const Worker& worker);
  void halt_rollout(Pool& pool);

  // In keeper_sweep.cc.
  bool is_overdue(const Pool& pool) const;
  void time_out_pending();
  void forget_old_failures(Pool& pool);
  void give_up_unreachable();
  void roll(Pool& pool);
  void mark_moves();
  void finish_moves(Pool& pool);

  State& state_;
};

}  // namespace offergate
