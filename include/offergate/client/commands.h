#pragma once

#include <string>
#include <vector>

// The commands that talk to a running gateway. docs/client.md describes each.
namespace offergate::client {

// The exit statuses of the whole program.
constexpr int kFailed = 1;
constexpr int kBadInput = 2;
constexpr int kSomethingWaits = 3;

// What is empty here comes from the environment.
struct Access {
  std::string urls;  // With commas between them.
  std::string token_file;
  std::string ca_file;
};

// The command line as it was typed. Each command reads its own part.
struct Arguments {
  Access access;
  std::string output = "table";
  std::string id;
  std::vector<std::string> files;
  bool dry_run = false;
  bool force = false;
  bool wait = false;
  bool no_wait = false;
  std::string timeout;
  bool follow = false;
  bool raw = false;
  std::string kind;
  std::string pool;
  std::string state;
  std::string count;
  std::string from;
  std::string to;
  std::string stream;
  std::string tail;
  std::string limit = "50";
  std::string since;
  std::string until;
  std::string team;
  std::string by;

  bool wants_json() const { return output == "json"; }
  bool wants_to_wait() const { return wait || !timeout.empty(); }
};

// Each returns the exit status.
using Command = int (*)(const Arguments&);
int apply(const Arguments& arguments);
int get(const Arguments& arguments);
int why(const Arguments& arguments);
int logs(const Arguments& arguments);
int events(const Arguments& arguments);
int history(const Arguments& arguments);
int flink_access(const Arguments& arguments);
int usage(const Arguments& arguments);
int scale(const Arguments& arguments);
int restart(const Arguments& arguments);
int rollback(const Arguments& arguments);
int suspend(const Arguments& arguments);
int resume(const Arguments& arguments);
int remove(const Arguments& arguments);
int savepoint(const Arguments& arguments);
int cordon(const Arguments& arguments);
int uncordon(const Arguments& arguments);
int drain(const Arguments& arguments);

// Runs a command, and turns what it throws into messages and an exit status.
int run(Command command, const Arguments& arguments);

// What `get` lists.
std::vector<std::string> kinds();
// The ids of one kind that are safe to put on a command line. There are none while the gateway is away.
std::vector<std::string> ids_to_complete(const Access& access, const std::string& kind);
std::string bash_completion();

}  // namespace offergate::client
