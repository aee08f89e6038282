#include "preview.h"
#include "target.h"
#include "terminal.h"

// The commands that tell what has happened: events, history and why.
namespace offergate::client {
namespace {

constexpr const char* kEventsOfWhy = "8";

TextMap filter_for(const Target& target) {
  using enum Target::Kind;
  return {{target.kind == kApplication ? "application"
           : target.kind == kPool      ? "pool"
                                       : "worker",
           target.id}};
}

// What has been deleted still has its events.
TextMap filter_for(Gateway& gateway, const std::string& id) {
  if (const std::optional<Target> target = find_target(gateway, id)) return filter_for(*target);
  const std::string bare = id.substr(id.find('/') + 1);
  for (const char* key : {"pool", "worker"}) {
    if (!gateway.get("/v1/events", {{key, bare}, {"limit", "1"}}).at("events").empty()) return {{key, bare}};
  }
  no_such_target(id);
}

std::string describe_event(const Json& event) {
  std::string line = fmt::format("{}  {:<22}", text_of(event, "time"), text_of(event, "type"));
  for (const char* key : {event.at("worker") == "" ? "pool" : "worker", "message"}) {
    if (event.at(key) != "") line += "  " + text_of(event, key);
  }
  if (event.at("actor") != "") line += "  by " + text_of(event, "actor");
  return std::string(trim(line));
}

void say_if_set(std::string_view label, const std::string& text) {
  if (!text.empty()) say(fmt::format("{}: {}", label, text));
}

void explain_wait(const Json& pool) {
  const Json& status = pool.at("status");
  if (status.at("reasons").empty()) return;
  say(fmt::format("Waiting in {}: {}, since {}", text_of(pool, "id"), counted(status.at("pending"), "worker"),
                  text_of(status, "waiting_since")));
  for (const Json& reason : status.at("reasons")) {
    const int agents = reason.at("agents");
    say(fmt::format("  {}{}: {}", text_of(reason, "reason"),
                    agents == 0 ? "" : " (" + counted(agents, "agent") + ")", text_of(reason, "message")));
  }
}

void explain_pool(const Json& pool) {
  const Json& status = pool.at("status");
  say_if_set("Waits for room", text_of(status, "waits_for_room"));
  explain_wait(pool);
  say_if_set("Not ready", text_of(status, "not_ready"));
  say_if_set("Last failure", text_of(status, "last_failure"));
  say_if_set("Failed worker", text_of(status, "last_failed_worker"));
  for (const std::string& line : last_output_of(status)) say(line);
}

std::string summarise_checkpoints(const Json& checkpoints) {
  if (checkpoints.at("completed") == 0 && checkpoints.at("failed_in_a_row") == 0 &&
      !checkpoints.contains("last_completed_at"))
    return "";
  const std::string last = text_of(checkpoints, "last_completed_at");
  return fmt::format("{} completed in this run, {} failed in a row{}{}", text_of(checkpoints, "completed"),
                     text_of(checkpoints, "failed_in_a_row"), last.empty() ? "" : "; the last completed at ",
                     last);
}

void explain_application(Gateway& gateway, const Target& application) {
  const Json& status = application.status();
  say("Health: " + text_of(status, "health"));
  say_if_set("Checkpoints", summarise_checkpoints(status.at("checkpoints")));
  say("Restarts: " + text_of(status, "restarts"));
  say_if_set("Last exception", text_of(status, "last_exception"));
  say_if_set("Operators that began without state",
             join(status.at("new_operators").get<std::vector<std::string>>(), ", "));
  if (status.at("jar_changed")) say("Jar: it has changed under its name; offergate apply makes it a version");
  say_if_set("Flink", text_of(status, "rest_url"));
  say_if_set("JobManager", text_of(status, "jobmanager"));
  say_if_set("Started from", text_of(status, "restored_from"));
  say_if_set("Latest state", text_of(status, "latest_state"));
  say_if_set("Last savepoint failed", text_of(status, "savepoint_error"));
  for (const std::string& id : {application.id, text_of(status, "taskmanager_pool")}) {
    const Json pool = gateway.get(path_of("pools", id));
    say(fmt::format("pool {}: {}", id, summarise_pool(pool)));
    explain_pool(pool);
  }
}

std::string summarise_worker(const Json& worker) {
  std::string summary = text_of(worker, "state");
  if (has_ended(worker)) summary += " (" + text_of(worker, "reason") + ")";
  if (worker.at("hostname") != "") summary += " on " + text_of(worker, "hostname");
  if (worker.at("state") == "running") summary += worker.at("ready") ? ", ready" : ", not ready";
  if (worker.at("moving")) summary += ", moving";
  return worker.at("message") == "" ? summary : summary + ": " + text_of(worker, "message");
}

void explain_worker(Gateway& gateway, const Target& worker) {
  const std::string id = text_of(worker.object, "pool");
  const std::optional<Reply> pool = id.empty() ? std::nullopt : gateway.find({.path = path_of("pools", id)});
  if (!pool) return;
  if (worker.object.at("state") == "pending") explain_wait(pool->body);
  if (pool->body.at("status").at("last_failed_worker") != worker.id) return;
  for (const std::string& line : last_output_of(pool->body.at("status"))) say(line);
}

void show_version(const Json& version) {
  const std::string actor = text_of(version, "actor");
  say(fmt::format("version {}: {}{}; made at {}{}{}", text_of(version, "version"),
                  text_of(version, "outcome"), version.at("stable") ? ", stable" : "",
                  text_of(version, "created_at"), actor.empty() ? "" : " by ", actor));
  for (const Json& change : version.at("changes")) say("  " + describe_change(change));
  say_if_set("  Jar's SHA-256", text_of(version, "jar_digest"));
  say_if_set("  Started from", text_of(version, "restored_from"));
  say_if_set("  Stopped with", text_of(version, "savepoint"));
  say_if_set("  Message", text_of(version, "message"));
}

}  // namespace

int history(const Arguments& arguments) {
  Gateway gateway(arguments.access);
  gateway.take_last_known();
  const Json list =
      gateway.get(resolve_application(gateway, arguments.id, "has versions").path() + "/versions");
  if (arguments.wants_json()) {
    print_json(list);
    return 0;
  }
  for (const Json& version : list.at("versions")) show_version(version);
  return 0;
}

int events(const Arguments& arguments) {
  Gateway gateway(arguments.access);
  gateway.take_last_known();
  TextMap query = arguments.id.empty() ? TextMap() : filter_for(gateway, arguments.id);
  query["limit"] = arguments.limit;
  Json page = gateway.get("/v1/events", query);
  if (arguments.wants_json() && !arguments.follow) {
    print_json({{"events", page.at("events")}});
    return 0;
  }
  const auto show_page = [&] {
    for (const Json& event : page.at("events"))
      arguments.wants_json() ? print_json(event, -1) : say(describe_event(event));
    query["after"] = text_of(page, "last");
  };
  show_page();
  if (!arguments.follow) return 0;
  query["limit"] = kLargestPage;
  gateway.poll(Clock::time_point::max(), [&] {
    if (output_is_closed()) return true;
    page = gateway.get("/v1/events", query);
    if (page.at("truncated"))
      note("offergate: some events may be missing here, since the gateway no longer has them");
    show_page();
    return false;
  });
  return 0;
}

int why(const Arguments& arguments) {
  Gateway gateway(arguments.access);
  gateway.take_last_known();
  const Target target = resolve(gateway, arguments.id);
  if (arguments.wants_json()) {
    print_json(target.object);
    return 0;
  }
  switch (target.kind) {
    case Target::Kind::kApplication:
      say(target.name() + ": " + summarise_application(target.object));
      explain_application(gateway, target);
      break;
    case Target::Kind::kPool:
      say(target.name() + ": " + summarise_pool(target.object));
      explain_pool(target.object);
      break;
    case Target::Kind::kWorker:
      say(target.name() + ": " + summarise_worker(target.object));
      explain_worker(gateway, target);
      break;
  }
  TextMap query = filter_for(target);
  query["limit"] = kEventsOfWhy;
  const Json page = gateway.get("/v1/events", query);
  if (!page.at("events").empty()) say("Latest events:");
  for (const Json& event : page.at("events")) say("  " + describe_event(event));
  return 0;
}

}  // namespace offergate::client
