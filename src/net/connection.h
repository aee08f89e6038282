#pragma once

#include <openssl/ssl.h>

#include <array>
#include <memory>
#include <string>
#include <string_view>

namespace offergate::net {

using TlsContext = std::shared_ptr<SSL_CTX>;

// Refuses files that cannot be used.
TlsContext load_tls(const std::string& certificate_file, const std::string& key_file);

// An accepted socket, plain or with TLS. No call waits, and one thread uses it at a time.
class Connection {
 public:
  // Holds a whole TLS record, so that no input stays behind where epoll cannot see it.
  using Block = std::array<char, SSL3_RT_MAX_PLAIN_LENGTH>;

  // Owns `socket`, which must be non-blocking. `tls` may be null.
  Connection(int socket, SSL_CTX* tls);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  // What has arrived, if anything.
  std::string_view read(Block& block);
  // Keeps for `flush` what the socket does not take now.
  void write(std::string_view bytes);
  // The same without a copy.
  void hand_over(std::string bytes);
  // Whether any bytes went out.
  bool flush();
  // Tells the peer that nothing more will come. Input can still be read.
  void end_output();
  void abandon() { is_over_ = true; }

  int socket() const { return socket_; }
  bool is_over() const { return is_over_; }
  bool is_shaking_hands() const;
  bool has_answered_hello() const;
  bool has_output() const { return !output_.empty(); }
  // What the last call lacked, else input. TLS may have to write in order to read.
  bool waits_to_write() const { return waits_to_write_; }
  size_t bytes_held() const;

 private:
  size_t send_some(std::string_view bytes);
  size_t bytes_moved(ssize_t result, bool was_write);

  int socket_;
  SSL_CTX* tls_;
  SSL* session_ = nullptr;
  std::string output_;
  size_t output_sent_ = 0;
  bool waits_to_write_ = false;
  bool is_over_ = false;
};

}  // namespace offergate::net
