#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gateway.h"

namespace offergate::client {

// What an id on the command line stands for, as it was last read.
struct Target {
  enum class Kind { kApplication, kPool, kWorker };

  Kind kind;
  std::string id;
  Json object;
  std::string etag;

  // Such as "pool train".
  std::string name() const;
  std::string path() const;
  // The same one, as a later reply shows it.
  Target after(Reply reply) const { return {kind, id, std::move(reply.body), reply.etag}; }
  const Json& status() const { return object.at("status"); }
};

// An application comes before a pool, and that before a worker, unless the id is written like pool/ID.
std::optional<Target> find_target(Gateway& gateway, const std::string& id);
// Refuses where there is none.
Target resolve(Gateway& gateway, const std::string& id);
// Refuses what is no application. `which` says what only those do, such as "has savepoints".
Target resolve_application(Gateway& gateway, const std::string& id, std::string_view which);
[[noreturn]] void no_such_target(const std::string& id);

// One line on how each stands, such as "1 of 2 ready, 1 pending".
std::string summarise_pool(const Json& pool);
std::string summarise_application(const Json& application);
// The phase, or in place of "upgrading" what that is about, such as "suspending".
std::string phase_of(const Json& status);
// "finished" or "ended" once all of a pool's workers are done, and else nothing.
std::string end_of(const Json& pool);
// The first reason for a pool's wait, or else why a worker is not ready, or else its last failure.
std::string trouble_of(const Json& pool);
// Whether its workers are meant to end. A TaskManager never finishes, whatever its restart policy.
bool runs_to_completion(const Json& pool);
bool has_ended(const Json& worker);
// The lines that tell the last output in a pool's or an application's status. There may be none.
std::vector<std::string> last_output_of(const Json& status);

}  // namespace offergate::client
