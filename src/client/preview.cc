#include "preview.h"

#include "offergate/spec/pool_spec.h"
#include "terminal.h"

namespace offergate::client {
namespace {

constexpr size_t kMostHostsShown = 10;

// A pool's preview has none.
std::vector<std::string> losses_of(const Json& preview) {
  return preview.value("losses", std::vector<std::string>());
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

void show_preview(const Json& preview) {
  for (const Json& change : preview.at("changes")) say("  " + describe_change(change));
  if (preview.at("action") != "none") say("  Effect: " + text_of(preview, "effect"));
  for (const std::string& loss : losses_of(preview)) say("  Loss: " + loss);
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
  if (!is_forced && !losses_of(preview).empty()) return kFailed;
  return preview.at("waiting").empty() ? 0 : kSomethingWaits;
}

bool note_refusal(const std::string& subject, const Json& preview) {
  const std::vector<std::string> losses = losses_of(preview);
  for (const std::string& loss : losses) note(fmt::format("offergate: {}: {}", subject, loss));
  if (!losses.empty()) note("offergate: nothing was changed; --force does it anyway");
  return !losses.empty();
}

void note_consequences(const std::string& subject, const Json& preview) {
  note(subject + ": " + text_of(preview, "effect"));
  for (const std::string& loss : losses_of(preview)) note(fmt::format("{}: forced: {}", subject, loss));
}

}  // namespace offergate::client
