#pragma once

#include "postgres_connection.h"

namespace offergate {

// The database's clock, in milliseconds, as SQL.
constexpr const char* kDatabaseNow = "(extract(epoch FROM clock_timestamp()) * 1000)::bigint";
// Every gateway's session shares this advisory lock, so whoever gets it alone knows that none is there.
constexpr const char* kPresenceLock = "'leadership'::regclass::oid::bigint";

// `sql` with each `?` replaced by its argument. Text goes in hexadecimal, so none of it can be read as SQL.
std::string with_arguments(std::string_view sql, const Row& arguments);

// Every column of text is a bytea, because a worker's message can be any bytes.
class PostgresDatabase : public Database {
 public:
  // Each transaction begins with `guard`, which may raise an error. With one, it lasts for one session only.
  PostgresDatabase(const std::string& url, Duration patience, std::string guard = "",
                   std::function<bool()> is_wanted = {})
      : connection(url, patience, std::move(is_wanted)), guard_(std::move(guard)) {}

  void each_row(const std::string& sql, const Row& arguments, const std::function<void(Row&)>& read) override;
  void transact(const std::function<void()>& write) override;
  void run(const std::string& sql, const Row& arguments) override;
  void run_for_each(const std::string& sql, const std::vector<Cell>& values) override;
  void put(const Table& table, const std::vector<Row>& rows) override;

  // The stored format, or 0 without our tables. It refuses a newer format, another program's tables and a
  // role that lacks a privilege.
  int checked_format();
  // Makes the tables unless they are there, and leaves an older format as it is.
  void create_tables();
  void migrate();
  // Sends what a transaction has so far, and keeps it open. Only for a database that no gateway uses.
  void send_part();

  PostgresConnection connection;

 private:
  void connect();

  std::string guard_;
  std::string statements_;
  bool has_connected_ = false;
  bool is_open_ = false;
};

// Refuses one that is newer than ours.
void check_format(int64_t format);

// Lets a transaction go on only in that term, and keeps the term from ending until it has committed.
std::string guard_of(const LeaderTerm& term);

}  // namespace offergate
