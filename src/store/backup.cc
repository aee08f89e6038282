#include <cstdlib>

#include "offergate/base/error.h"
#include "postgres.h"
#include "schema.h"
#include "sqlite.h"

// A backup is an SQLite file, whichever database it comes from or goes to.
namespace offergate {
namespace {

namespace fs = std::filesystem;

constexpr Duration kLongestCopy = 30min;
constexpr size_t kRowsPerPart = 5000;

// Within a transaction of `to`.
void copy_tables(
    Database& from, Database& to, int format, const std::function<void()>& after_part = [] {}) {
  std::vector<Table> tables(table::kOfState.begin(), table::kOfState.end());
  tables.push_back(table::kSecrets);
  for (const Table& each : tables) {
    if (each.since > format) continue;
    std::vector<Row> rows;
    const auto put_part = [&] {
      to.put(each, std::exchange(rows, {}));
      after_part();
    };
    from.each_row(fmt::format("SELECT * FROM {}", each.name), {}, [&](const Row& row) {
      rows.push_back(row);
      if (rows.size() == kRowsPerPart) put_part();
    });
    put_part();
  }
}

void refuse_unless_empty(Database& database, const std::string& name, const char* cure) {
  for (const Table& each : table::kOfState) {
    database.each_row(fmt::format("SELECT 1 FROM {} LIMIT 1", each.name), {}, [&](const Row&) {
      reject("{} is not empty, and a restore replaces nothing; {}", name, cure);
    });
  }
}

// It keeps its format, so that the release that wrote it can still open it.
void copy_sqlite(const fs::path& file, const fs::path& target) {
  create_private_file(target);
  SqliteDatabase(file, SQLite::OPEN_READONLY).run("VACUUM INTO ?", {target.string()});
  const std::string secret = earlier_secret(file.parent_path());
  if (secret.empty()) return;
  SqliteDatabase copy(target, SQLite::OPEN_READWRITE);
  copy.run(migration_from(table::kSecrets.since - 1).sql, {});
  keep_secret(copy, secret);
}

struct ScratchFolder {
  ScratchFolder() {
    if (mkdtemp(name.data()) == nullptr) reject("cannot make a folder like {}", name);
  }
  ~ScratchFolder() {
    std::error_code ignored;
    fs::remove_all(name, ignored);
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::string name = fs::temp_directory_path() / "offergate-copy-XXXXXX";
};

// A copy of a backup in today's format, which has been read through once.
class CheckedBackup {
 public:
  explicit CheckedBackup(const fs::path& file) {
    if (!fs::is_regular_file(file))
      reject("{} is not a file; name one that `offergate backup` made", file.string());
    const fs::path copy = fs::path(folder_.name) / kDatabaseFile;
    try {
      copy_sqlite(file, copy);
      Store(folder_.name).load();
    } catch (const std::exception& error) {
      std::string cause = error.what();
      if (cause.starts_with(copy.string())) cause.replace(0, copy.string().size(), "it");
      reject("{} cannot be restored: {}", file.string(), cause);
    }
    database_.emplace(copy, SQLite::OPEN_READONLY);
  }

  void copy_to(
      Database& target, const std::function<void()>& after_part = [] {}) {
    copy_tables(database_.value(), target, Store::kSchemaVersion, after_part);
  }

 private:
  ScratchFolder folder_;
  std::optional<SqliteDatabase> database_;
};

template <typename Copy>
void make_backup(const std::string& source, const fs::path& target, const Copy& copy) {
  if (fs::exists(target)) reject("{} exists; name a new file", target.string());
  try {
    copy();
  } catch (const std::exception& error) {
    fs::remove(target);
    reject("cannot back up {}: {}", source, error.what());
  }
}

}  // namespace

void Store::back_up(const fs::path& data_dir, const fs::path& target) {
  const fs::path file = data_dir / kDatabaseFile;
  make_backup(file.string(), target, [&] { copy_sqlite(file, target); });
}

StoredState Store::peek(const fs::path& data_dir, const std::string& url) {
  if (url.empty() && !fs::exists(data_dir / kDatabaseFile)) return {};
  const ScratchFolder folder;
  const fs::path copy = fs::path(folder.name) / kDatabaseFile;
  url.empty() ? back_up(data_dir, copy) : back_up_shared(url, copy);
  return Store(folder.name).load();
}

void Store::back_up_shared(const std::string& url, const fs::path& target) {
  make_backup("the database", target, [&] {
    PostgresDatabase source(url, kLongestCopy);
    if (source.checked_format() == 0) reject("no gateway has used it; check its name");
    source.transact([&] {
      source.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY", {});
      source.send_part();
      const auto format = static_cast<int>(
          std::get<int64_t>(source.connection.query_one("SELECT format FROM leadership").at(0)));
      // It gets its name only once it is whole.
      const std::string draft = target.string() + ".part";
      create_database(draft, format);
      try {
        SqliteDatabase copy(draft, SQLite::OPEN_READWRITE);
        copy.transact([&] { copy_tables(source, copy, format); });
      } catch (...) {
        fs::remove(draft);
        throw;
      }
      fs::rename(draft, target);
    });
  });
}

void Store::restore(const fs::path& backup, const fs::path& data_dir) {
  CheckedBackup source(backup);
  const FolderLock lock(data_dir);
  const fs::path file = data_dir / kDatabaseFile;
  SqliteDatabase target(open_database(file));
  refuse_unless_empty(target, file.string(), "move the folder away, or choose another --data-dir");
  target.transact([&] { source.copy_to(target); });
}

void Store::restore_shared(const fs::path& backup, const std::string& url) {
  CheckedBackup source(backup);
  refuse_on_failure([&] {
    PostgresDatabase target(url, kLongestCopy);
    target.create_tables();
    target.transact([&] {
      // A gateway that comes meanwhile waits for this lock.
      target.run("SELECT FROM leadership FOR UPDATE", {});
      target.send_part();
      const Row is_unused = target.connection.query_one(
          fmt::format("SELECT until <= {} AND pg_try_advisory_xact_lock({}), format FROM leadership",
                      kDatabaseNow, kPresenceLock));
      if (is_unused.at(0) == Cell(int64_t{0}))
        reject("database: a gateway is using it; stop them all, or name a new database");
      if (is_unused.at(1) != Cell(int64_t{kSchemaVersion}))
        reject("database: it is not empty, but has an older release's tables; name a new database");
      refuse_unless_empty(target, "database: it", "name a new database");
      source.copy_to(target, [&] { target.send_part(); });
    });
  });
}

}  // namespace offergate
