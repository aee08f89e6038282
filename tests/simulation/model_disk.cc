#include "model_disk.h"

#include <utility>

namespace offergate::simulation {

StatePoint ModelDisk::head_of(int64_t run) const {
  StatePoint head = records_.at(run).state;
  if (!world_.looks_behind || head.run == run) return head;
  for (const auto& [path, state] : states_) {
    if (!state.is_savepoint && state.run == head.run && state.is_later_than(head)) head = state;
  }
  return head;
}

ModelDisk::Start ModelDisk::look(const JobOrders::Start& orders) {
  const Lineage& line = orders.lineage;
  last_run_ = std::max(last_run_, orders.last_run) + 1;
  Start start{last_run_, orders.identity};
  const int64_t floor = line.request ? line.request->after_run : line.run - 1;
  const auto own = std::find_if(records_.rbegin(), records_.rend(), [&](const auto& entry) {
    return entry.first > floor && entry.second.identity == orders.identity;
  });
  if (own != records_.rend()) {
    start.origin = head_of(own->first);
    if (own->second.is_finished) start.status = JobStatus::kFinished;
  } else if (line.request) {
    start.origin = named(line.request->path);
  } else if (!records_.empty()) {
    require(line.run == 0, "the gateway has run {} as begun, which left no record", line.run);
    const auto& [run, inherited] = *records_.rbegin();
    if (!inherited.is_finished) start.origin = head_of(run);
    if (inherited.is_finished && orders.version->spec->upgrade != Upgrade::kStateless)
      start.status = JobStatus::kStateLost;
  }
  return start;
}

bool ModelDisk::begin(const Start& start) {
  records_[start.run] = {start.identity, start.origin};
  return start.run == last_run_;
}

bool ModelDisk::record(int64_t run, const StatePoint& state) {
  const StatePoint before = std::exchange(records_.at(run).state, state);
  if (run != last_run_) return false;
  if (before.run == run && !state.is_savepoint) states_.erase(before.path);
  return true;
}

bool ModelDisk::finish(int64_t run) {
  records_.at(run).is_finished = true;
  return run == last_run_;
}

StatePoint ModelDisk::write(int64_t run, int64_t checkpoint, bool is_savepoint) {
  const std::string path =
      fmt::format("{}-{}-{}", is_savepoint ? "savepoint" : "checkpoint", run, checkpoint);
  return states_[path] = {path, run, checkpoint, is_savepoint};
}

}  // namespace offergate::simulation
