#include "connection.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "offergate/base/error.h"
#include "offergate/base/text.h"

namespace offergate::net {
namespace {

// The kernel would otherwise take megabytes for each client that does not read.
constexpr int kMostUnsentInKernel = 64 << 10;
// About what OpenSSL allocates until a handshake ends.
constexpr size_t kHandshakeBytes = size_t{48} << 10;

}  // namespace

TlsContext load_tls(const std::string& certificate_file, const std::string& key_file) {
  TlsContext tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!tls || SSL_CTX_use_certificate_chain_file(tls.get(), certificate_file.c_str()) != 1 ||
      SSL_CTX_use_PrivateKey_file(tls.get(), key_file.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls.get()) != 1) {
    ERR_clear_error();
    reject("cannot serve TLS with {} and {}; both must be readable PEM files that belong together",
           quote(certificate_file), quote(key_file));
  }
  SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(tls.get(), SSL_OP_NO_COMPRESSION | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(tls.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_RELEASE_BUFFERS);
  // Otherwise one read goes on for as long as the peer sends records without data.
  SSL_CTX_clear_mode(tls.get(), SSL_MODE_AUTO_RETRY);
  // Tickets resume a session without costing memory here.
  SSL_CTX_set_session_cache_mode(tls.get(), SSL_SESS_CACHE_OFF);
  return tls;
}

Connection::Connection(int socket, SSL_CTX* tls) : socket_(socket), tls_(tls) {
  const int on = 1;
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  setsockopt(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &kMostUnsentInKernel, sizeof kMostUnsentInKernel);
}

Connection::~Connection() {
  if (has_output()) {
    // A reset frees the kernel's part of the reply too, and cannot be taken for its end.
    const linger reset{1, 0};
    setsockopt(socket_, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  } else if (!is_over_) {
    end_output();
  }
  SSL_free(session_);
  close(socket_);
}

std::string_view Connection::read(Block& block) {
  if (tls_ != nullptr && session_ == nullptr) {
    // A client that sends nothing is not worth a session's memory.
    if (bytes_moved(recv(socket_, block.data(), 1, MSG_PEEK), false) == 0) return {};
    session_ = SSL_new(tls_);
    is_over_ = session_ == nullptr || SSL_set_fd(session_, socket_) != 1;
    if (is_over_) return {};
    SSL_set_accept_state(session_);
  }
  ERR_clear_error();
  const ssize_t result = session_ != nullptr
                             ? SSL_read(session_, block.data(), static_cast<int>(block.size()))
                             : recv(socket_, block.data(), block.size(), 0);
  return {block.data(), bytes_moved(result, false)};
}

void Connection::write(std::string_view bytes) {
  if (!has_output()) bytes.remove_prefix(send_some(bytes));
  output_ += bytes;
}

void Connection::hand_over(std::string bytes) {
  if (has_output()) return write(bytes);
  output_ = std::move(bytes);
  flush();
}

bool Connection::flush() {
  const size_t sent = send_some(std::string_view(output_).substr(output_sent_));
  output_sent_ += sent;
  if (output_sent_ == output_.size()) {
    std::string().swap(output_);
    output_sent_ = 0;
  }
  return sent > 0;
}

void Connection::end_output() {
  if (session_ != nullptr && SSL_is_init_finished(session_)) SSL_shutdown(session_);
  shutdown(socket_, SHUT_WR);
  // What still comes is thrown away, so it need not be decrypted.
  SSL_free(std::exchange(session_, nullptr));
  tls_ = nullptr;
}

bool Connection::is_shaking_hands() const {
  return tls_ != nullptr && (session_ == nullptr || !SSL_is_init_finished(session_));
}

bool Connection::has_answered_hello() const {
  return session_ != nullptr && BIO_number_written(SSL_get_wbio(session_)) > 0;
}

size_t Connection::bytes_held() const {
  if (session_ == nullptr || !is_shaking_hands()) return output_.size();
  return kHandshakeBytes + BIO_number_read(SSL_get_rbio(session_));
}

size_t Connection::send_some(std::string_view bytes) {
  size_t sent = 0;
  while (sent < bytes.size() && !is_over_) {
    const std::string_view rest = bytes.substr(sent, size_t{1} << 30);
    ERR_clear_error();
    const ssize_t result = session_ != nullptr
                               ? SSL_write(session_, rest.data(), static_cast<int>(rest.size()))
                               : send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (bytes_moved(result, true) == 0) break;
    sent += static_cast<size_t>(result);
  }
  return sent;
}

size_t Connection::bytes_moved(ssize_t result, bool was_write) {
  waits_to_write_ = false;
  if (result > 0) return static_cast<size_t>(result);
  if (session_ != nullptr) {
    const int error = SSL_get_error(session_, static_cast<int>(result));
    waits_to_write_ = error == SSL_ERROR_WANT_WRITE;
    is_over_ |= !waits_to_write_ && error != SSL_ERROR_WANT_READ;
  } else {
    waits_to_write_ = was_write;
    is_over_ |= result == 0 || (errno != EAGAIN && errno != EINTR);
  }
  return 0;
}

}  // namespace offergate::net
