#include "offergate/codec/disclosure.h"

#include <algorithm>
#include <array>
#include <set>

#include "offergate/spec/file_keys.h"

namespace offergate {
namespace {

// Sizes, times and choices, and the names that Mesos or the operator's settings show anyway.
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

// The words for which Flink hides a value in its own log.
bool has_suspect_word(std::string_view text) {
  constexpr std::array kWords{"password",    "secret",       "fs.azure.account.key",
                              "apikey",      "api-key",      "auth-params",
                              "service-key", "token",        "basic-auth",
                              "jaas.config", "http-headers", "access-key",
                              "access.key",  "accesskey",    "credential"};
  const std::string folded = lower(text);
  return std::ranges::any_of(kWords,
                             [&](const char* word) { return folded.find(word) != std::string::npos; });
}

bool is_likely_secret(const std::string& path, std::string_view text) {
  if (path.ends_with("secret_file")) return false;
  const std::string dotted = "." + lower(path);
  const bool is_variable = dotted.find(".env.") != std::string::npos &&
                           dotted.find("conf.env.") == std::string::npos &&
                           dotted.find("config.env.") == std::string::npos;
  // Text such as JVM options and Docker's parameters carries names of its own.
  return is_variable || dotted.find(".file_conf.") != std::string::npos || has_suspect_word(path) ||
         dotted.ends_with("_key") || dotted.ends_with("pass") || has_credentials(text) ||
         (text.find('=') != std::string_view::npos && has_suspect_word(text));
}

void hide(Json& value, Audience audience, const std::string& path) {
  if (value.is_string() &&
      (audience == Audience::kOthers ? !is_public(path)
                                     : is_likely_secret(path, value.get_ref<std::string&>())))
    value = kHidden;
  if (!value.is_structured()) return;
  // An argument such as --password tells of the next one.
  bool follows_flag = false;
  for (const auto& member : value.items()) {
    Json& item = member.value();
    const bool is_flag = value.is_array() && item.is_string() &&
                         item.get_ref<std::string&>().starts_with('-') &&
                         has_suspect_word(item.get_ref<std::string&>());
    if (std::exchange(follows_flag, is_flag) && item.is_string()) item = kHidden;
    hide(item, audience, value.is_array() ? path : path.empty() ? member.key() : path + "." + member.key());
  }
}

}  // namespace

Json disclosed(Json value, Audience audience, const std::string& path) {
  hide(value, audience, path);
  return value;
}

}  // namespace offergate
