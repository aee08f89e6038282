#pragma once

#include <map>

#include "application_book.h"
#include "capacity_reader.h"
#include "launch_queue.h"
#include "offer_flow.h"
#include "reconciler.h"
#include "reservation_book.h"
#include "room_checks.h"
#include "uptime.h"

namespace offergate {

// The GPUs of one agent that its firm workers have made unusable.
struct AgentWaste {
  std::pair<uint64_t, GuaranteeLedger::Room> version;  // That of its use, and its slices.
  std::map<uint32_t, Milli> by_team;
  decltype(GuaranteeLedger::Agent::idle) idle;
};

// All that the core knows. Controllers and snapshots get it read-only.
struct State {
  State(const SchedulerSettings& given, StoredState stored, uint64_t seed, Time start)
      : settings(given),
        now(start),
        events(std::move(stored.events), now,
               [this](const std::string& pool, const std::string& worker) {
                 return records.owner_of(pool, worker);
               }),
        records(given, stored, events, seed, now),
        applications(std::move(stored.applications), now, events.last_time() - now) {}

  bool subscribed() const { return link.state == LinkState::kSubscribed; }

  const SchedulerSettings& settings;
  Time now;
  Uptime uptime{now};
  LinkView link;
  Counters counters;
  EventLog events;
  Records records;
  ApplicationBook applications;
  OfferBook book{settings, records.closed_hosts(), now};
  FilterScreen screen;
  LaunchQueue queue;
  ReservationBook reservations{now};
  Spacers spacers;
  DemandHistory history;
  std::map<std::string, Orphan> orphans;
  std::string teams_warning;
  std::map<std::string, NextInLine, std::less<>> next_in_line;  // By owner.
  // Made when it is asked for, and kept until the workers or the agents have changed.
  mutable struct {
    std::shared_ptr<const GuaranteeLedger> made;
    std::pair<uint64_t, uint64_t> version{UINT64_MAX, 0};
    std::vector<AgentWaste> waste;  // By slot.
  } ledger;
  mutable RoomChecks room_checks;  // It remembers what the controllers have asked.

  OfferFlow flow{settings, now};
  CapacityReader reader{book, now};
  Reconciler reconciler{now};
  std::vector<Call> calls;
};

}  // namespace offergate
