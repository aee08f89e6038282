#include "sqlite.h"

#include <SQLiteCpp/Transaction.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>

#include "offergate/base/error.h"
#include "offergate/store/store.h"
#include "schema.h"

namespace offergate {
namespace {

constexpr int kApplicationId = 0x6f666774;
constexpr int kBusyMilliseconds = 1000;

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

void migrate(SQLite::Database& database, int from, int to = Store::kSchemaVersion) {
  for (int step = from; step < to; ++step) {
    SQLite::Transaction transaction(database);
    database.exec(migration_from(step).sql);
    database.exec(migration_from(step).sqlite_only);
    database.exec(
        fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, step + 1));
    transaction.commit();
  }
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

// It gets its name only once it has its tables, so that an empty file is never one of ours.
void create_database(const std::filesystem::path& file, int format) {
  const std::string draft = file.string() + ".new";
  for (const char* suffix : {"", "-journal"}) std::filesystem::remove(draft + suffix);
  create_private_file(draft);
  {
    SQLite::Database database(draft, SQLite::OPEN_READWRITE);
    migrate(database, 0, format);
  }
  std::filesystem::rename(draft, file);
}

std::unique_ptr<SQLite::Database> open_database(const std::filesystem::path& file) {
  refuse_foreign_log(file);
  try {
    if (!std::filesystem::exists(file)) create_database(file, Store::kSchemaVersion);
    auto database =
        std::make_unique<SQLite::Database>(file.string(), SQLite::OPEN_READWRITE, kBusyMilliseconds);
    // Closing would otherwise fold the log into a file that we have refused.
    sqlite3_db_config(database->getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
    const int version = checked_version(*database, file);
    sqlite3_db_config(database->getHandle(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
    make_private(file);
    database->exec(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 16777216");
    // Specs hold credentials. Only some builds of SQLite overwrite what is deleted by default.
    database->exec("PRAGMA secure_delete = ON");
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

std::string earlier_secret(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / "files.key";
  return std::filesystem::exists(file) ? read_text_file(file) : "";
}

SQLite::Statement& SqliteDatabase::bound(const std::string& sql, const Row& arguments) {
  SQLite::Statement& statement = statements_.try_emplace(sql, *database_, sql).first->second;
  statement.tryReset();
  int index = 0;
  for (const Cell& cell : arguments)
    std::visit([&](const auto& value) { statement.bind(++index, value); }, cell);
  return statement;
}

void SqliteDatabase::each_row(const std::string& sql, const Row& arguments,
                              const std::function<void(Row&)>& read) {
  SQLite::Statement& statement = bound(sql, arguments);
  Row row(static_cast<size_t>(statement.getColumnCount()));
  try {
    while (statement.executeStep()) {
      for (size_t i = 0; i < row.size(); ++i) {
        const SQLite::Column column = statement.getColumn(static_cast<int>(i));
        row[i] = column.isInteger() ? Cell(column.getInt64())
                 : column.isFloat() ? Cell(column.getDouble())
                                    : Cell(column.getString());
      }
      read(row);
    }
  } catch (...) {
    // It would keep its snapshot open.
    statement.tryReset();
    throw;
  }
}

void SqliteDatabase::transact(const std::function<void()>& write) {
  try {
    SQLite::Transaction transaction(*database_);
    write();
    transaction.commit();
  } catch (...) {
    statements_.clear();
    throw;
  }
}

void SqliteDatabase::run(const std::string& sql, const Row& arguments) { bound(sql, arguments).exec(); }

void SqliteDatabase::run_for_each(const std::string& sql, const std::vector<Cell>& values) {
  for (const Cell& value : values) run(sql, {value});
}

bool SqliteDatabase::scrub() {
  database_->setBusyTimeout(0);
  const int result = sqlite3_wal_checkpoint_v2(database_->getHandle(), nullptr, SQLITE_CHECKPOINT_TRUNCATE,
                                               nullptr, nullptr);
  database_->setBusyTimeout(kBusyMilliseconds);
  return result == SQLITE_OK;
}

void SqliteDatabase::put(const Table& table, const std::vector<Row>& rows) {
  if (rows.empty()) return;
  const std::string sql =
      fmt::format("INSERT {} INTO {} VALUES ({})", table.key == nullptr ? "" : "OR REPLACE", table.name,
                  join(std::vector<std::string>(rows[0].size(), "?"), ","));
  for (const Row& row : rows) run(sql, row);
}

}  // namespace offergate
