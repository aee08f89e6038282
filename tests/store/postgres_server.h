#pragma once

#include <fmt/core.h>
#include <libpq-fe.h>

#include <memory>
#include <thread>

#include "base/child_process.h"
#include "support/temporary_folder.h"

namespace offergate {

// Debian's PostgreSQL on a temporary folder, which also has its socket.
class PostgresServer {
 public:
  // One serves all tests of the program.
  static PostgresServer& shared() {
    static PostgresServer server;
    return server;
  }

  // The URL of a schema that nothing has used.
  std::string new_database() {
    const std::string name = fmt::format("test{}", ++databases_);
    run_sql(url_, "CREATE SCHEMA " + name);
    return url_ + "&options=-csearch_path%3D" + name;
  }

  static void run_sql(const std::string& url, const std::string& sql) {
    const std::unique_ptr<PGconn, decltype(&PQfinish)> connection(PQconnectdb(url.c_str()), PQfinish);
    const std::unique_ptr<PGresult, decltype(&PQclear)> result(PQexec(connection.get(), sql.c_str()),
                                                               PQclear);
    if (PQresultStatus(result.get()) == PGRES_FATAL_ERROR)
      throw std::runtime_error(PQerrorMessage(connection.get()));
  }

  PostgresServer(const PostgresServer&) = delete;
  PostgresServer& operator=(const PostgresServer&) = delete;

 private:
  PostgresServer() : url_("postgresql://offergate@/postgres?host=" + folder_.path().string()) {
    std::filesystem::permissions(folder_.path(), std::filesystem::perms::all);
    ChildProcess initdb(command("initdb", {"--no-sync", "--auth=trust", "--username=offergate", "data"}),
                        folder_.path());
    if (initdb.wait() != 0) throw std::runtime_error(initdb.output());
    server_.emplace(command("postgres", {"-D", "data", "-F", "-h", "", "-k", folder_.path()}),
                    folder_.path());
    while (PQping(url_.c_str()) != PQPING_OK) {
      if (server_->has_ended()) throw std::runtime_error(server_->output());
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
  ~PostgresServer() { server_->stop(SIGINT); }

  // PostgreSQL does not run as root. The server also ends when the tests crash.
  static std::vector<std::string> command(const char* program, const std::vector<std::string>& arguments) {
    std::vector<std::string> argv{"setpriv", "--pdeathsig=QUIT"};
    if (geteuid() == 0) argv.insert(argv.end(), {"--reuid=nobody", "--regid=nogroup", "--clear-groups"});
    argv.push_back(std::filesystem::directory_iterator("/usr/lib/postgresql")->path() / "bin" / program);
    argv.insert(argv.end(), arguments.begin(), arguments.end());
    return argv;
  }

  TemporaryFolder folder_;
  std::string url_;
  std::optional<ChildProcess> server_;
  int databases_ = 0;
};

}  // namespace offergate
