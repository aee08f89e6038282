#include "postgres_connection.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "offergate/base/error.h"

namespace offergate {
namespace {

constexpr int kPollMilliseconds = 50;
// From pg_type.
constexpr Oid kBoolean = 16;
constexpr Oid kBigint = 20;
constexpr Oid kInteger = 23;
constexpr Oid kDouble = 701;
constexpr std::string_view kReadOnlyTransaction = "25006";

// The server gives up the session of a machine that has died within about ten seconds. Where it can, it also
// drops a statement that we have given up, or those that wait for a lock would use up its connections. The
// lease must be on disk when it is granted, whatever the server's default is.
constexpr const char* kSessionSettings =
    "SET standard_conforming_strings = on; SET default_transaction_isolation = 'read committed'; SET jit = "
    "off; "
    "SET tcp_keepalives_idle = 4; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3; "
    "SET tcp_user_timeout = 10000; SET idle_in_transaction_session_timeout = 60000; "
    "SELECT set_config(name, '0', false) FROM pg_settings WHERE name = 'idle_session_timeout'; "
    "DO $$ BEGIN SET client_connection_check_interval = 1000; EXCEPTION WHEN OTHERS THEN NULL; END $$; "
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = "
    "'off'";

std::string one_line(const char* message) {
  std::vector<std::string> lines = split(message == nullptr ? "" : message, '\n');
  std::erase(lines, "");
  lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
  return printable(join(lines, " "));
}

Cell cell_of(const PGresult* result, int row, int column) {
  const std::string_view bytes(PQgetvalue(result, row, column),
                               static_cast<size_t>(PQgetlength(result, row, column)));
  const Oid type = PQftype(result, column);
  if (bytes.empty() || (type != kBoolean && type != kBigint && type != kInteger && type != kDouble))
    return std::string(bytes);
  uint64_t bits = 0;
  for (const char byte : bytes) bits = bits << 8U | static_cast<unsigned char>(byte);
  if (type == kDouble) return std::bit_cast<double>(bits);
  return type == kInteger ? int64_t{static_cast<int32_t>(bits)} : static_cast<int64_t>(bits);
}

}  // namespace

// libpq's own messages quote a URL that it cannot read, and the part of a password that it takes for a host.
void check_database_url(const std::string& url) {
  constexpr const char* kExample = "postgresql://offergate@db.example.org/offergate";
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://"))
    reject("this is not a PostgreSQL URL; write it like {}", kExample);
  const size_t host = url.find("://") + 3;
  // libpq takes all before an '@' for the user, unless a '/' comes first.
  const size_t slash = url.find('/', host);
  const size_t at = url.rfind('@', url.find('?', slash));
  if (at != std::string::npos && std::min(url.find("?user="), url.find("&user=")) < at)
    reject("libpq takes the '@' in this URL's parameters for the end of its user; write it as %40");
  if (at != std::string::npos && at != url.find_first_of("@/", host))
    reject(
        "the URL's user or password has '@' or '/'; write those as %40 and %2F, or put the password in "
        "~/.pgpass");
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (!options)
    reject("libpq cannot read this URL; check its parameters, write '%' as %25, and write it like {}",
           kExample);
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->keyword == std::string_view("port") && option->val != nullptr &&
        std::string_view(option->val).find_first_not_of("0123456789,") != std::string_view::npos)
      reject("what follows the URL's host is not a port; write it like {}", kExample);
  }
}

PostgresConnection::PostgresConnection(std::string url, Duration patience, std::function<bool()> is_wanted)
    : url_(std::move(url)), patience_(patience), is_wanted_(std::move(is_wanted)) {}

// A server that has restarted says so first, and closes then. Seen now, that leaves no commit in doubt.
bool PostgresConnection::is_open() {
  if (!connection_) return false;
  for (pollfd socket{PQsocket(connection_.get()), POLLIN}; poll(&socket, 1, 0) > 0;) {
    if (PQconsumeInput(connection_.get()) == 0) return false;
  }
  return PQstatus(connection_.get()) == CONNECTION_OK;
}

bool PostgresConnection::connect() {
  if (is_open()) return false;
  // What the URL says comes later, and so wins.
  const std::array<const char*, 5> keys{"connect_timeout", "target_session_attrs",
                                        "fallback_application_name", "dbname", nullptr};
  const std::array<const char*, 5> values{"2", "read-write", "offergate", url_.c_str(), nullptr};
  connection_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    const std::string cause = one_line(PQerrorMessage(connection_.get()));
    connection_.reset();
    throw DatabaseFailure(cause);
  }
  PQsetNoticeProcessor(
      connection_.get(), [](void*, const char*) {}, nullptr);
  PQsetnonblocking(connection_.get(), 1);
  try {
    await(PQsendQuery(connection_.get(), kSessionSettings));
  } catch (const DatabaseFailure& failure) {
    connection_.reset();
    throw DatabaseFailure(failure.what());
  }
  return true;
}

void PostgresConnection::leave_read_only_server() {
  connection_.reset();
  throw DatabaseFailure("the server has become read-only");
}

void PostgresConnection::give_up(const std::string& cause) {
  connection_.reset();
  throw CommitInDoubt(cause);
}

void PostgresConnection::wait_for_socket(short events, std::chrono::steady_clock::time_point deadline) {
  for (pollfd socket{PQsocket(connection_.get()), events}; poll(&socket, 1, kPollMilliseconds) <= 0;) {
    if (is_wanted_ && !is_wanted_()) give_up("the database did not answer before the leader's lease ended");
    if (std::chrono::steady_clock::now() > std::max(deadline, waits_until_))
      give_up("the database did not answer within " + format_duration(patience_));
  }
  if (PQconsumeInput(connection_.get()) == 0) give_up(one_line(PQerrorMessage(connection_.get())));
}

PostgresConnection::Result PostgresConnection::await(int was_sent) {
  PGconn* connection = connection_.get();
  if (was_sent == 0) give_up(one_line(PQerrorMessage(connection)));
  const auto deadline = std::chrono::steady_clock::now() + patience_;
  while (PQflush(connection) == 1) wait_for_socket(POLLIN | POLLOUT, deadline);
  Result last(nullptr, PQclear);
  while (true) {
    while (PQisBusy(connection) != 0) wait_for_socket(POLLIN, deadline);
    Result next(PQgetResult(connection), PQclear);
    if (!next) break;
    last = std::move(next);
  }
  if (PQresultStatus(last.get()) != PGRES_FATAL_ERROR) return last;
  const char* severity = PQresultErrorField(last.get(), PG_DIAG_SEVERITY_NONLOCALIZED);
  // Any worse error ends the session, and may come after the commit.
  if (severity == nullptr || severity != std::string_view("ERROR"))
    give_up(one_line(PQerrorMessage(connection)));
  const std::string code = one_line(PQresultErrorField(last.get(), PG_DIAG_SQLSTATE));
  const std::string message = one_line(PQresultErrorField(last.get(), PG_DIAG_MESSAGE_PRIMARY));
  if (code == kReadOnlyTransaction) leave_read_only_server();
  if (code == kTermIsOver) throw DatabaseFailure(message);
  throw StatementRefused(message);
}

void PostgresConnection::execute(const std::string& statements) {
  if (!connection_) throw DatabaseFailure("the connection to the database has broken");
  await(PQsendQuery(connection_.get(), statements.c_str()));
}

void PostgresConnection::query(const std::string& statement, const std::function<void(Row&)>& read) {
  if (!connection_) throw DatabaseFailure("the connection to the database has broken");
  constexpr int kBinary = 1;
  const Result result = await(PQsendQueryParams(connection_.get(), statement.c_str(), 0, nullptr, nullptr,
                                                nullptr, nullptr, kBinary));
  Row row(static_cast<size_t>(PQnfields(result.get())));
  for (int number = 0; number < PQntuples(result.get()); ++number) {
    for (size_t column = 0; column < row.size(); ++column)
      row[column] = cell_of(result.get(), number, static_cast<int>(column));
    read(row);
  }
}

Row PostgresConnection::query_one(const std::string& statement) {
  Row found;
  query(statement, [&](Row& row) { found = row; });
  return found;
}

std::string PostgresConnection::own_address() const {
  sockaddr_storage address{};
  socklen_t length = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  std::array<char, NI_MAXHOST> text{};
  const bool is_known =
      getsockname(PQsocket(connection_.get()), generic, &length) == 0 && address.ss_family != AF_UNIX &&
      getnameinfo(generic, length, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0;
  return is_known ? text.data() : "127.0.0.1";
}

}  // namespace offergate
