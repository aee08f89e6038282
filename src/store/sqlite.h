#pragma once

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>

#include <filesystem>
#include <map>
#include <memory>

#include "database.h"

namespace offergate {

constexpr const char* kDatabaseFile = "offergate.db";

// Keeps a second gateway out of a data folder. The kernel releases it when the process ends in any way.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  ~FolderLock();
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;

 private:
  int descriptor_;
};

// Checks the file before anything writes to it, then brings its schema up to date.
std::unique_ptr<SQLite::Database> open_database(const std::filesystem::path& file);

// An empty file that only its owner can read, unless one is there already. The database holds secrets.
void create_private_file(const std::filesystem::path& file);
void create_database(const std::filesystem::path& file, int format);

// The key that a release before format 6 has left in its data folder, or "".
std::string earlier_secret(const std::filesystem::path& folder);

class SqliteDatabase : public Database {
 public:
  explicit SqliteDatabase(std::unique_ptr<SQLite::Database> database) : database_(std::move(database)) {}
  SqliteDatabase(const std::filesystem::path& file, int flags)
      : SqliteDatabase(std::make_unique<SQLite::Database>(file.string(), flags, 10'000)) {}

  void each_row(const std::string& sql, const Row& arguments, const std::function<void(Row&)>& read) override;
  void transact(const std::function<void()>& write) override;
  void run(const std::string& sql, const Row& arguments) override;
  void run_for_each(const std::string& sql, const std::vector<Cell>& values) override;
  void put(const Table& table, const std::vector<Row>& rows) override;
  bool scrub() override;

 private:
  SQLite::Statement& bound(const std::string& sql, const Row& arguments);

  std::unique_ptr<SQLite::Database> database_;
  std::map<std::string, SQLite::Statement> statements_;
};

}  // namespace offergate
