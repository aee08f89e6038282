#include "offergate/store/store.h"

#include <SQLiteCpp/SQLiteCpp.h>

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "database.h"
#include "offergate/base/error.h"
#include "offergate/codec/mesos_json.h"
#include "offergate/codec/pool_json.h"
#include "record_text.h"
#include "usage_report.h"

namespace offergate {
namespace {

constexpr const char* kFileName = "offergate.db";
constexpr size_t kRemovalsPerAgentSweep = 1000;
constexpr size_t kStintsPrunedAtOnce = 1000;

// Each `columns` lists a record's members in the order of its table, for both reading and writing.
template <typename Record, typename Visit>
void framework_columns(Record& framework, Visit&& visit) {
  visit(framework.id, framework.user, framework.principal, framework.in_process, framework.tearing_down);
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
        worker.owned_since);
}
template <typename Record, typename Visit>
void event_columns(Record& event, Visit&& visit) {
  visit(event.number, event.time, event.type, event.pool, event.worker, event.message, event.actor);
}

void bind_value(SQLite::Statement& statement, int index, const std::string& text) {
  statement.bind(index, text);
}
template <typename Named>
requires std::is_enum_v<Named>
void bind_value(SQLite::Statement& statement, int index, Named value) {
  statement.bind(index, std::string(name_of(value)));
}
void bind_value(SQLite::Statement& statement, int index, Time time) {
  statement.bind(index, time.time_since_epoch().count());
}
void bind_value(SQLite::Statement& statement, int index, Duration duration) {
  statement.bind(index, duration.count());
}
void bind_value(SQLite::Statement& statement, int index, const Claim& claim) {
  statement.bind(index, claim_to_text(claim));
}
void bind_value(SQLite::Statement& statement, int index, std::integral auto number) {
  statement.bind(index, static_cast<int64_t>(number));
}

void read_value(const SQLite::Column& column, std::string& text) { text = column.getString(); }
void read_value(const SQLite::Column& column, WorkerState& state) {
  state = parse_worker_state(column.getString());
}
template <typename Named>
Named named(const SQLite::Column& column, std::span<const std::string_view> names) {
  const auto found = std::find(names.begin(), names.end(), column.getString());
  if (found == names.end()) reject("unknown {} {}", column.getName(), quote(column.getString()));
  return static_cast<Named>(found - names.begin());
}
void read_value(const SQLite::Column& column, Health& health) {
  health = named<Health>(column, kHealthNames);
}
void read_value(const SQLite::Column& column, EndReason& reason) {
  reason = named<EndReason>(column, kEndReasonNames);
}
void read_value(const SQLite::Column& column, Time& time) { time = Time(Duration(column.getInt64())); }
void read_value(const SQLite::Column& column, Duration& duration) { duration = Duration(column.getInt64()); }
void read_value(const SQLite::Column& column, Claim& claim) { claim = claim_from_text(column.getString()); }
template <std::integral Number>
void read_value(const SQLite::Column& column, Number& number) {
  number = static_cast<Number>(column.getInt64());
}

auto reading(SQLite::Statement& row) {
  return [&row](auto&... members) {
    int index = 0;
    (read_value(row.getColumn(index++), members), ...);
  };
}

}  // namespace

struct Store::Parts {
  explicit Parts(const std::filesystem::path& data_dir)
      : file(data_dir / kFileName), lock(data_dir), database(open_database(file)) {}

  // Runs `sql` with the arguments of the returned function.
  auto writing(const char* sql) {
    return [this, sql](const auto&... values) {
      SQLite::Statement& statement = statements.try_emplace(sql, *database, sql).first->second;
      statement.tryReset();
      int index = 0;
      (bind_value(statement, ++index, values), ...);
      statement.exec();
    };
  }

  void write(const WorkerRecord& worker) {
    std::string agent_id = worker.agent ? worker.agent->id : "";
    std::string ports = worker.ports.empty() ? "[]" : dump_json(ports_to_json(worker));
    // Constraints that count workers need an agent's attributes even while it makes no offer.
    if (worker.agent && std::exchange(written_agents[agent_id], worker.agent) != worker.agent) {
      writing("INSERT OR REPLACE INTO agents VALUES (?,?,?)")(agent_id, worker.agent->ip,
                                                              dump_json(mesos_agent_to_json(*worker.agent)));
    }
    worker_columns(
        worker, agent_id, ports,
        writing(
            "INSERT OR REPLACE INTO workers VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)"));
  }

  // A spec can be large and seldom changes, so it has a table of its own.
  void write(const PoolRecord& pool) {
    std::string id = pool.spec->id;
    if (std::exchange(written_specs[id], {pool.serial, pool.spec}) != std::pair(pool.serial, pool.spec)) {
      writing("DELETE FROM specs WHERE pool = (SELECT serial FROM pools WHERE id = ?)")(id);
      writing("INSERT OR REPLACE INTO specs VALUES (?,?)")(
          pool.serial, dump_json(pool_to_json(*pool.spec, Secrets::kStored)));
    }
    pool_columns(pool, id,
                 writing("INSERT OR REPLACE INTO pools VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)"));
  }

  void remove_pool(const std::string& id) {
    writing("DELETE FROM specs WHERE pool = (SELECT serial FROM pools WHERE id = ?)")(id);
    writing("DELETE FROM pools WHERE id = ?")(id);
    written_specs.erase(id);
  }

  void write(const ApplicationRecord& application) {
    const std::string& id = application.id();
    const std::array specs{application.wanted, application.deployed, application.good};
    if (std::exchange(written_applications[id], specs) != specs) {
      writing("INSERT OR REPLACE INTO application_specs VALUES (?,?,?,?)")(
          id, spec_to_text(specs[0]), spec_to_text(specs[1]), spec_to_text(specs[2]));
    }
    writing("INSERT OR REPLACE INTO applications VALUES (?,?)")(id, progress_to_text(application));
  }

  void remove_application(const std::string& id) {
    writing("DELETE FROM application_specs WHERE id = ?")(id);
    writing("DELETE FROM applications WHERE id = ?")(id);
    written_applications.erase(id);
  }

  static Json ports_to_json(const WorkerRecord& worker) {
    Json list = Json::array();
    for (const auto& [name, port] : worker.ports) list.push_back(Json::array({name, port}));
    return list;
  }

  void write(const Changes& changes) {
    if (changes.framework)
      framework_columns(*changes.framework, writing("INSERT OR REPLACE INTO framework VALUES (1,?,?,?,?,?)"));
    for (const std::string& id : changes.removed_pools) remove_pool(id);
    for (const PoolRecord& pool : changes.pools) write(pool);
    for (const std::string& id : changes.removed_applications) remove_application(id);
    for (const ApplicationRecord& application : changes.applications) write(application);
    for (const std::string& id : changes.removed_workers) writing("DELETE FROM workers WHERE id = ?")(id);
    for (const WorkerRecord& worker : changes.workers) write(worker);
    for (const Stint& stint : changes.stints) {
      writing("INSERT INTO stints VALUES (?,?,?,?,?,?,?,?)")(stint.owner, stint.pool, stint.gpu_model,
                                                             stint.began, stint.ended, stint.cpus, stint.mem,
                                                             stint.gpus);
    }
    // A few at a time, so that a shorter usage.keep does not hold the core up.
    if (!changes.stints.empty()) {
      writing("DELETE FROM stints WHERE rowid IN (SELECT rowid FROM stints WHERE ended < ? LIMIT ?)")(
          changes.oldest_stint, kStintsPrunedAtOnce + changes.stints.size());
    }
    removals += changes.removed_workers.size();
    if (!changes.removed_workers.empty() && removals >= kRemovalsPerAgentSweep) {
      database->exec("DELETE FROM agents WHERE id NOT IN (SELECT agent_id FROM workers)");
      written_agents.clear();
      removals = 0;
    }
    for (const EventRecord& event : changes.events) {
      if (event.number >= changes.oldest_event)
        event_columns(event, writing("INSERT OR REPLACE INTO events VALUES (?,?,?,?,?,?,?)"));
    }
    if (!changes.events.empty()) writing("DELETE FROM events WHERE number < ?")(changes.oldest_event);
    if (changes.drains) {
      database->exec("DELETE FROM drains");
      for (const auto& [hostname, since] : *changes.drains)
        writing("INSERT INTO drains VALUES (?,?)")(hostname, since);
    }
    if (!changes.cordons) return;
    database->exec("DELETE FROM cordons");
    for (const std::string& hostname : *changes.cordons) writing("INSERT INTO cordons VALUES (?)")(hostname);
  }

  template <typename Read>
  void each_row(const char* sql, const Read& read) const {
    SQLite::Statement row(*database, sql);
    while (row.executeStep()) read(reading(row));
  }

  StoredState read() {
    StoredState state;
    each_row("SELECT id, user, principal, in_process, tearing_down FROM framework",
             [&](auto row) { framework_columns(state.framework, row); });
    written_specs.clear();
    each_row("SELECT pools.*, spec FROM pools LEFT JOIN specs ON pool = serial ORDER BY serial",
             [&](auto row) {
               std::string id;
               std::string spec;
               PoolRecord& pool = state.pools.emplace_back();
               pool_columns(pool, id, [&](auto&... columns) { row(columns..., spec); });
               pool.spec = std::make_shared<const PoolSpec>(read_pool(Field(parse_json(spec), id)));
               written_specs[id] = {pool.serial, pool.spec};
             });
    std::map<std::string, std::shared_ptr<const AgentInfo>> agents;
    each_row("SELECT * FROM agents", [&](auto row) {
      std::string id;
      std::string ip;
      std::string info;
      row(id, ip, info);
      agents[id] = std::make_shared<const AgentInfo>(read_mesos_agent(parse_json(info), id, ip));
    });
    each_row("SELECT * FROM workers ORDER BY serial", [&](auto row) {
      std::string agent_id;
      std::string ports;
      WorkerRecord& worker = state.workers.emplace_back();
      worker_columns(worker, agent_id, ports, row);
      parse_json(ports).get_to(worker.ports);
      if (!agent_id.empty()) worker.agent = agents.at(agent_id);
    });
    each_row("SELECT * FROM events ORDER BY number",
             [&](auto row) { event_columns(state.events.emplace_back(), row); });
    each_row("SELECT * FROM cordons", [&](auto row) { row(state.cordons.emplace_back()); });
    each_row("SELECT * FROM drains", [&](auto row) {
      std::pair<std::string, Time> drain;
      row(drain.first, drain.second);
      state.drains.insert(drain);
    });
    written_applications.clear();
    each_row(
        "SELECT progress, wanted, deployed, good FROM applications LEFT JOIN application_specs USING (id) "
        "ORDER BY id",
        [&](auto row) {
          std::string progress;
          std::string wanted;
          std::string deployed;
          std::string good;
          row(progress, wanted, deployed, good);
          if (wanted.empty() || deployed.empty()) reject("an application has no spec");
          ApplicationRecord& application = state.applications.emplace_back(progress_from_text(progress));
          application.wanted.spec = spec_from_text(wanted);
          application.deployed.spec = deployed == wanted ? application.wanted.spec : spec_from_text(deployed);
          application.good.spec = good == deployed ? application.deployed.spec : spec_from_text(good);
        });
    return state;
  }

  std::filesystem::path file;
  FolderLock lock;
  std::unique_ptr<SQLite::Database> database;
  std::map<const char*, SQLite::Statement> statements;
  std::map<std::string, std::shared_ptr<const AgentInfo>> written_agents;
  std::map<std::string, std::pair<uint64_t, std::shared_ptr<const PoolSpec>>>
      written_specs;  // With the pool's serial.
  std::map<std::string, std::array<NumberedSpec, 3>> written_applications;
  size_t removals = kRemovalsPerAgentSweep;  // A gateway that restarts often must sweep too.
};

Store::Store(const std::filesystem::path& data_dir) : parts_(std::make_unique<Parts>(data_dir)) {}
Store::~Store() = default;

StoredState Store::load() {
  try {
    return parts_->read();
  } catch (const std::exception& error) {
    reject("{} is damaged ({}) and was left as it is; restore a backup", parts_->file.string(), error.what());
  }
}

void Store::commit(const Changes& changes) {
  if (changes.empty()) return;
  try {
    SQLite::Transaction transaction(*parts_->database);
    parts_->write(changes);
    transaction.commit();
  } catch (...) {
    parts_->written_agents.clear();
    parts_->written_specs.clear();
    parts_->written_applications.clear();
    parts_->statements.clear();
    throw;
  }
}

// As large as a modest commit, so that a disk with a few bytes left does not pass.
void Store::probe() { parts_->database->exec("INSERT OR REPLACE INTO probe VALUES (1, randomblob(65536))"); }

Usage Store::usage(const UsageQuery& query) const { return report_usage(parts_->file, query); }

void Store::back_up(const std::filesystem::path& data_dir, const std::filesystem::path& target) {
  if (std::filesystem::exists(target)) reject("{} exists; name a new file", target.string());
  try {
    const SQLite::Database database((data_dir / kFileName).string(), SQLite::OPEN_READONLY, 10'000);
    create_private_file(target);
    SQLite::Statement copy(database, "VACUUM INTO ?");
    copy.bind(1, target.string());
    copy.exec();
  } catch (const SQLite::Exception& error) {
    std::filesystem::remove(target);
    reject("cannot back up {}: {}", (data_dir / kFileName).string(), error.what());
  }
}

}  // namespace offergate
