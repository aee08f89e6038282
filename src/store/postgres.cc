#include "postgres.h"

#include <utility>

#include "offergate/base/error.h"
#include "schema.h"

namespace offergate {
namespace {

// The epoch is UNIQUE so that a new one waits for the transactions of the last, and a renewal does not.
constexpr const char* kSharedTables = R"sql(
CREATE TABLE leadership (
  only_row BIGINT PRIMARY KEY CHECK (only_row = 1), format BIGINT NOT NULL, epoch BIGINT NOT NULL UNIQUE,
  holder BYTEA NOT NULL, url BYTEA NOT NULL, certificate BYTEA NOT NULL, until BIGINT NOT NULL, settings BYTEA NOT NULL);
INSERT INTO leadership VALUES (1, 0, 0, '', '', '', 0, '');
CREATE TABLE gateways (url BYTEA PRIMARY KEY, joined BIGINT NOT NULL);
)sql";

// A commit must be on disk when it is answered. This goes with each, since a reload of the server's settings
// or a pooler could undo what was done once for the session.
constexpr const char* kFlushAtCommit =
    "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = "
    "'off';";

void append_hex(std::string& sql, std::string_view bytes) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  size_t at = sql.size();
  sql.resize(at + 2 * bytes.size());
  for (const char byte : bytes) {
    sql[at++] = kDigits[static_cast<unsigned char>(byte) >> 4U];
    sql[at++] = kDigits[static_cast<unsigned char>(byte) & 15U];
  }
}

// One column of all rows. The server reads an array much faster than as many VALUES.
void append_array(std::string& sql, const std::vector<Row>& rows, size_t column) {
  sql += "'{";
  for (const Row& row : rows) {
    if (const auto* text = std::get_if<std::string>(&row[column])) {
      append_hex(sql += R"(\\x)", *text);
    } else {
      sql += std::to_string(std::get<int64_t>(row[column]));
    }
    sql += ',';
  }
  sql.back() = '}';
  sql += std::holds_alternative<std::string>(rows[0][column]) ? "'::bytea[]" : "'::bigint[]";
}

std::string in_own_dialect(std::string sql) {
  for (const auto& [theirs, ours] : {std::pair<std::string_view, const char*>(" INTEGER", " BIGINT"),
                                     {" TEXT", " BYTEA"},
                                     {" BLOB", " BYTEA"}}) {
    for (size_t at = sql.find(theirs); at != std::string::npos; at = sql.find(theirs, at))
      sql.replace(at, theirs.size(), ours);
  }
  return sql;
}

std::string migrations_from(int format) {
  std::string sql;
  for (; format < Store::kSchemaVersion; ++format)
    sql += in_own_dialect(migration_from(format).sql) + migration_from(format).postgres_only;
  return sql + fmt::format("UPDATE leadership SET format = {};", Store::kSchemaVersion);
}

}  // namespace

std::string with_arguments(std::string_view sql, const Row& arguments) {
  std::string whole;
  for (const Cell& argument : arguments) {
    whole += sql.substr(0, sql.find('?'));
    sql.remove_prefix(sql.find('?') + 1);
    if (const auto* text = std::get_if<std::string>(&argument)) {
      append_hex(whole += R"('\x)", *text);
      whole += "'::bytea";
    } else {
      whole += fmt::format("'{}'::bigint", std::get<int64_t>(argument));
    }
  }
  return whole += sql;
}

std::string guard_of(const LeaderTerm& term) {
  return with_arguments(
      fmt::format(
          "DO $$ BEGIN PERFORM FROM leadership WHERE epoch = ? AND holder = ? FOR KEY SHARE; "
          "IF NOT FOUND THEN RAISE 'this gateway no longer leads' USING ERRCODE = '{}'; END IF; END $$;",
          kTermIsOver),
      {term.epoch, term.holder});
}

// A new session may be with a replica that lacks our last commits, or in the middle of a transaction that is
// gone.
void PostgresDatabase::connect() {
  if (connection.is_open()) return;
  if (std::exchange(has_connected_, true) && (!guard_.empty() || is_open_))
    throw DatabaseFailure("the connection to the database has broken");
  connection.connect();
}

void PostgresDatabase::each_row(const std::string& sql, const Row& arguments,
                                const std::function<void(Row&)>& read) {
  connect();
  connection.query(with_arguments(sql, arguments), read);
}

void PostgresDatabase::transact(const std::function<void()>& write) {
  connect();
  statements_ = guard_;
  write();
  statements_ += kFlushAtCommit;
  if (std::exchange(is_open_, false)) statements_ += "COMMIT";
  connection.execute(std::exchange(statements_, {}));
}

void PostgresDatabase::send_part() {
  connection.execute((std::exchange(is_open_, true) ? "" : "BEGIN;") + std::exchange(statements_, {}));
}

void PostgresDatabase::run(const std::string& sql, const Row& arguments) {
  statements_ += with_arguments(sql, arguments) + ";";
}

void PostgresDatabase::run_for_each(const std::string& sql, const std::vector<Cell>& values) {
  if (values.empty()) return;
  std::vector<Row> rows;
  rows.reserve(values.size());
  for (const Cell& value : values) rows.push_back({value});
  append_array(statements_ += sql.substr(0, sql.find('?')) + "ANY(", rows, 0);
  statements_ += ")" + sql.substr(sql.find('?') + 1) + ";";
}

void PostgresDatabase::put(const Table& table, const std::vector<Row>& rows) {
  if (rows.empty()) return;
  if (table.key != nullptr) {
    append_array(statements_ += fmt::format("DELETE FROM {} WHERE {} = ANY(", table.name, table.key), rows,
                 0);
    statements_ += ");";
  }
  statements_ += fmt::format("INSERT INTO {} SELECT * FROM unnest(", table.name);
  for (size_t column = 0; column < rows[0].size(); ++column)
    append_array(statements_ += column == 0 ? "" : ",", rows, column);
  statements_ += ");";
}

int PostgresDatabase::checked_format() {
  connect();
  std::string own = "leadership,gateways";
  for (const Table& each : table::kOfState) own += fmt::format(",{}", each.name);
  for (const Table& each : {table::kSecrets, table::kProbe}) own += fmt::format(",{}", each.name);
  const Row found = connection.query_one(fmt::format(R"sql(
    SELECT count(*), count(*) FILTER (WHERE relname = 'leadership'), min(relname::text), current_user::text,
      min(relname::text) FILTER (WHERE relname::text = ANY('{{{}}}') AND
                                 NOT (has_table_privilege(oid, 'SELECT') AND has_table_privilege(oid, 'INSERT') AND
                                      has_table_privilege(oid, 'UPDATE') AND has_table_privilege(oid, 'DELETE')))
    FROM pg_class WHERE relkind IN ('r', 'p') AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema()))sql",
                                                     own));
  const auto text = [&](size_t column) { return quote(std::get<std::string>(found.at(column))); };
  if (found.at(0) == Cell(int64_t{0})) return 0;
  if (found.at(1) == Cell(int64_t{0}))
    reject(
        "database: it is not empty, but has another program's table {}; give the gateways a database or a "
        "schema of their own",
        text(2));
  if (found.at(4) != Cell(std::string()))
    reject("database: role {} lacks a privilege on the table {}; use the role that made the tables", text(3),
           text(4));
  const auto format =
      static_cast<int>(std::get<int64_t>(connection.query_one("SELECT format FROM leadership").at(0)));
  check_format(format);
  return format;
}

void PostgresDatabase::create_tables() {
  if (checked_format() != 0) return;
  try {
    connection.execute(kSharedTables + migrations_from(0));
  } catch (const DatabaseFailure& failure) {
    // Another gateway may have come first.
    if (checked_format() == 0)
      reject(
          "database: the tables cannot be made: {}; make the role the owner of the database, or grant it "
          "CREATE on a schema",
          failure.what());
  }
}

void PostgresDatabase::migrate() {
  const int format = checked_format();
  if (format < Store::kSchemaVersion) transact([&] { statements_ += migrations_from(format); });
}

void check_format(int64_t format) {
  if (format > Store::kSchemaVersion)
    reject("database: it has format {}, newer than this offergate's {}; run the release that wrote it",
           format, Store::kSchemaVersion);
}

}  // namespace offergate
