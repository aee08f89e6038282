#include "exchange.h"
#include "offergate/net/secrets.h"
#include "routes.h"

// Replies that are files: the dashboard, the API's description, and what agents fetch.
namespace offergate::http {
namespace {

// A quarter of the server's threads, so that downloads cannot starve the API.
constexpr int kMostDownloads = 256;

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

}  // namespace

net::Response get_openapi(const Exchange& exchange) {
  return {200, exchange.services.openapi_json, "application/json"};
}

net::Response get_dashboard(const Exchange& exchange) { return web_response(exchange, "index.html"); }

net::Response get_web_file(const Exchange& exchange) { return web_response(exchange, exchange.id()); }

net::Response get_pool_file(const Exchange& exchange) {
  const PoolRecord pool = exchange.read([&](Core& core) {
    try {
      return core.pool(exchange.id()).record;
    } catch (const Refusal&) {
      // Nobody without a token learns which pools exist.
      no_such_file();
    }
  });
  const TextMap files = pool_files(*pool.spec);
  const auto file = files.find(exchange.parameters[2]);
  if (!net::same_secret(exchange.parameters[1], pool.files_key) || file == files.end()) no_such_file();
  return {200, file->second, "application/octet-stream"};
}

net::Response get_artifact(const Exchange& exchange) {
  const auto file = exchange.services.artifacts.find(exchange.parameters[0], exchange.parameters[1]);
  if (!file) no_such_file();
  std::atomic<int>& downloads = exchange.services.downloads;
  const bool has_turn = ++downloads <= kMostDownloads;
  const std::shared_ptr<void> turn(&downloads, [](std::atomic<int>* count) { --*count; });
  if (!has_turn) refuse(Refusal::Kind::kUnavailable, "{} downloads are under way; try again", kMostDownloads);
  return {.content_type = "application/octet-stream",
          .headers = {{"Cache-Control", "max-age=31536000, immutable"}},
          .file = *file,
          .guard = turn};
}

}  // namespace offergate::http
