#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "offergate/base/error.h"
#include "offergate/model/records.h"
#include "offergate/model/usage.h"

namespace offergate {

// PostgreSQL has refused something, or cannot be reached.
class DatabaseFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// No answer came, so the commit may have happened, or may yet until the term's epoch is over.
class CommitInDoubt : public DatabaseFailure {
 public:
  using DatabaseFailure::DatabaseFailure;
};

// PostgreSQL has said no, as when its disk is full. Nothing was stored, and the session and the term go on.
class StatementRefused : public DatabaseFailure {
 public:
  using DatabaseFailure::DatabaseFailure;
};

// For a command or a start, which does not wait for the database to come back.
template <typename Step>
auto refuse_on_failure(const Step& step) {
  try {
    return step();
  } catch (const DatabaseFailure& failure) {
    reject("database: {}", failure.what());
  }
}

// Refuses what libpq would misread. No message quotes the URL, which may hold a password.
void check_database_url(const std::string& url);

// The time for which one gateway leads those that share a database.
struct LeaderTerm {
  int64_t epoch = 0;
  std::string holder;
  std::function<bool()> holds;  // False once its lease may have run out. Any thread may ask.
};

// The SQLite database in a data folder, or a PostgreSQL database that gateways share. One thread uses it.
class Store {
 public:
  static constexpr int kSchemaVersion = 8;

  // Creates the folder and database if need be. Refuses a folder that another gateway has open, and a
  // database that is damaged, foreign or newer, which it leaves untouched.
  explicit Store(const std::filesystem::path& data_dir);
  // For a term that a LeaderLease has given. Every commit fails once a later term has begun.
  Store(const std::string& url, const LeaderTerm& term);
  ~Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  StoredState load();
  FrameworkRecord framework();
  // All or nothing, and on disk when it returns. Throws std::exception when it cannot.
  void commit(const Changes& changes);
  // Takes what commits have deleted out of SQLite's log too. It is quick unless a spec has gone, and gives
  // way to readers, so call it often.
  void scrub();
  // A write that changes nothing, to learn whether commits work again. Throws when they do not.
  void probe();
  // The key of served files and of JobManagers' credentials. It becomes `fresh` if there is none yet.
  std::string secret(const std::string& fresh);

  // From what has been committed. It has a connection of its own, so any thread may call it.
  Usage usage(const UsageQuery& query) const;

  // Both copy a consistent state into an SQLite file, also while gateways run. They refuse to overwrite.
  static void back_up(const std::filesystem::path& data_dir, const std::filesystem::path& target);
  static void back_up_shared(const std::string& url, const std::filesystem::path& target);
  // What a backup that is made now would hold. `url` is empty for SQLite.
  static StoredState peek(const std::filesystem::path& data_dir, const std::string& url);
  // Both take a backup of any format, and refuse a database that is in use or not empty.
  static void restore(const std::filesystem::path& backup, const std::filesystem::path& data_dir);
  static void restore_shared(const std::filesystem::path& backup, const std::string& url);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace offergate
