#include "offergate/net/server.h"

#include <httplib.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "offergate/base/error.h"

namespace offergate::net {
namespace {

// httplib's own pool grows unreliably, and idle connections or downloads would starve a small fixed one.
class ConnectionThreads : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> connection) override {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(connection));
    if (queue_.size() > idle_ && threads_.size() < kMostThreads) threads_.emplace_back([this] { serve(); });
    wake_.notify_one();
    return true;
  }

  void shutdown() override {
    {
      const std::lock_guard lock(mutex_);
      closing_ = true;
    }
    wake_.notify_all();
    for (std::thread& thread : threads_) thread.join();
  }

 private:
  static constexpr size_t kMostThreads = 512;

  void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      ++idle_;
      wake_.wait(lock, [&] { return closing_ || !queue_.empty(); });
      --idle_;
      if (queue_.empty()) return;
      const std::function<void()> connection = std::move(queue_.front());
      queue_.pop_front();
      lock.unlock();
      connection();
      lock.lock();
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> queue_;
  std::vector<std::thread> threads_;
  size_t idle_ = 0;
  bool closing_ = false;
};

// Where the content type is kept while httplib must not see it.
constexpr const char* kMovedContentType = "Offergate-Content-Type";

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
            return bytes.empty() || sink.write(bytes.data(), bytes.size());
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
          std::string block(std::min<size_t>(length, size_t{256} << 10), '\0');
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

std::unique_ptr<httplib::Server> make_server(const ServerOptions& options) {
  if (options.certificate_file.empty() && options.key_file.empty())
    return std::make_unique<httplib::Server>();
  auto server =
      std::make_unique<httplib::SSLServer>(options.certificate_file.c_str(), options.key_file.c_str());
  if (!server->is_valid()) {
    reject("cannot serve TLS with {} and {}; both must be readable PEM files that belong together",
           quote(options.certificate_file), quote(options.key_file));
  }
  SSL_CTX_set_min_proto_version(static_cast<SSL_CTX*>(server->tls_context()), TLS1_2_VERSION);
  return server;
}

}  // namespace

struct Server::Parts {
  void handle(const httplib::Request& in, std::string body, httplib::Response& out) const {
    Request request{.method = in.method, .path = in.path, .body = std::move(body), .peer = in.remote_addr};
    for (const auto& [name, value] : in.headers) {
      // httplib 0.43 percent-decodes header values, so "%0A" arrives as a line break.
      if (has_control_characters(value))
        return send(options.on_error(400, "a header holds a control character; remove it"), out);
      std::string& joined = request.headers[name == kMovedContentType ? "content-type" : lower(name)];
      joined += (joined.empty() ? "" : ", ") + value;
    }
    for (const auto& [name, value] : in.params) {
      std::string& joined = request.query[name];
      joined += (joined.empty() ? "" : ",") + value;
    }
    send(handler(request), out);
  }

  httplib::Server::HandlerResponse prepare(httplib::Request& request, httplib::Response& response) const {
    // Any reply could otherwise come back cut short as a 206.
    request.ranges.clear();
    // httplib would parse forms itself, and `curl -d` calls everything a form.
    const std::string content_type = request.get_header_value("Content-Type");
    request.headers.erase("Content-Type");
    request.headers.erase(kMovedContentType);
    if (!content_type.empty()) request.headers.emplace(kMovedContentType, content_type);
    // Without a length, httplib takes the next request on the connection for this one's body.
    if (request.has_header("Transfer-Encoding") || request.get_header_value("Content-Length", "0") != "0") {
      return httplib::Server::HandlerResponse::Unhandled;
    }
    if (!request.has_header("Content-Length")) request.headers.emplace("Content-Length", "0");
    handle(request, "", response);
    return httplib::Server::HandlerResponse::Handled;
  }

  ServerOptions options;
  Endpoint endpoint;
  Handler handler;
  std::unique_ptr<httplib::Server> server;
  std::thread listener;
};

Server::Server(ServerOptions options) : parts_(std::make_unique<Parts>()) {
  Parts& parts = *parts_;
  parts.options = std::move(options);
  if (!parts.options.on_error) parts.options.on_error = plain_error;
  parts.server = make_server(parts.options);
  httplib::Server& server = *parts.server;
  server.new_task_queue = [] { return new ConnectionThreads; };
  server.set_tcp_nodelay(true);
  server.set_keep_alive_timeout(2);
  server.set_keep_alive_max_count(100'000);
  server.set_write_timeout(30);
  server.set_payload_max_length(parts.options.largest_body);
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
}

Server::~Server() {
  // httplib closes its socket only once it has listened.
  if (!parts_->listener.joinable())
    start([&](const Request&) { return parts_->options.on_error(503, "the server is stopping"); });
  parts_->server->stop();
  parts_->listener.join();
}

const Endpoint& Server::endpoint() const { return parts_->endpoint; }

void Server::start(Handler handler) {
  Parts& parts = *parts_;
  parts.handler = std::move(handler);
  httplib::Server& server = *parts.server;
  server.set_pre_routing_handler([&parts](const httplib::Request& request, httplib::Response& response) {
    return parts.prepare(const_cast<httplib::Request&>(request), response);
  });
  const httplib::Server::Handler with_body = [&parts](const httplib::Request& request,
                                                      httplib::Response& response) {
    parts.handle(request, request.body, response);
  };
  const std::string any_path = "[^]*";  // A dot would not match an encoded line break.
  server.Get(any_path, with_body)
      .Post(any_path, with_body)
      .Put(any_path, with_body)
      .Patch(any_path, with_body)
      .Delete(any_path, with_body)
      .Options(any_path, with_body);
  server.set_error_handler([&parts](const httplib::Request&, httplib::Response& response) {
    if (!response.body.empty()) return;
    const std::string cause =
        response.status == 413
            ? fmt::format("the body is larger than {} bytes; send less", parts.options.largest_body)
            : fmt::format("{}; send a plain HTTP/1.1 request", httplib::status_message(response.status));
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
  parts.listener = std::thread([&server] { server.listen_after_bind(); });
  server.wait_until_ready();
}

}  // namespace offergate::net
