#include "record_rows.h"

#include <algorithm>
#include <span>
#include <utility>

#include "offergate/base/error.h"
#include "offergate/codec/mesos_json.h"
#include "offergate/codec/pool_json.h"
#include "record_text.h"
#include "schema.h"

namespace offergate {
namespace {

constexpr size_t kRemovalsPerAgentSweep = 1000;
constexpr size_t kStintsPrunedAtOnce = 1000;

// Each `columns` lists a record's members in the order of its table, for both reading and writing.
template <typename Record, typename Visit>
void framework_columns(Record& framework, Visit&& visit) {
  visit(framework.id, framework.user, framework.principal, framework.in_process, framework.tearing_down,
        framework.access_key);
}
template <typename Record, typename Visit>
void pool_columns(Record& pool, std::string& id, Visit&& visit) {
  visit(id, pool.serial, pool.count, pool.done, pool.revision, pool.owner, pool.files_key, pool.created_at,
        pool.failures, pool.backoff_until, pool.last_failure, pool.rollout_halted, pool.last_failed_worker,
        pool.timed_out, pool.spec_version, pool.claim, pool.failed_claims, pool.claims_rest_until);
}
template <typename Record, typename Visit>
void worker_columns(Record& worker, std::string& agent_id, std::string& ports, Visit&& visit) {
  visit(worker.serial, worker.id, worker.pool, worker.state, worker.revision, agent_id, ports, worker.cpus,
        worker.mem, worker.gpus, worker.message, worker.created_at, worker.launched_at, worker.changed_at,
        worker.named_by_client, worker.moving, worker.may_return, worker.owner, worker.health,
        worker.ready_at, worker.proven, worker.reason, worker.rank, worker.preemptible, worker.grace,
        worker.owned_since, worker.has_cluster_key);
}
template <typename Record, typename Visit>
void event_columns(Record& event, Visit&& visit) {
  visit(event.number, event.time, event.type, event.pool, event.worker, event.message, event.actor,
        event.owner);
}

Cell to_cell(const std::string& text) { return text; }
template <typename Named>
requires std::is_enum_v<Named> Cell to_cell(Named value) { return std::string(name_of(value)); }
Cell to_cell(Time time) { return time.time_since_epoch().count(); }
Cell to_cell(Duration duration) { return duration.count(); }
Cell to_cell(const Claim& claim) { return claim_to_text(claim); }
Cell to_cell(std::integral auto number) { return static_cast<int64_t>(number); }

Row row_of(const auto&... values) {
  Row row;
  row.reserve(sizeof...(values));
  (row.push_back(to_cell(values)), ...);
  return row;
}

auto adding_to(std::vector<Row>& rows) {
  return [&rows](const auto&... values) { rows.push_back(row_of(values...)); };
}

template <typename Named>
Named named(const Cell& cell, std::span<const std::string_view> names) {
  const auto found = std::find(names.begin(), names.end(), std::get<std::string>(cell));
  if (found == names.end()) reject("unknown value {}", quote(std::get<std::string>(cell)));
  return static_cast<Named>(found - names.begin());
}
void from_cell(Cell& cell, std::string& text) { text = std::get<std::string>(std::move(cell)); }
void from_cell(Cell& cell, WorkerState& state) { state = named<WorkerState>(cell, kWorkerStateNames); }
void from_cell(Cell& cell, Health& health) { health = named<Health>(cell, kHealthNames); }
void from_cell(Cell& cell, EndReason& reason) { reason = named<EndReason>(cell, kEndReasonNames); }
void from_cell(Cell& cell, Time& time) { time = Time(Duration(std::get<int64_t>(cell))); }
void from_cell(Cell& cell, Duration& duration) { duration = Duration(std::get<int64_t>(cell)); }
void from_cell(Cell& cell, Claim& claim) { claim = claim_from_text(std::get<std::string>(cell)); }
template <std::integral Number>
void from_cell(Cell& cell, Number& number) {
  number = static_cast<Number>(std::get<int64_t>(cell));
}

// `read` gets a function that fills its arguments from the row.
template <typename Read>
void read_rows(Database& database, const char* sql, const Read& read) {
  database.each_row(sql, {}, [&](Row& row) {
    read([&row](auto&... members) {
      size_t index = 0;
      (from_cell(row.at(index++), members), ...);
    });
  });
}

std::string ports_to_text(const WorkerRecord& worker) {
  if (worker.ports.empty()) return "[]";
  Json list = Json::array();
  for (const auto& [name, port] : worker.ports) list.push_back(Json::array({name, port}));
  return dump_json(list);
}

}  // namespace

FrameworkRecord read_framework(Database& database) {
  FrameworkRecord framework;
  // A shared database is read before its leader has migrated it, and then lacks the last column.
  database.each_row("SELECT * FROM framework", {}, [&](Row& row) {
    size_t index = 1;
    framework_columns(framework, [&](auto&... members) {
      ((index < row.size() ? from_cell(row[index++], members) : void()), ...);
    });
  });
  return framework;
}

// A spec can be large and seldom changes, so it has a table of its own.
void RecordRows::write_pools(const Changes& changes) {
  std::vector<std::string> outdated = changes.removed_pools;
  for (const std::string& id : changes.removed_pools) written_specs_.erase(id);
  std::vector<Row> specs;
  std::vector<Row> pools;
  size_t new_pools = 0;
  for (const PoolRecord& pool : changes.pools) {
    std::string id = pool.spec->id;
    if (!written_specs_.contains(id)) ++new_pools;
    if (std::exchange(written_specs_[id], {pool.serial, pool.spec}) != std::pair(pool.serial, pool.spec)) {
      outdated.push_back(id);
      specs.push_back(row_of(pool.serial, dump_json(pool_to_json(*pool.spec, Secrets::kStored))));
    }
    pool_columns(pool, id, adding_to(pools));
  }
  has_dropped_spec_ |= outdated.size() > new_pools;
  database_.run_for_each("DELETE FROM specs WHERE pool IN (SELECT serial FROM pools WHERE id = ?)", outdated);
  database_.run_for_each("DELETE FROM pools WHERE id = ?", changes.removed_pools);
  database_.put(table::kSpecs, specs);
  database_.put(table::kPools, pools);
}

void RecordRows::write_versions(const ApplicationRecord& application, std::vector<Row>& specs,
                                std::vector<Row>& history) {
  const std::string& id = application.id();
  const Versions& versions = application.versions;
  const Versions written = std::exchange(written_versions_[id], versions);
  if (std::tie(written.wanted, written.deployed, written.good) !=
      std::tie(versions.wanted, versions.deployed, versions.good))
    specs.push_back(row_of(id, spec_to_text(versions.wanted.spec), spec_to_text(versions.deployed.spec),
                           spec_to_text(versions.good.spec)));
  if (written.history == versions.history) return;
  const auto key_of = [&](const Version& version) { return fmt::format("{}/{}", id, version.number); };
  std::vector<std::string> forgotten;
  for (const auto& version : written.history) {
    if (versions.find(version->number) == nullptr) forgotten.push_back(key_of(*version));
  }
  has_dropped_spec_ |= !forgotten.empty();
  database_.run_for_each("DELETE FROM application_versions WHERE id = ?", forgotten);
  for (const auto& version : versions.history) {
    if (written.find(version->number) != version.get())
      history.push_back(row_of(key_of(*version), id, version->number, version_to_text(*version),
                               spec_to_text(version->spec)));
  }
}

void RecordRows::write_applications(const Changes& changes) {
  // One that is deleted and made again in one transaction comes as a change, and must not inherit a history.
  std::vector<std::string> outdated = changes.removed_applications;
  for (const ApplicationRecord& application : changes.applications) {
    if (std::exchange(written_identities_[application.id()], application.identity) != application.identity)
      outdated.push_back(application.id());
  }
  for (const std::string& id : changes.removed_applications) written_identities_.erase(id);
  for (const std::string& id : outdated) written_versions_.erase(id);
  database_.run_for_each("DELETE FROM application_versions WHERE application = ?", outdated);
  database_.run_for_each("DELETE FROM application_specs WHERE id = ?", changes.removed_applications);
  database_.run_for_each("DELETE FROM applications WHERE id = ?", changes.removed_applications);
  std::vector<Row> specs;
  std::vector<Row> history;
  std::vector<Row> progress;
  for (const ApplicationRecord& application : changes.applications) {
    write_versions(application, specs, history);
    progress.push_back(row_of(application.id(), progress_to_text(application)));
  }
  database_.put(table::kApplicationSpecs, specs);
  database_.put(table::kApplicationVersions, history);
  database_.put(table::kApplications, progress);
}

void RecordRows::write_workers(const Changes& changes) {
  database_.run_for_each("DELETE FROM workers WHERE id = ?", changes.removed_workers);
  std::map<std::string_view, const AgentInfo*> news;
  std::vector<Row> workers;
  workers.reserve(changes.workers.size());
  for (const WorkerRecord& worker : changes.workers) {
    std::string agent_id = worker.agent ? worker.agent->id : "";
    std::string ports = ports_to_text(worker);
    // Constraints that count workers need an agent's attributes even while it makes no offer.
    if (worker.agent && std::exchange(written_agents_[agent_id], worker.agent) != worker.agent)
      news[worker.agent->id] = worker.agent.get();
    worker_columns(worker, agent_id, ports, adding_to(workers));
  }
  std::vector<Row> agents;
  agents.reserve(news.size());
  for (const auto& [id, agent] : news)
    agents.push_back(row_of(agent->id, agent->ip, dump_json(mesos_agent_to_json(*agent))));
  database_.put(table::kAgents, agents);
  database_.put(table::kWorkers, workers);
  if (changes.removed_workers.empty()) return;
  // A gateway that restarts often must sweep too.
  removals_ = removals_.value_or(kRemovalsPerAgentSweep) + changes.removed_workers.size();
  if (removals_ < kRemovalsPerAgentSweep) return;
  database_.run("DELETE FROM agents WHERE id IN (SELECT id FROM agents EXCEPT SELECT agent_id FROM workers)",
                {});
  written_agents_.clear();
  removals_ = 0;
}

void RecordRows::write_history(const Changes& changes) {
  std::vector<Row> stints;
  stints.reserve(changes.stints.size());
  for (const Stint& stint : changes.stints)
    stints.push_back(row_of(stint.owner, stint.pool, stint.gpu_model, stint.began, stint.ended, stint.cpus,
                            stint.mem, stint.gpus));
  database_.put(table::kStints, stints);
  // A few at a time, so that a shorter usage.keep does not hold the core up.
  if (!stints.empty()) {
    database_.run(
        "DELETE FROM stints WHERE ended <= "
        "(SELECT max(ended) FROM (SELECT ended FROM stints WHERE ended < ? ORDER BY ended LIMIT ?) AS "
        "oldest)",
        row_of(changes.oldest_stint, kStintsPrunedAtOnce + stints.size()));
  }
  std::vector<Row> events;
  for (const auto* some : {&changes.events, &changes.revised_events}) {
    for (const EventRecord& event : *some) event_columns(event, adding_to(events));
  }
  database_.put(table::kEvents, events);
  std::vector<Cell> removed;
  removed.reserve(changes.removed_events.size());
  for (const uint64_t number : changes.removed_events) removed.push_back(to_cell(number));
  database_.run_for_each("DELETE FROM events WHERE number = ?", removed);
}

void RecordRows::write_hosts(const Changes& changes) {
  const auto replace_all = [&](const Table& hosts, const std::vector<Row>& rows) {
    database_.run(fmt::format("DELETE FROM {}", hosts.name), {});
    database_.put(hosts, rows);
  };
  if (changes.cordons) {
    std::vector<Row> rows;
    for (const std::string& hostname : *changes.cordons) adding_to(rows)(hostname);
    replace_all(table::kCordons, rows);
  }
  if (changes.drains) {
    std::vector<Row> rows;
    for (const auto& [hostname, since] : *changes.drains) adding_to(rows)(hostname, since);
    replace_all(table::kDrains, rows);
  }
}

void RecordRows::commit(const Changes& changes) {
  try {
    database_.transact([&] {
      if (changes.framework) {
        framework_columns(*changes.framework, [&](const auto&... values) {
          database_.put(table::kFramework, {row_of(1, values...)});
        });
      }
      write_pools(changes);
      write_applications(changes);
      write_workers(changes);
      write_history(changes);
      write_hosts(changes);
    });
  } catch (...) {
    written_agents_.clear();
    written_specs_.clear();
    written_identities_.clear();
    throw;
  }
}

void RecordRows::read_workers(StoredState& state) {
  std::map<std::string, std::shared_ptr<const AgentInfo>> agents;
  read_rows(database_, "SELECT * FROM agents", [&](auto row) {
    std::string id;
    std::string ip;
    std::string info;
    row(id, ip, info);
    agents[id] = std::make_shared<const AgentInfo>(read_mesos_agent(parse_json(info), id, ip));
  });
  read_rows(database_, "SELECT * FROM workers ORDER BY serial", [&](auto row) {
    std::string agent_id;
    std::string ports;
    WorkerRecord& worker = state.workers.emplace_back();
    worker_columns(worker, agent_id, ports, row);
    if (ports != "[]") parse_json(ports).get_to(worker.ports);
    if (!agent_id.empty()) worker.agent = agents.at(agent_id);
  });
}

void RecordRows::read_applications(StoredState& state) {
  written_identities_.clear();
  written_versions_.clear();
  std::map<std::string, std::vector<std::shared_ptr<const Version>>> histories;
  read_rows(database_,
            "SELECT application, record, spec FROM application_versions ORDER BY application, number",
            [&](auto row) {
              std::string id;
              std::string record;
              std::string spec;
              row(id, record, spec);
              Version version = version_from_text(record);
              version.spec = spec_from_text(spec);
              histories[id].push_back(std::make_shared<const Version>(std::move(version)));
            });
  read_rows(database_,
            "SELECT progress, wanted, deployed, good FROM applications LEFT JOIN application_specs USING "
            "(id) ORDER BY id",
            [&](auto row) {
              std::string progress;
              std::string wanted;
              std::string deployed;
              std::string good;
              row(progress, wanted, deployed, good);
              if (wanted.empty() || deployed.empty()) reject("an application has no spec");
              ApplicationRecord& application = state.applications.emplace_back();
              Versions& versions = application.versions;
              versions.wanted.spec = spec_from_text(wanted);
              versions.deployed.spec = deployed == wanted ? versions.wanted.spec : spec_from_text(deployed);
              versions.good.spec = good == deployed ? versions.deployed.spec : spec_from_text(good);
              versions.history = std::move(histories[application.id()]);
              const bool has_history = !versions.history.empty();
              read_progress(progress, application);
              if (versions.find(versions.wanted.number) == nullptr ||
                  versions.find(versions.deployed.number) == nullptr)
                reject("application {} lacks a version", quote(application.id()));
              if (!has_history) return;
              written_identities_[application.id()] = application.identity;
              written_versions_[application.id()] = versions;
            });
}

StoredState RecordRows::read() {
  StoredState state{.framework = read_framework(database_)};
  written_specs_.clear();
  read_rows(database_, "SELECT pools.*, spec FROM pools LEFT JOIN specs ON pool = serial ORDER BY serial",
            [&](auto row) {
              std::string id;
              std::string spec;
              PoolRecord& pool = state.pools.emplace_back();
              pool_columns(pool, id, [&](auto&... columns) { row(columns..., spec); });
              pool.spec = std::make_shared<const PoolSpec>(
                  read_pool(Field(parse_json(spec), id, Field::Source::kStore)));
              written_specs_[id] = {pool.serial, pool.spec};
            });
  read_workers(state);
  read_applications(state);
  read_rows(database_, "SELECT * FROM events ORDER BY number",
            [&](auto row) { event_columns(state.events.emplace_back(), row); });
  read_rows(database_, "SELECT * FROM cordons ORDER BY hostname",
            [&](auto row) { row(state.cordons.emplace_back()); });
  read_rows(database_, "SELECT * FROM drains", [&](auto row) {
    std::pair<std::string, Time> drain;
    row(drain.first, drain.second);
    state.drains.insert(drain);
  });
  return state;
}

}  // namespace offergate
