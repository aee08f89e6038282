#include "offergate/net/server.h"

#include <httplib.h>

#include <atomic>
#include <optional>

#include "exchange_stream.h"
#include "offergate/base/error.h"
#include "reception.h"

namespace offergate::net {
namespace {

constexpr size_t kBlock = size_t{64} << 10;

// httplib without its loops, which keep a thread for each connection. It binds, parses heads and writes
// replies.
class Protocol : public httplib::Server {
 public:
  Protocol() {
    // httplib would copy a body twice on its way out. By now it has set Content-Length.
    set_post_routing_handler([](const httplib::Request& request, httplib::Response& response) {
      if (response.body.size() > kBlock && request.method != "HEAD")
        large_body = std::exchange(response.body, {});
    });
  }

  int listener() const { return svr_sock_; }
  // Ends the files and streams that are being sent.
  void end_transfers() { svr_sock_ = INVALID_SOCKET; }

  bool answer(const Exchange& exchange) {
    ExchangeStream stream(exchange, [this] { return svr_sock_ == INVALID_SOCKET; });
    bool client_leaves = false;
    const bool is_sent = process_request(
        stream, exchange.peer, 0, "", 0, false, client_leaves, [&](httplib::Request& request) {
          request.body = exchange.request.take_body();
          // The body has been read, and httplib must not ask or look for it.
          for (const char* name : {"Expect", "Transfer-Encoding", "Content-Length"})
            request.headers.erase(name);
          request.headers.emplace("Content-Length", "0");
          // Any reply could otherwise come back cut short as a 206.
          request.ranges.clear();
        });
    exchange.connection.hand_over(std::exchange(large_body, {}));
    return is_sent && !client_leaves && !stream.announced_close();
  }

 private:
  static inline thread_local std::string large_body;
};

void send(Response response, httplib::Response& out) {
  out.status = response.status;
  for (const auto& [name, value] : response.headers) out.set_header(name, value);
  const auto release = [guard = std::move(response.guard)](bool /*sent*/) {};
  if (response.stream) {
    out.set_chunked_content_provider(
        response.content_type,
        [stream = std::move(response.stream)](size_t /*offset*/, httplib::DataSink& sink) {
          if (!sink.is_writable()) return false;
          // httplib takes an empty write for the end of the stream.
          const auto write = [&](std::string_view bytes) {
            return bytes.empty() || (sink.write(bytes.data(), bytes.size()) && sink.is_writable());
          };
          try {
            if (!stream(write)) sink.done();
          } catch (const std::exception&) {
            return false;  // The status is out, so a broken connection is the only way left to say it.
          }
          return true;
        },
        release);
  } else if (!response.file.empty()) {
    auto file = std::make_shared<std::ifstream>(response.file, std::ios::binary);
    if (!*file) throw std::runtime_error("the file cannot be read");
    const size_t size = std::filesystem::file_size(response.file);
    if (size == 0) return out.set_content("", response.content_type);
    out.set_content_provider(
        size, response.content_type,
        [file](size_t /*offset*/, size_t length, httplib::DataSink& sink) {
          std::string block(std::min<size_t>(length, kBlock), '\0');
          return file->read(block.data(), static_cast<std::streamsize>(block.size())) &&
                 sink.write(block.data(), block.size());
        },
        release);
  } else if (!response.content_type.empty()) {
    out.set_content(std::move(response.body), response.content_type);
  } else {
    out.body = std::move(response.body);
  }
}

Response plain_error(int status, const std::string& cause) { return {status, cause, "text/plain"}; }

// For a request that httplib never sees.
std::string last_reply(const Response& response) {
  std::string text =
      fmt::format("HTTP/1.1 {} {}\r\nConnection: close\r\nContent-Length: {}\r\n", response.status,
                  httplib::status_message(response.status), response.body.size());
  if (!response.content_type.empty()) text += fmt::format("Content-Type: {}\r\n", response.content_type);
  for (const auto& [name, value] : response.headers) text += fmt::format("{}: {}\r\n", name, value);
  return text + "\r\n" + response.body;
}

}  // namespace

struct Server::Parts {
  Response handle(httplib::Request& in) {
    if (!in.body.empty() && in.has_header("Content-Encoding"))
      return options.on_error(415, "the body has a Content-Encoding; send it as it is");
    Request request{.method = in.method, .path = in.path, .body = std::move(in.body), .peer = in.remote_addr};
    for (const auto& [name, value] : in.headers) {
      // They belong to a proxy that signs users in.
      if (lower(name) == "cookie") continue;
      // httplib 0.43 percent-decodes header values, so "%0A" arrives as a line break.
      if (has_control_characters(value))
        return options.on_error(400, "a header holds a control character; remove it");
      std::string& joined = request.headers[lower(name)];
      joined += (joined.empty() ? "" : ", ") + value;
    }
    request.headers["content-length"] = std::to_string(request.body.size());
    for (const auto& [name, value] : in.params) {
      std::string& joined = request.query[name];
      joined += (joined.empty() ? "" : ",") + value;
    }
    return count_transfer(handler(request));
  }

  Response count_transfer(Response response) {
    if (!response.stream && response.file.empty()) return response;
    const bool has_room = ++transfers <= kMostTransfers;
    response.guard = {&transfers, [guard = response.guard](std::atomic<size_t>* count) { --*count; }};
    if (has_room) return response;
    return options.on_error(503,
                            fmt::format("{} files and streams are being sent; try again", kMostTransfers));
  }

  ServerOptions options;
  Endpoint endpoint;
  Handler handler;
  std::atomic<size_t> transfers = 0;
  Protocol protocol;
  std::optional<Reception> reception;  // Last, because its threads use the rest.
};

Server::Server(ServerOptions options) : parts_(std::make_unique<Parts>()) {
  Parts& parts = *parts_;
  parts.options = std::move(options);
  if (!parts.options.on_error) parts.options.on_error = plain_error;
  TlsContext tls;
  if (!parts.options.certificate_file.empty() || !parts.options.key_file.empty())
    tls = load_tls(parts.options.certificate_file, parts.options.key_file);
  Protocol& server = parts.protocol;
  // Both are only announced.
  server.set_keep_alive_timeout(std::chrono::floor<std::chrono::seconds>(parts.options.patience).count());
  server.set_keep_alive_max_count(100'000);
  // httplib's default also sets SO_REUSEPORT, which lets a second server share the port unnoticed.
  server.set_socket_options([](socket_t socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });

  const std::string& host = parts.options.host;
  int port = parts.options.port;
  errno = 0;
  if (port == 0 ? (port = server.bind_to_any_port(host)) < 0 : !server.bind_to_port(host, port)) {
    reject("cannot listen on {}:{}: {}; choose another address, or stop what uses it", host,
           parts.options.port, errno == 0 ? "unknown host" : std::generic_category().message(errno));
  }
  parts.endpoint = {host, port, !parts.options.certificate_file.empty()};
  parts.reception.emplace(server.listener(), std::move(tls), parts.options);
}

Server::~Server() {
  parts_->protocol.end_transfers();
  parts_->reception.reset();
}

const Endpoint& Server::endpoint() const { return parts_->endpoint; }

void Server::start(Handler handler) {
  Parts& parts = *parts_;
  parts.handler = std::move(handler);
  Protocol& server = parts.protocol;
  server.set_pre_routing_handler([&parts](const httplib::Request& request, httplib::Response& response) {
    send(parts.handle(const_cast<httplib::Request&>(request)), response);
    return httplib::Server::HandlerResponse::Handled;
  });
  server.set_error_handler([&parts](const httplib::Request&, httplib::Response& response) {
    if (!response.body.empty()) return;
    const std::string cause =
        fmt::format("{}; send a plain HTTP/1.1 request", httplib::status_message(response.status));
    send(parts.options.on_error(response.status, cause), response);
  });
  server.set_exception_handler(
      [&parts](const httplib::Request&, httplib::Response& response, const std::exception_ptr& thrown) {
        try {
          std::rethrow_exception(thrown);
        } catch (const std::exception& error) {
          send(parts.options.on_error(500, error.what()), response);
        }
      });
  parts.reception->start(
      [&server](const Exchange& exchange) { return server.answer(exchange); },
      [&parts](const Fault& fault) { return last_reply(parts.options.on_error(fault.status, fault.cause)); });
}

}  // namespace offergate::net
