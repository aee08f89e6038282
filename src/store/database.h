#pragma once

#include <SQLiteCpp/Database.h>

#include <filesystem>
#include <memory>

namespace offergate {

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

}  // namespace offergate
