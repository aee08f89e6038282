#include "offergate/net/client.h"

#include <httplib.h>

#include <locale>
#include <mutex>

#include "fingerprint.h"

namespace offergate::net {
namespace {

using Clock = std::chrono::steady_clock;

constexpr size_t kLongestKeptBody = size_t{16} << 20;

// httplib compiles a std::regex on whichever thread needs it first. That fills a table of libstdc++ which has
// no lock, so the table is filled before any thread starts.
[[maybe_unused]] const bool kNarrowTableIsFull = [] {
  const auto& characters = std::use_facet<std::ctype<char>>(std::locale::classic());
  for (int code = 1; code < 256; ++code) characters.narrow(static_cast<char>(code), '\0');
  return true;
}();

// httplib's stop() waits for a connect or a TLS handshake to time out. A second descriptor can break both.
class NewSocket {
 public:
  NewSocket() = default;
  ~NewSocket() { watch(-1); }
  NewSocket(const NewSocket&) = delete;
  NewSocket& operator=(const NewSocket&) = delete;

  // -1 lets go.
  void watch(int socket) {
    const std::lock_guard lock(mutex_);
    if (copy_ >= 0) close(copy_);
    copy_ = socket < 0 ? -1 : fcntl(socket, F_DUPFD_CLOEXEC, 0);
  }

  void interrupt() {
    const std::lock_guard lock(mutex_);
    if (copy_ >= 0) shutdown(copy_, SHUT_RDWR);
  }

 private:
  std::mutex mutex_;
  int copy_ = -1;
};

// A request that meets the server's closing of an idle connection is lost, so we give up the connection
// after half the time that the server announces.
Clock::time_point reusable_until(const httplib::Response& reply) {
  for (const std::string& part : split(reply.get_header_value("Keep-Alive"), ',')) {
    if (!part.starts_with("timeout=")) continue;
    return Clock::now() + std::clamp<int64_t>(to_integer(part.substr(8)).value_or(0), 0, 3600) * 500ms;
  }
  return Clock::time_point::max();
}

Client::Fault fault_of(httplib::Error error) {
  using enum httplib::Error;
  if (error == SSLServerVerification || error == SSLServerHostnameVerification || error == SSLLoadingCerts)
    return Client::Fault::kUntrusted;
  const bool never_connected = error == Connection || error == ConnectionTimeout || error == SSLConnection;
  return never_connected ? Client::Fault::kNoConnection : Client::Fault::kNoReply;
}

}  // namespace

struct Client::Parts {
  Parts(const Endpoint& endpoint, const ClientOptions& options)
      : client(endpoint.url(), options.certificate_file, options.key_file) {}
  NewSocket new_socket;
  httplib::Client client;
  Clock::time_point reusable_until = Clock::time_point::max();
  Fault fault = Fault::kNoConnection;
};

Client::Client(const Endpoint& endpoint, const ClientOptions& options)
    : parts_(std::make_unique<Parts>(endpoint, options)) {
  httplib::Client& client = parts_->client;
  client.set_keep_alive(true);
  client.set_tcp_nodelay(true);
  client.set_path_encode(false);
  client.set_socket_options([this](socket_t socket) { parts_->new_socket.watch(socket); });
  client.set_connection_timeout(options.connect_timeout);
  client.set_read_timeout(options.silence_timeout);
  client.set_write_timeout(options.silence_timeout);
  client.set_max_timeout(options.total_timeout);
  if (!options.ip.empty()) client.set_hostname_addr_map({{endpoint.host, options.ip}});
  if (!options.user.empty()) client.set_basic_auth(options.user, options.password);
  if (endpoint.tls && !options.ca_file.empty()) client.set_ca_cert_path(options.ca_file);
  if (options.pinned_certificate.empty()) return;
  // Otherwise it loads the system's authorities, for nothing.
  client.enable_server_certificate_verification(false);
  client.set_session_verifier([pinned = options.pinned_certificate](httplib::tls::session_t session) {
    return fingerprint_of(SSL_get0_peer_certificate(static_cast<SSL*>(session))) == pinned
               ? httplib::SSLVerifierResponse::CertificateAccepted
               : httplib::SSLVerifierResponse::CertificateRejected;
  });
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
  if (!parts_->client.is_valid()) return {0, "the client certificate and its key cannot be loaded"};
  Response response;
  httplib::Request out;
  out.method = request.method;
  out.path = request.query.empty()
                 ? request.path
                 : httplib::append_query_params(request.path, {request.query.begin(), request.query.end()});
  out.headers.insert(request.headers.begin(), request.headers.end());
  out.body = request.body;
  // The total timeout counts from this, and send() does not set it.
  out.start_time_ = Clock::now();
  const auto take_head = [&](const httplib::Response& head) {
    response.status = head.status;
    response.content_type = head.get_header_value("Content-Type");
    for (const auto& [name, value] : head.headers) response.headers[lower(name)] = value;
  };
  out.response_handler = [&](const httplib::Response& head) {
    take_head(head);
    if (head.status == 200) on_headers(response);
    return true;
  };
  out.content_receiver = [&](const char* data, size_t size, size_t /*offset*/, size_t /*total*/) {
    if (response.status == 200) return sink({data, size});
    if (response.body.size() < kLongestKeptBody) response.body.append(data, size);
    return true;
  };
  if (Clock::now() > parts_->reusable_until) parts_->client.stop();
  const httplib::Result result = parts_->client.send(out);
  parts_->new_socket.watch(-1);
  if (!result) {
    parts_->fault = fault_of(result.error());
    return {0, httplib::to_string(result.error())};
  }
  parts_->reusable_until = reusable_until(*result);
  take_head(*result);
  return response;
}

Client::Fault Client::fault() const { return parts_->fault; }

void Client::interrupt() {
  parts_->new_socket.interrupt();
  parts_->client.stop();
}

}  // namespace offergate::net
