#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "offergate/base/error.h"
#include "offergate/client/commands.h"
#include "offergate/codec/json.h"
#include "offergate/net/client.h"

namespace offergate::client {

using Clock = std::chrono::steady_clock;

// The `limit` with which a whole list takes the fewest requests.
constexpr const char* kLargestPage = "10000";

struct Call {
  std::string method = "GET";
  std::string path;
  TextMap query;  // An empty value is left out.
  Json body;
  std::string if_match;
};

struct Reply {
  Json body;
  std::string etag;
  int status = 200;
};

// The REST API behind one or more addresses. The gateway's errors are thrown as a Refusal of their kind, and
// one of the kind kUnavailable means that no address answers and nothing has changed.
class Gateway {
 public:
  // `patience` bounds the time for which a 503 is tried again.
  explicit Gateway(const Access& access, Duration patience = 30s, Duration silence = 30s);

  // For a command that only shows things: while the database is away, the last known state will do.
  void take_last_known() { takes_last_known_ = true; }

  Reply send(const Call& call);
  Json get(const std::string& path, const TextMap& query = {});
  // Nothing in place of a 404.
  std::optional<Reply> find(const Call& call);
  // Hands `take` each item of the list `key`, from all pages. It runs on another thread, and must not call
  // this.
  void each(const std::string& path, const std::string& key, TextMap query,
            const std::function<void(const Json&)>& take);
  // Calls `step` until it returns true, also while the gateway is away. An outage past `deadline` is thrown.
  void poll(Clock::time_point deadline, const std::function<bool()>& step);

 private:
  struct Address {
    std::string url;
    std::string base_path;
    std::shared_ptr<net::Client> client;
    std::shared_ptr<net::Client> prober;  // For the first read.
    bool is_verified = false;
  };
  // Why an address gave no answer, when it is safe to ask again.
  struct Miss {
    std::string cause;
    std::optional<Duration> retry_after;
    bool is_from_gateway = false;
  };

  void note_age(const net::Response& response);
  Reply send_patiently(const Call& call);
  std::optional<Reply> ask(Address& address, const Call& call, Miss& miss);
  std::optional<Reply> verify_and_ask(Address& address, const Call& call, Miss& miss);

  std::vector<Address> addresses_;
  size_t current_ = 0;
  std::string token_;
  Duration patience_;
  std::string doubt_;  // Set once a try of the present call may have been stored.
  bool is_polling_ = false;
  bool takes_last_known_ = false;
  bool wants_fresh_ = true;
  bool has_noted_age_ = false;
};

// "/v1/LIST/ID". Refuses an id that would name another route.
std::string path_of(std::string_view list, std::string_view id);
// A member as people read it. It is empty when absent.
std::string text_of(const Json& object, const char* key);
// Indented or on one line, and in ASCII so that it is harmless too.
void print_json(const Json& value, int indent = 2);
std::string ascii_json(const Json& value, int indent);

}  // namespace offergate::client
