#include "viewer.h"

#include <set>

namespace offergate::http {
namespace {

// Sizes, times and choices, and the names that Mesos or the operator's settings show anyway. A list has the
// path of its items.
bool is_public(std::string_view path) {
  static const std::set<std::string_view> kFields{"id",
                                                  "application",
                                                  "role",
                                                  "user",
                                                  "files",
                                                  "memory",
                                                  "disk",
                                                  "restart",
                                                  "managed_by",
                                                  "lease",
                                                  "kill_grace",
                                                  "unreachable_grace",
                                                  "pending_timeout",
                                                  "upgrade",
                                                  "stable_after",
                                                  "upgrade_timeout",
                                                  "ports.name",
                                                  "container.type",
                                                  "container.volumes.mode",
                                                  "flink.jobmanager",
                                                  "health_check.interval",
                                                  "health_check.timeout",
                                                  "health_check.grace",
                                                  "health_check.http.port",
                                                  "health_check.tcp.port"};
  static constexpr std::array kSections{"labels.", "placement.", "savepoints.", "flink.worker."};
  if (path.starts_with("jobmanager.") || path.starts_with("taskmanager."))
    path.remove_prefix(path.find('.') + 1);
  return kFields.contains(path) ||
         std::ranges::any_of(kSections, [&](const char* one) { return path.starts_with(one); });
}

void hide_text(Json& value, const std::string& path) {
  if (value.is_string() && !is_public(path)) value = kHidden;
  if (!value.is_structured()) return;
  for (const auto& member : value.items())
    hide_text(member.value(), value.is_array() ? path
                              : path.empty()   ? member.key()
                                               : path + "." + member.key());
}

}  // namespace

Json Viewer::spec(Json spec) const {
  if (!sees_all_) hide_text(spec, "");
  return spec;
}

Json Viewer::changes(Json changes) const {
  if (sees_all_) return changes;
  for (Json& change : changes) {
    for (const char* side : {"from", "to"}) {
      if (change.contains(side)) hide_text(change[side], change.at("path"));
    }
  }
  return changes;
}

// The others speak of agents, amounts and constraints. These two quote a failure or the spec.
std::vector<Reason> Viewer::reasons(std::vector<Reason> reasons) const {
  for (Reason& reason : reasons) {
    if (reason.reason == "backoff" || reason.reason == "invalid") reason.message = text(reason.message);
  }
  return reasons;
}

}  // namespace offergate::http
