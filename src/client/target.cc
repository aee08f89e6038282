#include "target.h"

#include <array>

#include "terminal.h"

namespace offergate::client {
namespace {

// In the order of Target::Kind.
constexpr std::array<const char*, 3> kNouns{"application", "pool", "worker"};

std::string noun_of(Target::Kind kind) { return kNouns.at(static_cast<size_t>(kind)); }

}  // namespace

std::string Target::name() const { return noun_of(kind) + " " + id; }

std::string Target::path() const { return path_of(noun_of(kind) + "s", id); }

std::optional<Target> find_target(Gateway& gateway, const std::string& id) {
  using enum Target::Kind;
  std::vector<Target> candidates;
  for (const Target::Kind kind : {kApplication, kPool, kWorker}) {
    const std::string prefix = noun_of(kind) + "/";
    if (id.starts_with(prefix)) {
      candidates = {{kind, id.substr(prefix.size())}};
      break;
    }
    candidates.push_back({kind, id});
  }
  for (Target& target : candidates) {
    if (std::optional<Reply> reply = gateway.find({.path = target.path()}))
      return Target{target.kind, target.id, std::move(reply->body), reply->etag};
  }
  return std::nullopt;
}

void no_such_target(const std::string& id) {
  refuse(Refusal::Kind::kNotFound, "there is no application, pool or worker {}; offergate get lists them",
         quote(id));
}

Target resolve(Gateway& gateway, const std::string& id) {
  std::optional<Target> target = find_target(gateway, id);
  if (!target) no_such_target(id);
  return std::move(*target);
}

Target resolve_application(Gateway& gateway, const std::string& id, std::string_view which) {
  Target target = resolve(gateway, id);
  if (target.kind != Target::Kind::kApplication)
    reject("only an application {}, and this is {}", which, target.name());
  return target;
}

std::string phase_of(const Json& status) {
  return text_of(status, text_of(status, "activity").empty() ? "phase" : "activity");
}

std::string end_of(const Json& pool) {
  const Json& status = pool.at("status");
  if (pool.at("count") == 0 || status.at("done") < pool.at("count")) return "";
  return status.value("finished", false) ? "finished" : "ended";
}

std::string summarise_pool(const Json& pool) {
  const Json& status = pool.at("status");
  const bool ends = runs_to_completion(pool) || end_of(pool) == "finished";
  std::string summary = fmt::format("{} of {} {}", text_of(status, ends ? "done" : "ready"),
                                    text_of(pool, "count"), ends ? "done" : "ready");
  for (const char* key :
       {ends ? "running" : "done", "pending", "launching", "unreachable", "stopping", "outdated", "moving"}) {
    if (status.value(key, 0) > 0) summary += fmt::format(", {} {}", text_of(status, key), key);
  }
  return summary + (status.value("rollout_halted", false) ? ", rollout halted" : "");
}

std::string summarise_application(const Json& application) {
  const Json& status = application.at("status");
  const std::string message = text_of(status, "message");
  return fmt::format("{}, version {}{}{}{}", phase_of(status), text_of(status, "version"),
                     text_of(status, "health") == "degraded" ? ", degraded" : "", message.empty() ? "" : ": ",
                     message);
}

std::string trouble_of(const Json& pool) {
  const Json& status = pool.at("status");
  if (const std::string lack = text_of(status, "waits_for_room"); !lack.empty())
    return "it runs on as it is, since " + lack;
  if (!status.at("reasons").empty()) return text_of(status.at("reasons").at(0), "message");
  if (status.at("not_ready") != "") return text_of(status, "not_ready");
  const bool is_whole = status.at("ready") >= pool.at("count") && !status.value("rollout_halted", false);
  return is_whole || end_of(pool) == "finished" ? "" : text_of(status, "last_failure");
}

bool runs_to_completion(const Json& pool) {
  return pool.at("restart") != "always" && !pool.contains("flink");
}

bool has_ended(const Json& worker) { return worker.contains("reason"); }

std::vector<std::string> last_output_of(const Json& status) {
  std::vector<std::string> lines = indented(text_of(status, "last_output"), "  ");
  if (!lines.empty()) lines.insert(lines.begin(), "Last output:");
  if (status.contains("last_output_problem"))
    lines.push_back("Its last output cannot be read: " + text_of(status, "last_output_problem"));
  return lines;
}

}  // namespace offergate::client
