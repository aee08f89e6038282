#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace offergate {

// Something the caller asked for cannot be done. Each message names the cause and the cure.
class Refusal : public std::runtime_error {
 public:
  enum class Kind {
    kInvalid,
    kUnauthenticated,
    kForbidden,
    kNotFound,
    kConflict,
    kUnavailable,
    kGone,
    kPeerFailed,
    kOutdated,
    kInDoubt  // A change may have been made all the same.
  };

  Refusal(Kind kind, const std::string& message)
      : std::runtime_error(message), kind_(kind), messages_{message} {}
  // `messages` must not be empty.
  explicit Refusal(std::vector<std::string> messages)
      : std::runtime_error(messages.at(0)), kind_(Kind::kInvalid), messages_(std::move(messages)) {}

  Kind kind() const { return kind_; }
  const std::vector<std::string>& messages() const { return messages_; }

 private:
  Kind kind_;
  std::vector<std::string> messages_;
};

template <typename... Args>
[[noreturn]] void refuse(Refusal::Kind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(kind, fmt::format(format, std::forward<Args>(args)...));
}

// Refuses bad input.
template <typename... Args>
[[noreturn]] void reject(fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(Refusal::Kind::kInvalid, fmt::format(format, std::forward<Args>(args)...));
}

// Runs `step`, and puts `where` in front of every message that it refuses with.
template <typename Step>
auto within(const std::string& where, Step&& step) {
  try {
    return step();
  } catch (const Refusal& refusal) {
    std::vector<std::string> messages = refusal.messages();
    for (std::string& message : messages) message.insert(0, where + ": ");
    throw Refusal(std::move(messages));
  }
}

}  // namespace offergate
