#include "gate.h"

#include "offergate/net/secrets.h"

namespace offergate::local {
namespace {

net::Response with_header(net::Response reply, const std::string& name, std::string value) {
  reply.headers[name] = std::move(value);
  return reply;
}

bool is_admitted(const net::Request& request, const MasterOptions& options) {
  if (options.principal.empty() && options.secret.empty()) return true;
  return net::same_secret(request.header("authorization"),
                          "Basic " + net::base64(options.principal + ":" + options.secret));
}

}  // namespace

net::Response plain_reply(int status, const std::string& text) {
  return {status, text, "text/plain; charset=utf-8"};
}

std::optional<net::Response> screen_caller(const net::Request& request, const MasterOptions& options) {
  // A web page can reach loopback too, and this master runs commands.
  if (request.headers.contains("origin"))
    return plain_reply(403, "The built-in master serves no web page; send no 'Origin' header");
  if (!net::is_loopback(net::host_of(request.header("host"))))
    return plain_reply(403, "The built-in master answers only to a loopback 'Host'; use 127.0.0.1");
  if (!is_admitted(request, options)) {
    const std::string realm = request.path == kSchedulerPath ? "scheduler" : "readwrite";
    return with_header(plain_reply(401, "401 Unauthorized."), "WWW-Authenticate",
                       "Basic realm=\"mesos-master-" + realm + "\"");
  }
  return std::nullopt;
}

std::optional<net::Response> screen_call(const net::Request& request) {
  if (request.path == "/health") return plain_reply(200, "");
  if (request.path != kSchedulerPath && request.path != kOperatorPath)
    return plain_reply(
        404, "The built-in master serves /api/v1/scheduler, /api/v1, /roles, /tasks, /files and /health");
  if (request.method != "POST") {
    return with_header(plain_reply(405, "Expecting one of { 'POST' }, but received '" + request.method + "'"),
                       "Allow", "POST");
  }
  const std::string type = request.header("content-type");
  if (type.empty()) return plain_reply(400, "Expecting 'Content-Type' to be present");
  if (type == "application/x-protobuf" || request.header("accept") == "application/x-protobuf")
    return plain_reply(type == "application/json" ? 406 : 415,
                       "The built-in master speaks only application/json");
  if (type != "application/json")
    return plain_reply(415, "Expecting 'Content-Type' of application/json or application/x-protobuf");
  return std::nullopt;
}

}  // namespace offergate::local
