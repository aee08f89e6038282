#include "predecessors.h"

#include "offergate/base/error.h"

namespace offergate::simulation {

// Its timers fire, and a request that had waited for it is served.
Changes Predecessors::wake(Core& core) {
  core.set_time(world_.now);
  try {
    if (const std::vector<PoolView> pools = core.pools({}).items; !pools.empty() && world_.chance(50))
      core.scale_pool(world_.one_of(pools).record.spec->id, world_.between(0, 6), "");
  } catch (const Refusal& refusal) {
    world_.note("request refused", refusal.what());
  }
  return core.settle().changes;
}

bool Predecessors::stir() {
  if (!frozen_.empty() && world_.chance(10)) {
    Changes changes = wake(*frozen_.front().core);
    // With nothing to store it learns nothing, and wakes again.
    if (changes.empty()) return false;
    world_.note("deposed leader writes");
    delayed_.push_front({std::move(changes), frozen_.front().epoch});
    frozen_.pop_front();
  } else if (delayed_.empty() || !world_.chance(20)) {
    return false;
  } else {
    world_.note("commit in doubt arrives late");
  }
  const Delayed& write = delayed_.front();
  store_.commit_in(world_.skips_epoch ? store_.epoch : write.epoch, write.changes);
  delayed_.pop_front();
  return true;
}

}  // namespace offergate::simulation
