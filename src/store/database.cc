#include "database.h"

#include <SQLiteCpp/Transaction.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <fstream>

#include "offergate/base/error.h"
#include "offergate/store/store.h"

namespace offergate {
namespace {

constexpr int kApplicationId = 0x6f666774;

// Step N takes the schema from version N to N + 1. A released step never changes.
constexpr std::array<const char*, Store::kSchemaVersion> kMigrations{R"sql(
CREATE TABLE framework (
  only_row INTEGER PRIMARY KEY CHECK (only_row = 1), id TEXT NOT NULL, user TEXT NOT NULL, principal TEXT NOT NULL,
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
)sql",
                                                                     R"sql(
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
)sql",
                                                                     R"sql(
CREATE TABLE applications (id TEXT PRIMARY KEY, progress TEXT NOT NULL);
CREATE TABLE application_specs (id TEXT PRIMARY KEY, wanted TEXT NOT NULL, deployed TEXT NOT NULL, good TEXT NOT NULL);
)sql",
                                                                     R"sql(
ALTER TABLE pools ADD COLUMN claim TEXT NOT NULL DEFAULT '';
ALTER TABLE pools ADD COLUMN failed_claims INTEGER NOT NULL DEFAULT 0;
ALTER TABLE pools ADD COLUMN claims_rest_until INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN preemptible INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN grace INTEGER NOT NULL DEFAULT 0;
ALTER TABLE workers ADD COLUMN owned_since INTEGER NOT NULL DEFAULT 0;
UPDATE applications SET progress = json_set(progress, '$.leaves_by', 0, '$.preempted', '');
CREATE TABLE stints (
  owner TEXT NOT NULL, pool TEXT NOT NULL, gpu_model TEXT NOT NULL, began INTEGER NOT NULL, ended INTEGER NOT NULL,
  cpus INTEGER NOT NULL, mem INTEGER NOT NULL, gpus INTEGER NOT NULL);
CREATE INDEX stints_by_end ON stints (ended);
INSERT INTO stints SELECT owner, pool, '', launched_at, changed_at, cpus, mem, gpus FROM workers
  WHERE agent_id != '' AND changed_at > launched_at AND state IN ('finished', 'failed', 'stopped', 'lost');
)sql",
                                                                     R"sql(
CREATE TABLE drains (hostname TEXT PRIMARY KEY, since INTEGER NOT NULL);
)sql"};

int open_private(const std::filesystem::path& file) {
  const int descriptor = open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0) reject("cannot write {}: {}", file.string(), std::generic_category().message(errno));
  return descriptor;
}

// A backup copied over the database of a killed gateway meets that one's log, which SQLite would replay into
// it. Byte 18 of the header is 2 in every file that has ever had a log.
void refuse_foreign_log(const std::filesystem::path& file) {
  const std::string log = file.string() + "-wal";
  std::error_code no_log;
  if (std::filesystem::file_size(log, no_log) == 0 || no_log) return;
  if (std::ifstream(file, std::ios::binary).seekg(18).get() == 2) return;
  reject(
      "{} is the log of another database than {}; if that file was restored or removed on purpose, remove "
      "the log too",
      log, file.string());
}

// A restored copy comes with whatever mode the copying gave it.
void make_private(const std::filesystem::path& file) {
  for (const char* suffix : {"", "-wal", "-shm"}) {
    const std::string name = file.string() + suffix;
    if (chmod(name.c_str(), 0600) == 0 || errno == ENOENT) continue;
    reject("cannot make {} private: {}; give it to the user that runs the gateway", name,
           std::generic_category().message(errno));
  }
}

int checked_version(SQLite::Database& database, const std::filesystem::path& file) {
  const int version = database.execAndGet("PRAGMA user_version").getInt();
  if (database.execAndGet("SELECT count(*) FROM sqlite_schema").getInt() == 0) {
    reject(
        "{} is empty, so its pools and its framework id are lost, and its workers may still run; restore a "
        "backup, "
        "or remove the file and set mesos.framework_id to find them as orphans",
        file.string());
  }
  if (database.execAndGet("PRAGMA application_id").getInt() != kApplicationId || version < 1) {
    reject("{} is not an offergate database; choose another data folder", file.string());
  }
  if (version > Store::kSchemaVersion) {
    reject("{} has schema version {}, newer than this offergate's {}; run the release that wrote it",
           file.string(), version, Store::kSchemaVersion);
  }
  const std::string verdict = database.execAndGet("PRAGMA quick_check(1)").getString();
  if (verdict != "ok") throw SQLite::Exception(printable(verdict), SQLITE_CORRUPT);
  return version;
}

void migrate(SQLite::Database& database, int version) {
  for (int step = version; step < Store::kSchemaVersion; ++step) {
    SQLite::Transaction transaction(database);
    database.exec(kMigrations.at(static_cast<size_t>(step)));
    database.exec(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, step + 1));
    transaction.commit();
  }
}

// It gets its name only once it has its tables, so that an empty file is never one of ours.
void create_database(const std::filesystem::path& file) {
  const std::string draft = file.string() + ".new";
  for (const char* suffix : {"", "-journal"}) std::filesystem::remove(draft + suffix);
  create_private_file(draft);
  {
    SQLite::Database database(draft, SQLite::OPEN_READWRITE);
    migrate(database, 0);
  }
  std::filesystem::rename(draft, file);
}

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) reject("cannot create the data folder {}: {}", folder.string(), error.message());
  descriptor_ = open_private(folder / "lock");
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return;
  close(descriptor_);
  reject("another gateway is using the data folder {}; stop it, or choose another --data-dir",
         folder.string());
}

FolderLock::~FolderLock() { close(descriptor_); }

void create_private_file(const std::filesystem::path& file) {
  if (!std::filesystem::exists(file)) close(open_private(file));
}

std::unique_ptr<SQLite::Database> open_database(const std::filesystem::path& file) {
  refuse_foreign_log(file);
  try {
    if (!std::filesystem::exists(file)) create_database(file);
    auto database = std::make_unique<SQLite::Database>(file.string(), SQLite::OPEN_READWRITE, 1000);
    // Closing would otherwise fold the log into a file that we have refused.
    sqlite3_db_config(database->getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    const int version = checked_version(*database, file);
    sqlite3_db_config(database->getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
    make_private(file);
    database->exec(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216");
    migrate(*database, version);
    return database;
  } catch (const SQLite::Exception& error) {
    const bool damaged = error.getErrorCode() == SQLITE_CORRUPT || error.getErrorCode() == SQLITE_NOTADB;
    if (damaged)
      reject("{} is damaged ({}) and was left as it is; restore a backup", file.string(), error.what());
    reject("cannot open {}: {}; check that its disk has room and may be written", file.string(),
           error.what());
  }
}

}  // namespace offergate
