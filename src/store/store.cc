#include "offergate/store/store.h"

#include "offergate/base/error.h"
#include "postgres.h"
#include "record_rows.h"
#include "schema.h"
#include "sqlite.h"
#include "usage_report.h"

namespace offergate {
namespace {

// The lease usually ends a wait long before.
constexpr Duration kLongestStatement = 1min;
// As large as a modest commit, so that a disk with a few bytes left does not pass.
constexpr size_t kProbeBytes = size_t{64} << 10;

}  // namespace

struct Store::Parts {
  explicit Parts(const std::filesystem::path& data_dir)
      : folder(data_dir),
        lock(std::in_place, data_dir),
        database(std::make_unique<SqliteDatabase>(open_database(data_dir / kDatabaseFile))) {}
  Parts(std::string database_url, std::unique_ptr<Database> shared)
      : url(std::move(database_url)), database(std::move(shared)) {}

  std::string url;  // Empty for SQLite.
  std::filesystem::path folder;
  std::optional<FolderLock> lock;
  std::unique_ptr<Database> database;
  RecordRows rows{*database};
  char last_probe = 0;
};

Store::Store(const std::filesystem::path& data_dir) : parts_(std::make_unique<Parts>(data_dir)) {}

Store::Store(const std::string& url, const LeaderTerm& term) {
  auto database = std::make_unique<PostgresDatabase>(url, kLongestStatement, guard_of(term), term.holds);
  database->migrate();
  parts_ = std::make_unique<Parts>(url, std::move(database));
}

Store::~Store() = default;

StoredState Store::load() {
  try {
    return parts_->rows.read();
  } catch (const DatabaseFailure&) {
    throw;
  } catch (const std::exception& error) {
    reject("{} is damaged ({}) and was left as it is; restore a backup",
           parts_->url.empty() ? (parts_->folder / kDatabaseFile).string() : "the database", error.what());
  }
}

FrameworkRecord Store::framework() { return read_framework(*parts_->database); }

void Store::commit(const Changes& changes) {
  if (!changes.empty()) parts_->rows.commit(changes);
}

void Store::scrub() {
  if (parts_->rows.has_dropped_spec() && parts_->database->scrub()) parts_->rows.note_scrubbed();
}

void Store::probe() {
  Database& database = *parts_->database;
  // SQLite leaves out a write that changes no byte.
  database.transact([&] {
    database.put(table::kProbe, {{int64_t{1}, std::string(kProbeBytes, ++parts_->last_probe)}});
  });
}

std::string Store::secret(const std::string& fresh) {
  const std::string earlier = parts_->url.empty() ? earlier_secret(parts_->folder) : "";
  return keep_secret(*parts_->database, earlier.empty() ? fresh : earlier);
}

Usage Store::usage(const UsageQuery& query) const {
  if (parts_->url.empty()) {
    SqliteDatabase database(parts_->folder / kDatabaseFile, SQLite::OPEN_READONLY);
    return report_usage(database, query);
  }
  PostgresDatabase database(parts_->url, kLongestStatement);
  return report_usage(database, query);
}

}  // namespace offergate
