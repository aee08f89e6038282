#pragma once

#include <libpq-fe.h>

#include <chrono>
#include <memory>

#include "database.h"
#include "offergate/base/units.h"
#include "offergate/store/store.h"

namespace offergate {

// An SQLSTATE of our own.
constexpr std::string_view kTermIsOver = "OG001";

// One connection, which is made again when it has broken. It throws DatabaseFailure, in one line that never
// has the password.
class PostgresConnection {
 public:
  // It waits for an answer no longer than `patience`, and only while `is_wanted` holds.
  PostgresConnection(std::string url, Duration patience, std::function<bool()> is_wanted = {});

  bool is_open();
  // True when that took a new session.
  bool connect();
  // The statements travel as one message and run as one transaction, so the server never waits for us with a
  // transaction open. It throws CommitInDoubt when no answer comes.
  void execute(const std::string& statements);
  void query(const std::string& statement, const std::function<void(Row&)>& read);
  Row query_one(const std::string& statement);
  // Until then it waits for an answer, also beyond its patience.
  void wait_until(std::chrono::steady_clock::time_point time) { waits_until_ = time; }
  // libpq looks for the server that takes writes only while it connects.
  [[noreturn]] void leave_read_only_server();
  // The IP address of our end. It is that of loopback for a Unix socket.
  std::string own_address() const;

 private:
  using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

  // The last of the results.
  Result await(int was_sent);
  void wait_for_socket(short events, std::chrono::steady_clock::time_point deadline);
  [[noreturn]] void give_up(const std::string& cause);

  std::string url_;
  Duration patience_;
  std::chrono::steady_clock::time_point waits_until_;
  std::function<bool()> is_wanted_;
  std::unique_ptr<PGconn, decltype(&PQfinish)> connection_{nullptr, PQfinish};
};

}  // namespace offergate
