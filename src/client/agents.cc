#include <map>

#include "preview.h"
#include "terminal.h"
#include "waits.h"

// The operator's commands for one agent.
namespace offergate::client {
namespace {

int set_cordon(const Arguments& arguments, const char* method, const char* if_changed, const char* if_not) {
  Gateway gateway(arguments.access);
  const Call call{method, path_of("agents", arguments.id) + "/cordon"};
  if (arguments.dry_run) return show_dry_run(gateway, call, arguments, "agent " + arguments.id, if_changed);
  const Json reply = gateway.send(call).body;
  say(fmt::format("agent {} {}", text_of(reply, "hostname"), reply.at("changed") ? if_changed : if_not));
  return 0;
}

Progress judge_drain(const Json& drain) {
  if (!drain.at("draining")) return {Progress::kFailed, "someone has ended the drain"};
  std::string doubts;
  for (const Json& doubt : drain.at("doubts")) doubts += "; " + doubt.get<std::string>();
  if (drain.at("empty")) return {Progress::kDone, "empty" + doubts};

  Progress progress{Progress::kUnderWay};
  std::map<std::string, int> counts;
  std::string wait;
  for (const Json& worker : drain.at("workers")) {
    ++counts[text_of(worker, "progress")];
    progress.details.push_back(fmt::format("{} is {}: {}", text_of(worker, "id"), text_of(worker, "progress"),
                                           text_of(worker, "message")));
    if (worker.at("progress") == "waiting") wait = "; " + progress.details.back();
  }
  const int64_t left = std::ssize(progress.details);
  if (drain.at("cannot_move") == left) {
    progress.state = Progress::kStuck;
    progress.text = counted(left, "worker") + " cannot move; the drain goes on until offergate uncordon";
    return progress;
  }
  progress.text = counted(left, "worker") + " left";
  for (const auto& [name, count] : counts) progress.text += fmt::format(", {} {}", count, name);
  progress.text += wait + doubts;
  return progress;
}

// False if all can move.
bool note_blocked(const Json& drain) {
  for (const Json& worker : drain.at("workers")) {
    if (worker.at("progress") == "blocked")
      note(fmt::format("offergate: {} cannot move: {}", text_of(worker, "id"), text_of(worker, "message")));
  }
  return drain.at("cannot_move") != 0;
}

}  // namespace

int cordon(const Arguments& arguments) {
  return set_cordon(arguments, "PUT", "cordoned", "was cordoned already");
}

int uncordon(const Arguments& arguments) {
  return set_cordon(arguments, "DELETE", "uncordoned", "was not cordoned");
}

int drain(const Arguments& arguments) {
  const Duration timeout = timeout_of(arguments);
  Gateway gateway(arguments.access);
  const Call call{"PUT", path_of("agents", arguments.id) + "/drain"};
  if (arguments.dry_run) return show_dry_run(gateway, call, arguments, "agent " + arguments.id, "drained");
  const Json begun = gateway.send(call).body;
  const std::string host = text_of(begun, "hostname");
  say(fmt::format("agent {} {}", host, begun.at("changed") ? "is draining" : "was draining already"));
  if (arguments.no_wait) return note_blocked(begun) ? kSomethingWaits : 0;
  // By host name, since the agent's id may change meanwhile.
  const auto look = [&] { return judge_drain(gateway.get(path_of("agents", host) + "/drain")); };
  const int status = await(gateway, {{"agent " + host, look}}, deadline_after(timeout));
  if (status == 0) say(fmt::format("agent {} is empty", host));
  return status;
}

}  // namespace offergate::client
