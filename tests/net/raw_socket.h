#pragma once

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>
#include <string_view>

namespace offergate {

// A loopback socket, for what no HTTP library would send or leave unsent.
class RawSocket {
 public:
  // Holds a free port, which refuses connections until `listen`.
  RawSocket() : RawSocket(::bind, 0) {}
  explicit RawSocket(int server_port) : RawSocket(::connect, server_port) {}
  ~RawSocket() { close(socket_); }
  RawSocket(const RawSocket&) = delete;
  RawSocket& operator=(const RawSocket&) = delete;

  int port() const {
    sockaddr_in address{};
    socklen_t size = sizeof address;
    getsockname(socket_, reinterpret_cast<sockaddr*>(&address), &size);
    return ntohs(address.sin_port);
  }
  // From now on connections succeed and get no answer.
  void listen() const { ::listen(socket_, 8); }
  RawSocket accept() const { return RawSocket(Accepted{accept4(socket_, nullptr, nullptr, SOCK_CLOEXEC)}); }
  // Whether bytes or a connection came.
  bool wait_for_input() const {
    pollfd wanted{socket_, POLLIN, 0};
    return poll(&wanted, 1, 30'000) == 1;
  }

  // Returns what comes back, up to `last_words` or the end of the connection.
  std::string exchange(std::string_view bytes, std::string_view last_words) const {
    send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    std::string reply;
    std::array<char, 4096> block{};
    size_t searched = 0;
    while (reply.find(last_words, searched) == std::string::npos && wait_for_input()) {
      searched = reply.size() - std::min(reply.size(), last_words.size());
      const ssize_t size = read(socket_, block.data(), block.size());
      if (size <= 0) break;
      reply.append(block.data(), static_cast<size_t>(size));
    }
    return reply;
  }

 private:
  struct Accepted {
    int socket;
  };
  explicit RawSocket(Accepted accepted) : socket_(accepted.socket) {}
  RawSocket(int (*attach)(int, const sockaddr*, socklen_t), int port)
      : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const sockaddr_in address{AF_INET, htons(static_cast<uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
    if (attach(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
      throw std::runtime_error("cannot open a loopback socket");
  }

  int socket_;
};

}  // namespace offergate
