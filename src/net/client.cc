#include "offergate/net/client.h"

#include <httplib.h>

namespace offergate::net {
namespace {

constexpr size_t kLongestErrorBody = 4096;

}  // namespace

struct Client::Parts {
  httplib::Client client;
};

Client::Client(const Endpoint& endpoint, const ClientOptions& options)
    : parts_(new Parts{httplib::Client(endpoint.url())}) {
  httplib::Client& client = parts_->client;
  client.set_keep_alive(true);
  client.set_tcp_nodelay(true);
  client.set_path_encode(false);
  client.set_connection_timeout(options.connect_timeout);
  client.set_read_timeout(options.silence_timeout);
  client.set_write_timeout(options.silence_timeout);
  if (!options.user.empty()) client.set_basic_auth(options.user, options.password);
  if (endpoint.tls && !options.ca_file.empty()) client.set_ca_cert_path(options.ca_file);
}

Client::~Client() = default;

Response Client::send(const Request& request) {
  std::string body;
  Response response = stream(
      request, [](const Response&) {},
      [&](std::string_view bytes) {
        body += bytes;
        return true;
      });
  if (response.status == 200) response.body = std::move(body);
  return response;
}

Response Client::stream(const Request& request, const std::function<void(const Response&)>& on_headers,
                        const Sink& sink) {
  Response response;
  httplib::Request out;
  out.method = request.method;
  out.path = request.path;
  out.headers.insert(request.headers.begin(), request.headers.end());
  out.body = request.body;
  const auto take_head = [&](const httplib::Response& head) {
    response.status = head.status;
    for (const auto& [name, value] : head.headers) response.headers[lower(name)] = value;
  };
  out.response_handler = [&](const httplib::Response& head) {
    take_head(head);
    if (head.status == 200) on_headers(response);
    return true;
  };
  out.content_receiver = [&](const char* data, size_t size, size_t /*offset*/, size_t /*total*/) {
    if (response.status == 200) return sink({data, size});
    if (response.body.size() < kLongestErrorBody) response.body.append(data, size);
    return true;
  };
  const httplib::Result result = parts_->client.send(out);
  if (!result) return {0, httplib::to_string(result.error())};
  take_head(*result);
  return response;
}

void Client::interrupt() { parts_->client.stop(); }

}  // namespace offergate::net
