#pragma once

#include <httplib.h>
#include <poll.h>

#include "reception.h"

namespace offergate::net {

// What httplib takes for a socket: it reads a head that has already come, and writes without waiting.
class ExchangeStream : public httplib::Stream {
 public:
  ExchangeStream(const Exchange& exchange, std::function<bool()> is_stopping)
      : exchange_(exchange), is_stopping_(std::move(is_stopping)), head_(exchange.request.head()) {}

  bool announced_close() const { return announced_close_.value_or(true); }

  ssize_t read(char* into, size_t size) override {
    const size_t copied = head_.copy(into, size);
    head_.remove_prefix(copied);
    return static_cast<ssize_t>(copied);
  }

  ssize_t write(const char* from, size_t size) override {
    const std::string_view bytes(from, size);
    // httplib announces a close after every error, but does not tell its caller.
    if (!announced_close_)
      announced_close_ = bytes.substr(0, bytes.find("\r\n\r\n")).find("\r\nConnection: close") != bytes.npos;
    exchange_.connection.write(bytes);
    return exchange_.connection.is_over() ? -1 : static_cast<ssize_t>(size);
  }

  // httplib asks only between the pieces of a file or stream, so only those go at the client's pace.
  bool wait_writable() const override {
    exchange_.end_turn();
    Connection& connection = exchange_.connection;
    auto last_progress = std::chrono::steady_clock::now();
    while (connection.has_output() && !connection.is_over()) {
      if (is_stopping_() || std::chrono::steady_clock::now() - last_progress > kReplyPatience) {
        connection.abandon();
        break;
      }
      wait_for(connection.waits_to_write() ? POLLOUT : POLLIN, 250);
      if (connection.flush()) last_progress = std::chrono::steady_clock::now();
    }
    return !connection.is_over();
  }

  bool is_peer_alive() const override { return wait_writable() && !wait_for(POLLRDHUP, 0); }
  bool is_readable() const override { return !head_.empty(); }
  bool wait_readable() const override { return is_readable(); }
  void get_remote_ip_and_port(std::string& ip, int& /*port*/) const override { ip = exchange_.peer; }
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return exchange_.connection.socket(); }
  time_t duration() const override { return 0; }

 private:
  bool wait_for(short event, int milliseconds) const {
    pollfd wanted{socket(), event, 0};
    return poll(&wanted, 1, milliseconds) == 1;
  }

  const Exchange& exchange_;
  const std::function<bool()> is_stopping_;
  std::string_view head_;
  std::optional<bool> announced_close_;
};

}  // namespace offergate::net
