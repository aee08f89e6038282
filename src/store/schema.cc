#include "schema.h"

#include "offergate/store/store.h"

namespace offergate {
namespace {

// What a released step does never changes.
constexpr std::array<Migration, Store::kSchemaVersion> kMigrations{
    {{R"sql(
CREATE TABLE framework (
  only_row INTEGER PRIMARY KEY CHECK (only_row = 1), id TEXT NOT NULL, "user" TEXT NOT NULL, principal TEXT NOT NULL,
  in_process INTEGER NOT NULL, tearing_down INTEGER NOT NULL);
CREATE TABLE pools (
  id TEXT PRIMARY KEY, spec TEXT NOT NULL, serial INTEGER NOT NULL, count INTEGER NOT NULL, done INTEGER NOT NULL,
  revision INTEGER NOT NULL, owner TEXT NOT NULL, files_key TEXT NOT NULL, created_at INTEGER NOT NULL,
  failures INTEGER NOT NULL, backoff_until INTEGER NOT NULL, last_failure TEXT NOT NULL,
  rollout_halted INTEGER NOT NULL);
CREATE TABLE agents (id TEXT PRIMARY KEY, ip TEXT NOT NULL, info TEXT NOT NULL);
CREATE TABLE workers (
  serial INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, pool TEXT NOT NULL, state TEXT NOT NULL,
  revision INTEGER NOT NULL, agent_id TEXT NOT NULL, ports TEXT NOT NULL, cpus INTEGER NOT NULL,
  mem INTEGER NOT NULL, gpus INTEGER NOT NULL, message TEXT NOT NULL, created_at INTEGER NOT NULL,
  launched_at INTEGER NOT NULL, changed_at INTEGER NOT NULL, named_by_client INTEGER NOT NULL,
  moving INTEGER NOT NULL, may_return INTEGER NOT NULL);
CREATE TABLE events (
  number INTEGER PRIMARY KEY, time INTEGER NOT NULL, type TEXT NOT NULL, pool TEXT NOT NULL, worker TEXT NOT NULL,
  message TEXT NOT NULL, actor TEXT NOT NULL);
CREATE TABLE cordons (hostname TEXT PRIMARY KEY);
CREATE TABLE probe (only_row INTEGER PRIMARY KEY, filler BLOB NOT NULL);
)sql"},
     {R"sql(
ALTER TABLE pools ADD COLUMN last_failed_worker TEXT NOT NULL DEFAULT '';
ALTER TABLE workers ADD COLUMN owner TEXT NOT NULL DEFAULT '';
ALTER TABLE workers ADD COLUMN health TEXT NOT NULL DEFAULT 'unchecked';
ALTER TABLE workers ADD COLUMN ready_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN proven INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN reason TEXT NOT NULL DEFAULT 'unknown';
ALTER TABLE workers ADD COLUMN rank INTEGER NOT NULL DEFAULT -1;
ALTER TABLE pools ADD COLUMN timed_out INTEGER NOT NULL DEFAULT 0;
ALTER TABLE pools ADD COLUMN spec_version INTEGER NOT NULL DEFAULT 1;
CREATE TABLE specs (pool INTEGER PRIMARY KEY, spec TEXT NOT NULL);
INSERT INTO specs SELECT serial, spec FROM pools;
ALTER TABLE pools DROP COLUMN spec;
UPDATE workers SET owner = coalesce((SELECT owner FROM pools WHERE id = workers.pool AND serial < workers.serial), '');
UPDATE workers SET ready_at = changed_at WHERE state = 'running';
UPDATE workers SET reason = 'completed' WHERE state = 'finished';
)sql"},
     {R"sql(
CREATE TABLE applications (id TEXT PRIMARY KEY, progress TEXT NOT NULL);
CREATE TABLE application_specs (id TEXT PRIMARY KEY, wanted TEXT NOT NULL, deployed TEXT NOT NULL, good TEXT NOT NULL);
)sql"},
     {R"sql(
ALTER TABLE pools ADD COLUMN claim TEXT NOT NULL DEFAULT '';
ALTER TABLE pools ADD COLUMN failed_claims INTEGER NOT NULL DEFAULT 0;
ALTER TABLE pools ADD COLUMN claims_rest_until INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN preemptible INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN grace INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN owned_since INTEGER NOT NULL DEFAULT 0;
CREATE TABLE stints (
  owner TEXT NOT NULL, pool TEXT NOT NULL, gpu_model TEXT NOT NULL, began INTEGER NOT NULL, ended INTEGER NOT NULL,
  cpus INTEGER NOT NULL, mem INTEGER NOT NULL, gpus INTEGER NOT NULL);
CREATE INDEX stints_by_end ON stints (ended);
INSERT INTO stints SELECT owner, pool, '', launched_at, changed_at, cpus, mem, gpus FROM workers
  WHERE agent_id != '' AND changed_at > launched_at AND state IN ('finished', 'failed', 'stopped', 'lost');
)sql",
      "UPDATE applications SET progress = json_set(progress, '$.leaves_by', 0, '$.preempted', '');"},
     {R"sql(
CREATE TABLE drains (hostname TEXT PRIMARY KEY, since INTEGER NOT NULL);
)sql"},
     {R"sql(
CREATE TABLE IF NOT EXISTS secrets (name TEXT PRIMARY KEY, value TEXT NOT NULL);
)sql"},
     // An application's progress has another shape from here on. earlier_progress.cc reads the one before.
     {R"sql(
CREATE TABLE application_versions (id TEXT PRIMARY KEY, application TEXT NOT NULL, number INTEGER NOT NULL, record TEXT NOT NULL, spec TEXT NOT NULL);
CREATE INDEX versions_by_application ON application_versions (application);
ALTER TABLE events ADD COLUMN owner TEXT NOT NULL DEFAULT '';
UPDATE events SET owner = coalesce((SELECT owner FROM pools WHERE id = events.pool AND created_at <= events.time), '');
)sql"},
     {R"sql(
ALTER TABLE framework ADD COLUMN access_key TEXT NOT NULL DEFAULT '';
ALTER TABLE workers ADD COLUMN has_cluster_key INTEGER NOT NULL DEFAULT 0;
CREATE INDEX long_stints_by_end ON stints (ended) WHERE ended - began > 86400000;
)sql",
      "",
      // Under a publication, rows of a table without a key could not be deleted.
      "ALTER TABLE stints REPLICA IDENTITY FULL;"
      "ALTER TABLE leadership ADD COLUMN IF NOT EXISTS lost_master_in BIGINT NOT NULL DEFAULT 0, "
      "ADD COLUMN IF NOT EXISTS relief_until BIGINT NOT NULL DEFAULT 0;"}}};

}  // namespace

const Migration& migration_from(int from) { return kMigrations.at(static_cast<size_t>(from)); }

std::string keep_secret(Database& database, const std::string& fresh) {
  std::string secret;
  const auto read = [&] {
    database.each_row("SELECT value FROM secrets WHERE name = 'files'", {},
                      [&](Row& row) { secret = std::get<std::string>(row.at(0)); });
    return !secret.empty();
  };
  if (read()) return secret;
  // Another gateway may be doing the same.
  database.transact(
      [&] { database.run("INSERT INTO secrets VALUES ('files', ?) ON CONFLICT DO NOTHING", {fresh}); });
  read();
  return secret;
}

}  // namespace offergate
