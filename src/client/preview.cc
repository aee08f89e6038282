#include "preview.h"

#include <algorithm>

#include "offergate/spec/pool_spec.h"
#include "terminal.h"

namespace offergate::client {
namespace {

constexpr size_t kMostHostsShown = 10;
constexpr size_t kMostWorkersShown = 10;

std::vector<std::string> texts_of(const Json& preview, const char* key) {
  return preview.at(key).get<std::vector<std::string>>();
}

void show_stopping(const Json& preview) {
  std::vector<std::string> ids = texts_of(preview, "stopping");
  ids.resize(std::min(ids.size(), kMostWorkersShown));
  if (const int64_t more = preview.at("stopping_count").get<int64_t>() - std::ssize(ids); more > 0)
    ids.push_back(fmt::format("and {} more", more));
  if (!ids.empty()) say("  Stops: " + join(ids, ", "));
}

void show_placements(const Json& placements) {
  std::map<std::string, std::map<std::string, int>> counts;
  for (const Json& placement : placements)
    ++counts[text_of(placement, "pool")][text_of(placement, "hostname")];
  for (const auto& [pool, hosts] : counts) {
    std::vector<std::string> parts;
    for (const auto& [host, count] : hosts) {
      if (parts.size() < kMostHostsShown) parts.push_back(fmt::format("{} on {}", count, host));
    }
    if (hosts.size() > parts.size())
      parts.push_back("and more on " + counted(std::ssize(hosts) - std::ssize(parts), "agent"));
    say(fmt::format("  Places {}: {}", pool, join(parts, ", ")));
  }
}

}  // namespace

std::string describe_change(const Json& change) {
  const std::string path = text_of(change, "path");
  const char sign = !change.contains("from") ? '+' : change.contains("to") ? '~' : '-';
  std::vector<std::string> values;
  for (const char* side : {"from", "to"}) {
    if (change.contains(side) && change.at(side) != kHidden) values.push_back(dump_json(change.at(side)));
  }
  return fmt::format("{} {}{}{}", sign, path, values.empty() ? "" : ": ", join(values, " -> "));
}

Call as_asked(Call call, const Arguments& arguments) {
  if (arguments.force) call.query["force"] = "true";
  return call;
}

Reply rehearse(Gateway& gateway, const Call& call, const Arguments& arguments) {
  Call rehearsal = call;
  rehearsal.query["dry_run"] = arguments.dry_run ? "true" : "check";
  Reply reply = gateway.send(rehearsal);
  if (arguments.dry_run || reply.body.at("restarts") == 0) return reply;
  rehearsal.query["dry_run"] = "true";
  try {
    return gateway.send(rehearsal);
  } catch (const Refusal&) {
    // A plan that is too costly must not keep the change from being made.
    return reply;
  }
}

int show_dry_run(Gateway& gateway, const Call& call, const Arguments& arguments, const std::string& subject,
                 std::string_view outcome) {
  const Json preview = rehearse(gateway, call, arguments).body;
  say(preview.at("action") == "none" ? fmt::format("{} unchanged: {}", subject, text_of(preview, "effect"))
                                     : fmt::format("{} would be {}", subject, outcome));
  show_preview(preview);
  return status_of_preview(preview, arguments.force);
}

void show_preview(const Json& preview) {
  for (const Json& change : preview.at("changes")) say("  " + describe_change(change));
  if (preview.at("action") != "none") say("  Effect: " + text_of(preview, "effect"));
  show_stopping(preview);
  for (const std::string& wait : texts_of(preview, "waits")) say("  Wait: " + wait);
  for (const std::string& loss : texts_of(preview, "losses")) say("  Loss: " + loss);
  show_placements(preview.at("placements"));
  for (const Json& waiting : preview.at("waiting")) {
    say(fmt::format("  {} of {} would wait:", counted(waiting.at("count"), "worker"),
                    text_of(waiting, "pool")));
    for (const Json& reason : waiting.at("reasons")) say("    " + text_of(reason, "message"));
  }
  for (const Json& victim : preview.value("victims", Json::array())) {
    say(fmt::format("  Pre-empts {} of {} on {}", text_of(victim, "worker"), text_of(victim, "owner"),
                    text_of(victim, "hostname")));
  }
  for (const Json& doubt : preview.at("doubts")) say("  Doubt: " + doubt.get<std::string>());
}

int status_of_preview(const Json& preview, bool is_forced) {
  if (!is_forced && !preview.at("losses").empty()) return kFailed;
  return preview.at("waiting").empty() && preview.at("waits").empty() ? 0 : kSomethingWaits;
}

bool note_refusal(const std::string& subject, const Json& preview) {
  const std::vector<std::string> losses = texts_of(preview, "losses");
  for (const std::string& loss : losses) note(fmt::format("offergate: {}: {}", subject, loss));
  if (!losses.empty()) note("offergate: nothing was changed; --force does it anyway");
  return !losses.empty();
}

void note_consequences(const std::string& subject, const Json& preview) {
  note(subject + ": " + text_of(preview, "effect"));
  for (const std::string& wait : texts_of(preview, "waits")) note(fmt::format("{}: {}", subject, wait));
  for (const std::string& loss : texts_of(preview, "losses"))
    note(fmt::format("{}: forced: {}", subject, loss));
}

int change_after_preview(Gateway& gateway, const Call& call, const Arguments& arguments,
                         const std::string& subject, std::string_view outcome,
                         const std::function<int(Reply)>& finish) {
  const Call asked = as_asked(call, arguments);
  if (arguments.dry_run) return show_dry_run(gateway, asked, arguments, subject, outcome);
  const Json preview = rehearse(gateway, asked, arguments).body;
  if (!arguments.force && note_refusal(subject, preview)) return kFailed;
  Reply reply = gateway.send(asked);
  if (preview.at("action") != "none") note_consequences(subject, preview);
  return finish(std::move(reply));
}

}  // namespace offergate::client
