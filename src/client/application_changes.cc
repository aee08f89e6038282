#include "application_changes.h"

#include "preview.h"
#include "terminal.h"
#include "waits.h"

namespace offergate::client {
namespace {

struct Change {
  Call call;
  std::string participle;  // As in "it would be restarted".
  // Takes the gateway's reply, says what was done, waits if asked, and returns the exit status.
  std::function<int(Reply)> finish;
};

// Every change is previewed first, so that its consequences are told in the gateway's words.
int make_change(Gateway& gateway, const Target& application, const Arguments& arguments, Change change) {
  change.call.if_match = application.etag;
  change.call = as_asked(std::move(change.call), arguments);
  if (arguments.dry_run)
    return show_dry_run(gateway, change.call, arguments, application.name(), change.participle);
  const Json preview = rehearse(gateway, change.call, arguments).body;
  if (preview.at("action") == "none") {
    say(fmt::format("{} unchanged: {}", application.name(), text_of(preview, "effect")));
    return await_if_asked(gateway, arguments, watch_readiness(gateway, application, false));
  }
  if (!arguments.force && note_refusal(application.name(), preview)) return kFailed;
  Reply reply = gateway.send(change.call);
  note_consequences(application.name(), preview);
  return change.finish(std::move(reply));
}

int set_suspended(const Arguments& arguments, bool suspended) {
  Gateway gateway = connect(arguments);
  const Target application = resolve_application(gateway, arguments.id, "is suspended and resumed");
  const auto finish = [&](Reply reply) {
    say(application.name() + (suspended ? " is suspending" : " is resuming"));
    return await_if_asked(gateway, arguments,
                          watch_readiness(gateway, application.after(std::move(reply)), false));
  };
  return make_change(gateway, application, arguments,
                     {{"PATCH", application.path(), {}, {{"suspended", suspended}}},
                      suspended ? "suspended" : "resumed",
                      finish});
}

// Once the application has gone, only its events tell.
std::string savepoint_of_deleted(Gateway& gateway, const std::string& id) {
  constexpr std::string_view kBefore = "its savepoint is ";
  std::string message;
  gateway.poll(deadline_after(30s), [&] {
    const Json page = gateway.get("/v1/events", {{"application", id}, {"limit", kLargestPage}});
    for (const Json& event : page.at("events")) {
      if (event.at("type") == "application.deleted") message = text_of(event, "message");
    }
    return true;
  });
  const size_t at = message.find(kBefore);
  return at == std::string::npos ? "" : message.substr(at + kBefore.size());
}

Progress judge_savepoint(const Json& status, const Json& number, std::string& path) {
  for (const Json& savepoint : status.at("savepoints")) {
    if (savepoint.at("number") != number) continue;
    path = text_of(savepoint, "path");
    return {Progress::kDone, fmt::format("savepoint {} is taken", dump_json(number))};
  }
  if (status.contains("savepoint_in_progress") && status.at("savepoint_in_progress").at("number") == number)
    return {Progress::kUnderWay, fmt::format("taking savepoint {}", dump_json(number))};
  return {Progress::kFailed, "the savepoint failed: " + text_of(status, "savepoint_error")};
}

}  // namespace

int scale_application(Gateway& gateway, const Target& application, int64_t parallelism,
                      const Arguments& arguments) {
  const std::string before = text_of(application.object, "parallelism");
  const auto finish = [&](Reply reply) {
    say(fmt::format("{} scaled: parallelism {} -> {}", application.name(), before.empty() ? "unset" : before,
                    parallelism));
    return await_if_asked(gateway, arguments,
                          watch_readiness(gateway, application.after(std::move(reply)), true));
  };
  return make_change(gateway, application, arguments,
                     {{"PATCH", application.path(), {}, {{"parallelism", parallelism}}}, "scaled", finish});
}

int restart_application(Gateway& gateway, const Target& application, const Arguments& arguments) {
  if (application.object.at("suspended") && arguments.from.empty())
    refuse(Refusal::Kind::kConflict, "{} is suspended; offergate resume {} starts it", application.name(),
           application.id);
  Json body = Json::object();
  if (!arguments.from.empty()) body["from"] = arguments.from;
  const auto finish = [&](Reply reply) {
    say(application.name() + (reply.body.at("suspended") ? " stays suspended" : " is restarting"));
    return await_if_asked(
        gateway, arguments,
        watch_restart(gateway, application.after({application.object, std::move(reply.etag)})));
  };
  return make_change(gateway, application, arguments,
                     {{"POST", application.path() + "/restart", {}, body}, "restarted", finish});
}

int delete_application(Gateway& gateway, const Target& application, const Arguments& arguments) {
  const auto finish = [&](const Reply& reply) {
    std::string path = text_of(reply.body, "savepoint");
    if (!reply.body.at("deleted")) {
      if (arguments.no_wait) {
        say(application.name() + " is being deleted");
        return 0;
      }
      const int status =
          await(gateway, {watch_deletion(gateway, application)}, deadline_after(timeout_of(arguments)));
      if (status != 0) return status;
      path = savepoint_of_deleted(gateway, application.id);
    }
    say(application.name() + " deleted");
    if (!path.empty()) say("Savepoint: " + path);
    return 0;
  };
  return make_change(gateway, application, arguments, {{"DELETE", application.path()}, "deleted", finish});
}

int suspend(const Arguments& arguments) { return set_suspended(arguments, true); }

int resume(const Arguments& arguments) { return set_suspended(arguments, false); }

int rollback(const Arguments& arguments) {
  Json body = Json::object();
  if (!arguments.to.empty()) {
    const std::optional<int64_t> version = to_integer(arguments.to);
    if (version.value_or(0) < 1)
      reject("--to: {} is not a version's number; offergate history lists them", quote(arguments.to));
    body["version"] = *version;
  }
  if (!arguments.from.empty()) body["from"] = arguments.from;
  Gateway gateway = connect(arguments);
  const Target application = resolve_application(gateway, arguments.id, "has versions");
  const auto finish = [&](Reply reply) {
    say(application.name() + " is rolling back");
    return await_if_asked(gateway, arguments,
                          watch_readiness(gateway, application.after(std::move(reply)), true));
  };
  return make_change(gateway, application, arguments,
                     {{"POST", application.path() + "/rollback", {}, body}, "rolled back", finish});
}

int savepoint(const Arguments& arguments) {
  Gateway gateway = connect(arguments);
  const Target target = resolve_application(gateway, arguments.id, "has savepoints");
  const Call call{"POST", target.path() + "/savepoints", {}, Json::object()};
  if (arguments.dry_run)
    return show_dry_run(gateway, call, arguments, target.name(), "asked for a savepoint");
  const Json asked = gateway.send(call).body;
  const Json& number = asked.at("status").at("savepoint_in_progress").at("number");
  if (arguments.no_wait) {
    say(fmt::format("{} is taking savepoint {}", target.name(), dump_json(number)));
    return 0;
  }
  std::string path;
  const auto look = [&] { return judge_savepoint(gateway.get(target.path()).at("status"), number, path); };
  const int status = await(gateway, {{target.name(), look}}, deadline_after(timeout_of(arguments)));
  if (status == 0) say(path);
  return status;
}

}  // namespace offergate::client
