#include <fmt/core.h>

#include "target.h"
#include "terminal.h"

// Prints the way to an application's REST port, as lines for a shell's `eval`.
namespace offergate::client {
namespace {

// An agent chooses its own host name, and that is part of the URL.
void say_variable(std::string_view name, std::string_view value) {
  std::string quoted;
  for (const char c : value) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  say(fmt::format("export {}='{}'", name, quoted));
}

}  // namespace

int flink_access(const Arguments& arguments) {
  Gateway gateway(arguments.access);
  const Json reply =
      gateway.get(resolve_application(gateway, arguments.id, "has a REST port").path() + "/access");
  if (arguments.wants_json()) {
    print_json(reply);
    return 0;
  }
  const std::string token = text_of(reply, "token");
  const std::string until = text_of(reply, "browser_url_expires_at");
  say_variable("FLINK_REST_URL", text_of(reply, "rest_url"));
  // Flink's client would take a space after the colon for part of the value.
  say_variable("FLINK_REST_CLIENT_HEADERS", token.empty() ? "" : "Authorization:Bearer " + token);
  say(fmt::format("# The web UI{}: {}", until.empty() ? "" : ", until " + until,
                  text_of(reply, "browser_url")));
  return 0;
}

}  // namespace offergate::client
