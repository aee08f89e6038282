#include "exchange.h"
#include "offergate/net/secrets.h"
#include "offergate/spec/file_keys.h"
#include "routes.h"

// Replies that are files: the dashboard, the API's description, and what agents fetch.
namespace offergate::http {
namespace {

constexpr const char* kServedFileHeader = "offergate-served-file";

constexpr const char* kContentSecurityPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri "
    "'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

[[noreturn]] void no_such_file() { refuse(Refusal::Kind::kNotFound, "there is no such file; check the URL"); }

net::Response web_response(const Exchange& exchange, const std::string& name) {
  static const TextMap types{{".html", "text/html; charset=utf-8"},
                             {".js", "text/javascript; charset=utf-8"},
                             {".css", "text/css; charset=utf-8"},
                             {".svg", "image/svg+xml"}};
  const auto type = types.find(std::filesystem::path(name).extension().string());
  const std::optional<std::string> content =
      type == types.end() ? std::nullopt : exchange.services.web_file(name);
  if (!content) no_such_file();
  return {200,
          *content,
          type->second,
          {{"Content-Security-Policy", kContentSecurityPolicy}, {"Referrer-Policy", "no-referrer"}}};
}

net::Response download(const Exchange& exchange, const std::optional<std::filesystem::path>& file,
                       const char* cache_control) {
  if (!file) no_such_file();
  std::shared_ptr<void> slot = exchange.services.downloads.take(exchange.caller.address);
  if (!slot) refuse(Refusal::Kind::kUnavailable, "too many downloads are under way; try again");
  return {.content_type = "application/octet-stream",
          .headers = {{"Cache-Control", cache_control}},
          .file = *file,
          .guard = std::move(slot)};
}

}  // namespace

net::Response get_openapi(const Exchange& exchange) {
  return {200, exchange.services.openapi_json, "application/json"};
}

net::Response get_dashboard(const Exchange& exchange) { return web_response(exchange, "index.html"); }

net::Response get_web_file(const Exchange& exchange) { return web_response(exchange, exchange.id()); }

net::Response get_worker_file(const Exchange& exchange) {
  const LaunchSettings& settings = exchange.services.settings.launch;
  const std::optional<TaskLaunch> launch =
      exchange.read([&](Core& core) { return core.launch_of(exchange.id()); });
  if (!launch || !net::same_secret(exchange.parameters[1], worker_files_key(settings, launch->target)))
    no_such_file();
  for (const auto& [place, text] : launch->command(settings).private_files) {
    if (std::filesystem::path(place).filename() == exchange.parameters[2])
      return {200, text, "application/octet-stream"};
  }
  no_such_file();
}

net::Response get_pool_file(const Exchange& exchange) {
  const LaunchingSpecs launching =
      exchange.read([&](Core& core) { return core.launching_specs(exchange.id()); });
  for (const auto& spec : launching.specs) {
    for (const auto& [key, file] : pool_files(*spec, exchange.services.settings.launch, launching.salt)) {
      if (!net::same_secret(exchange.parameters[1], key)) continue;
      if (file.served.empty())
        return {307, "The file is elsewhere.\n", "text/plain", {{"Location", file.location}}};
      return {200, "", "text/plain", {{kServedFileHeader, file.served.substr(0, file.served.find('/'))}}};
    }
  }
  no_such_file();
}

net::Response with_served_file(const Exchange& exchange, net::Response response) {
  const auto version = response.headers.find(kServedFileHeader);
  if (version == response.headers.end() || exchange.is_forwarded) return response;
  return download(exchange, exchange.services.artifacts.find_named(version->second), "no-store");
}

net::Response get_artifact(const Exchange& exchange) {
  return download(exchange, exchange.services.artifacts.find(exchange.parameters[0], exchange.parameters[1]),
                  "max-age=31536000, immutable");
}

}  // namespace offergate::http
