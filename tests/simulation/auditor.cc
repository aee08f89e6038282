#include "auditor.h"

#include <algorithm>
#include <functional>

#include "offergate/base/overloaded.h"

namespace offergate::simulation {

void Auditor::forget_offers() {
  held_.clear();
  inverse_offers_.clear();
}

void Auditor::note_event(const Event& event) {
  std::visit(
      Overloaded{
          [&](const event::Offers& offers) {
            for (const Offer& offer : offers.offers) {
              world_.trace("< offer {} of {} to {}", offer.id, offer.agent->id, offer.role);
              held_[offer.id] = {offer, world_.now};
            }
          },
          [&](const event::Capacity& capacity) { fairness_.note_capacity(capacity); },
          [&](const event::Rescind& rescind) { held_.erase(rescind.offer_id); },
          [&](const event::InverseOffers& inverse) { inverse_offers_.insert(inverse.offers.front().id); },
          [&](const event::Update& update) {
            world_.trace("< {} is in task state {} {}{}", update.task_id, static_cast<int>(update.state),
                         update.uuid, update.reason);
            if (update.state >= TaskState::kUnreachable) bad_news_.insert(update.task_id);
            if (is_terminal(update.state)) ending_updates_.insert(update.uuid);
          },
          [&](const event::Error& error) {
            framework_removed_ = error.removed();
            forget_offers();
          },
          [&](const event::Disconnected&) { forget_offers(); },
          [](const auto&) {},
      },
      event);
}

void Auditor::check_changes(const Changes& changes) {
  for (const WorkerRecord& worker : changes.workers) {
    const auto before = store_.workers.find(worker.id);
    if (before != store_.workers.end() && is_final(before->second.state)) {
      require(worker.state == before->second.state, "{} left a final state", worker.id);
    } else if (worker.state == WorkerState::kLost) {
      require(framework_removed_ || bad_news_.contains(worker.id), "silence was taken for the loss of {}",
              worker.id);
    }
  }
  framework_removed_ = false;
  fairness_.note_claims(changes);
  for (const EventRecord& event : changes.events) {
    fairness_.note_event(event);
    world_.note(event.type,
                world_.tracing ? fmt::format("{} {} {}", event.pool, event.worker, event.message) : "");
  }
}

Offer Auditor::answer(const std::string& offer_id) {
  auto held = held_.extract(offer_id);
  require(!held.empty(), "offer {} was used, though it was answered before or taken back", offer_id);
  return std::move(held.mapped().offer);
}

void Auditor::check_launch(const TaskLaunch& launch, const Offer& offer) {
  require(launched_.insert(launch.id()).second, "{} was launched twice", launch.id());
  if (is_spacer(launch.id())) return world_.note("spacer", launch.id());
  const auto stored = store_.workers.find(launch.id());
  require(stored != store_.workers.end() && stored->second.state == WorkerState::kLaunching &&
              stored->second.agent->id == offer.agent->id,
          "the launch of {} was sent but not stored", launch.id());
  require(offer.role == launch.spec->role, "{} was launched on an offer to another role", launch.id());
  require(!store_.is_closed(offer.agent->hostname), "{} was launched on a cordoned agent", launch.id());
  // The core looks at windows once in 100 ms.
  const std::optional<Window>& window = offer.unavailability;
  require(
      !window || window->end <= world_.now || world_.now + settings_.maintenance_lead < window->start + 100ms,
      "{} was launched on an agent that is about to go down", launch.id());
  const Stock stock = Stock::of(launch.resources);
  require(stock.gpus == launch.spec->gpus.value_or(0) * kUnit &&
              stock.cpus + stock.reserved_cpus == to_milli(launch.spec->cpus.value_or(1)) &&
              std::popcount(stock.ports) == std::ssize(stored->second.ports) &&
              (launch.spec->flink || stored->second.ports.size() == launch.spec->ports.size()),
          "{} did not get what its spec asks for", launch.id());
  if (!launch.spec->placement.gang) return;
  for (const auto& [id, worker] : store_.workers) {
    require(worker.state != WorkerState::kPending || worker.pool != launch.spec->id,
            "{} was launched without {} of its gang", launch.id(), id);
  }
}

Holding Auditor::check_accept(const call::Accept& accept) {
  Stock stock;
  Offer offer;
  for (const std::string& id : accept.offer_ids) {
    offer = answer(id);
    require(offer.agent->id == accept.agent_id, "one ACCEPT has offers of two agents");
    stock.add(Stock::of(offer.resources->entries()));
  }
  require(!accept.offer_ids.empty(), "an ACCEPT has no offer");
  if (accept.offer_ids.size() > 1) world_.note("ACCEPT of several offers");
  Holding used{offer.agent, offer.role, stock};
  for (const TaskLaunch& launch : accept.tasks) {
    const Stock taken = Stock::of(launch.resources);
    require(stock.contains(taken), "{} overspends offer {}", launch.id(), offer.id);
    stock.remove(taken);
    check_launch(launch, offer);
  }
  return used;
}

void Auditor::check_output(const Output& output, const Core& core) {
  std::vector<std::pair<const call::Accept*, Holding>> accepts;
  const std::vector<Holding> offered = holdings();
  const auto is_stored_as = [&](const std::string& id, const auto& test) {
    const auto stored = store_.workers.find(id);
    return stored != store_.workers.end() && test(stored->second.state);
  };
  for (const Call& call : output.calls) {
    std::visit(
        Overloaded{
            [&](const call::Accept& accept) { accepts.emplace_back(&accept, check_accept(accept)); },
            [&](const call::Decline& decline) {
              for (const std::string& id : decline.offer_ids) {
                world_.trace("> decline {} for {} ms", id, decline.refuse.count());
                answer(id);
              }
            },
            [&](const call::AcceptInverseOffers& inverse) { inverse_offers_.erase(inverse.offer_ids.at(0)); },
            [&](const call::Revive& revive) { world_.note("REVIVE", revive.roles.at(0)); },
            [&](const call::Suppress& suppress) { world_.note("SUPPRESS", suppress.roles.at(0)); },
            [&](const call::Kill& kill) {
              world_.note("KILL", kill.task.task_id);
              require(is_spacer(kill.task.task_id) || is_stored_as(kill.task.task_id, std::not_fn(is_active)),
                      "{} was killed, but no stop was stored", kill.task.task_id);
            },
            [&](const call::Acknowledge& receipt) {
              require(!receipt.uuid.empty(), "an update without a uuid was acknowledged");
              require(!ending_updates_.contains(receipt.uuid) ||
                          !is_stored_as(receipt.task.task_id, std::not_fn(is_final)),
                      "the end of {} was acknowledged but not stored", receipt.task.task_id);
            },
            [](const auto&) {},
        },
        call);
  }
  require(inverse_offers_.empty(), "an inverse offer was not answered");
  for (const auto& [accept, used] : accepts) fairness_.check_accept(*accept, used, offered);
  for (const auto& [key, kept] : world_.tracing ? core.cluster().reservations : Reservations())
    world_.trace("= {} kept for {} ({})", join(kept.agents, ", "), kept.pool, terms_of(kept.purpose).name);
  if (!output.has_more) fairness_.check_holds(holdings());
  fairness_.check_reservations(core.cluster().reservations);
  if (output.changes.empty()) return;
  check_counts();
  core.check_invariants();
}

void Auditor::check_counts() const {
  std::map<std::string_view, int> counted;
  for (const auto& [id, worker] : store_.workers) {
    if (!is_active(worker.state)) continue;
    const auto pool = store_.pools.find(worker.pool);
    require(pool != store_.pools.end(), "{} outlives its pool", id);
    require(worker.named_by_client || !pool->second.spec->owner_managed || pool->second.spec->flink,
            "{} was made without its owner", id);
    if (!worker.moving) ++counted[worker.pool];
  }
  for (const auto& [id, pool] : store_.pools) {
    require(counted[id] == pool.count - pool.done, "pool {} has {} workers, and should have {}", id,
            counted[id], pool.count - pool.done);
  }
}

std::vector<Holding> Auditor::holdings() const {
  std::vector<Holding> all;
  for (const auto& [id, held] : held_) {
    const Offer& offer = held.offer;
    auto same = std::find_if(all.begin(), all.end(), [&](const Holding& known) {
      return known.agent->id == offer.agent->id && known.role == offer.role;
    });
    if (same == all.end()) same = all.insert(same, {offer.agent, offer.role});
    same->stock.add(Stock::of(offer.resources->entries()));
    same->since = std::min(same->since, held.since);
  }
  return all;
}

void Auditor::check_mirror(const Core& core) const {
  const std::vector<WorkerView> workers = core.workers({}, {}).items;
  require(workers.size() == store_.workers.size(), "the core and the store have different workers");
  for (const WorkerView& view : workers) {
    const auto key = [](const WorkerRecord& worker) {
      return std::tie(worker.state, worker.revision, worker.moving, worker.message, worker.changed_at);
    };
    require(key(view.record) == key(store_.workers.at(view.record.id)), "a change to {} was not stored",
            view.record.id);
  }
  for (const auto& [id, stored] : store_.applications) {
    require(core.application(id).record == stored, "a change to application {} was not stored", id);
  }
  for (const auto& [id, stored] : store_.pools) {
    const auto key = [](const PoolRecord& pool) {
      return std::tie(pool.count, pool.done, pool.revision, pool.failures, pool.backoff_until,
                      pool.rollout_halted, pool.last_failure, pool.timed_out, pool.spec_version);
    };
    require(key(core.pool(id).record) == key(stored), "a change to pool {} was not stored", id);
  }
}

}  // namespace offergate::simulation
