#include "offergate/store/leader_lease.h"

#include <chrono>
#include <thread>

#include "offergate/base/error.h"
#include "offergate/codec/json.h"
#include "postgres.h"
#include "record_rows.h"
#include "schema.h"

namespace offergate {
namespace {

constexpr Duration kLeasePatience = 5s;
constexpr Duration kTimeToReconnect = 1s;
// Gateways that did not hand the lease back may only be cut off.
constexpr Duration kSilenceBeforeNewSettings = 10s;
constexpr int kMostGatewaysListed = 8;

void check_same_settings(const TextMap& own, const Json& others) {
  for (const auto& [key, value] : own) {
    // A release may compare settings that an earlier one did not.
    const std::string theirs = others.value(key, value);
    if (theirs == value) continue;
    reject(
        "{}: the other gateways on this database have {}, and this one has {}; they are one Mesos framework, "
        "so set "
        "it back, or stop them all before you change it",
        key, quote(theirs), quote(value));
  }
}

// A pooler in transaction mode lends out a session for each statement, mostly the one that it last got back.
void check_own_session(PostgresConnection& own, const std::string& url) {
  PostgresConnection other(url, kLeasePatience);
  other.connect();
  const auto session_of = [](PostgresConnection& each) { return each.query_one("SELECT pg_backend_pid()"); };
  const Row session = session_of(own);
  if (session_of(own) == session && session_of(other) != session && session_of(own) == session) return;
  reject(
      "database: a pooler in transaction mode shares its sessions, and a gateway's locks need one of its "
      "own; "
      "connect directly, or set the pooler's pool_mode to session");
}

}  // namespace

struct LeaderLease::Parts {
  explicit Parts(const std::string& url) : database(url, kLeasePatience) {}

  // A gateway that starts and finds no other brings its own settings into force.
  void propose_settings() {
    const std::string own = dump_json(self.settings);
    const Cell stored = database.connection.query_one("SELECT settings FROM leadership").at(0);
    // After an outage, the others may be about to connect again.
    if (stored != Cell(own) && stored != Cell(std::string())) std::this_thread::sleep_for(kTimeToReconnect);
    database.connection.execute(with_arguments(
        fmt::format(
            "SELECT FROM leadership FOR NO KEY UPDATE;"
            "UPDATE leadership SET settings = ? WHERE until < {1} - {2} AND pg_try_advisory_xact_lock({0});"
            "SELECT pg_advisory_lock_shared({0});",
            kPresenceLock, kDatabaseNow, kSilenceBeforeNewSettings.count()),
        {own}));
  }

  void enter() {
    database.connection.execute(fmt::format("SELECT pg_advisory_lock_shared({})", kPresenceLock));
    const Row stored = database.connection.query_one(fmt::format(
        "SELECT settings, (SELECT value FROM secrets), pg_try_advisory_xact_lock({}), holder FROM leadership",
        kPresenceLock));
    const bool has_company = self.has_own_master && stored.at(2) == Cell(int64_t{0});
    if (!secret.empty() && stored.at(1) != Cell(secret))
      reject("database: it is no longer the one that this gateway started on; start the gateway again");
    check_same_settings(self.settings, parse_json(std::get<std::string>(stored.at(0))));
    // A gateway that had come meanwhile would have taken the lease.
    if (has_company && stored.at(3) == Cell(self.id))
      throw DatabaseFailure("the server still has this gateway's last session");
    if (has_company)
      reject(
          "master: another gateway uses this database, and each built-in master would start the same "
          "workers; run "
          "`offergate local-master`, and name it on both");
    database.connection.execute(with_arguments(
        fmt::format(
            "INSERT INTO gateways VALUES (?, {}) ON CONFLICT (url) DO UPDATE SET joined = excluded.joined;"
            "DELETE FROM gateways WHERE url IN (SELECT url FROM gateways ORDER BY joined DESC OFFSET {})",
            kDatabaseNow, kMostGatewaysListed),
        {self.advertised_url}));
    has_entered = true;
  }

  Row ask(const std::string& sql, const Row& arguments = {}) {
    if (database.connection.connect()) has_entered = has_taken = false;
    if (!has_entered) enter();
    return database.connection.query_one(with_arguments(sql, arguments));
  }

  // A new session would end the term, so the holder waits out a stall for as long as its lease lasts.
  std::optional<int64_t> ask_for_lease(const std::string& sql, const Row& arguments, Duration length) {
    const auto asked_at = std::chrono::steady_clock::now();
    const Row row = ask(sql, arguments);
    if (row.empty()) return std::nullopt;
    database.connection.wait_until(asked_at + length);
    return std::get<int64_t>(row[0]);
  }

  PostgresDatabase database;
  Candidate self;
  std::string secret;
  // Both in this session.
  bool has_entered = false;
  bool has_taken = false;
};

LeaderLease::LeaderLease(const std::string& url) : parts_(std::make_unique<Parts>(url)) {
  refuse_on_failure([&] {
    parts_->database.connection.connect();
    check_own_session(parts_->database.connection, url);
    parts_->database.create_tables();
  });
}

LeaderLease::~LeaderLease() = default;

std::string LeaderLease::own_address() const { return parts_->database.connection.own_address(); }

FrameworkRecord LeaderLease::framework() { return read_framework(parts_->database); }

std::string LeaderLease::secret(const std::string& fresh) {
  return parts_->secret = keep_secret(parts_->database, fresh);
}

void LeaderLease::join(Candidate self) {
  parts_->self = std::move(self);
  parts_->propose_settings();
  watch();
}

Leadership LeaderLease::watch() {
  // A standby may be there before the leader has migrated, so the newer columns are read by way of JSON.
  Row row = parts_->ask(fmt::format(R"sql(
    SELECT format, epoch, holder, url, certificate, until > {0},
      (SELECT string_agg(url, ',' ORDER BY joined DESC) FROM gateways),
      (to_jsonb(leadership) ->> 'lost_master_in')::bigint = epoch AND epoch > 0,
      (to_jsonb(leadership) ->> 'relief_until')::bigint > {0}, current_setting('transaction_read_only')::boolean
    FROM leadership)sql",
                                    kDatabaseNow));
  const auto text = [&](size_t column) { return std::get<std::string>(std::move(row.at(column))); };
  const auto flag = [&](size_t column) { return row.at(column) == Cell(int64_t{1}); };
  if (flag(9)) parts_->database.connection.leave_read_only_server();
  check_format(std::get<int64_t>(row.at(0)));
  return {std::get<int64_t>(row.at(1)), text(2), text(3),           text(4), flag(5),
          split(text(6), ','),          flag(7), flag(7) && flag(8)};
}

std::optional<int64_t> LeaderLease::take(Duration length) {
  const Candidate& self = parts_->self;
  const std::optional<int64_t> epoch = parts_->ask_for_lease(
      fmt::format(
          "UPDATE leadership SET epoch = epoch + 1, holder = ?, url = ?, certificate = ?, until = {0} + ? "
          "WHERE (until <= {0} OR holder = ?) AND format <= {1} RETURNING epoch",
          kDatabaseNow, Store::kSchemaVersion),
      {self.id, self.url, self.certificate, length.count(), self.id}, length);
  parts_->has_taken = epoch.has_value();
  return epoch;
}

bool LeaderLease::renew(int64_t epoch, Duration length) {
  const std::string sql = fmt::format(
      "UPDATE leadership SET until = {} + ? WHERE epoch = ? AND holder = ? RETURNING epoch", kDatabaseNow);
  return parts_->ask_for_lease(sql, {length.count(), epoch, parts_->self.id}, length) && parts_->has_taken;
}

void LeaderLease::release(int64_t epoch) {
  parts_->database.connection.wait_until({});
  parts_->ask("UPDATE leadership SET until = 0 WHERE epoch = ? AND holder = ?", {epoch, parts_->self.id});
}

void LeaderLease::report_master(int64_t epoch, bool is_lost) {
  parts_->ask("UPDATE leadership SET lost_master_in = ?, relief_until = 0 WHERE epoch = ? AND holder = ?",
              {is_lost ? epoch : 0, epoch, parts_->self.id});
}

void LeaderLease::offer_relief(int64_t epoch, Duration length) {
  parts_->ask(
      fmt::format("UPDATE leadership SET relief_until = {} + ? WHERE lost_master_in = ?", kDatabaseNow),
      {length.count(), epoch});
}

}  // namespace offergate
