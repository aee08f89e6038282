#pragma once

#include <chrono>
#include <condition_variable>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "offergate/http/guard.h"
#include "offergate/net/client.h"

namespace offergate::http {

// Passes a standby's requests on to the gateway that leads. Any thread may use it.
//
// The standby has checked where a request comes from and who sends it, and signs that with the key that all
// gateways on the database have.
class Forwarder {
 public:
  struct Leader {
    int64_t epoch = 0;
    std::string url;
    std::string certificate;  // Its fingerprint, for HTTPS.
    bool operator==(const Leader&) const = default;
  };

  // Only the last may be answered from what a former leader remembers.
  enum class Kind { kChange, kFreshRead, kAnyRead };

  explicit Forwarder(std::string key);
  ~Forwarder();
  Forwarder(const Forwarder&) = delete;
  Forwarder& operator=(const Forwarder&) = delete;

  // Null unless another gateway leads. It also ends the wait for an earlier leader's replies, and never
  // blocks.
  void note_leader(std::optional<Leader> leader);

  // The leader's reply. Without one the request may be tried again, and `miss` says why. It refuses a change
  // that may have been made.
  std::optional<net::Response> send(const net::Request& request, const Caller& caller, Kind kind,
                                    std::string& miss);

  // Null for a request that no gateway has forwarded. Refuses one that only claims so.
  std::optional<Caller> forwarded_caller(const net::Request& request) const;
  // The reply that tells a standby to look for the leader again.
  static net::Response not_leading();

 private:
  using Clock = std::chrono::steady_clock;
  struct Trip {
    Leader leader;
    std::shared_ptr<net::Client> client;
    std::optional<Clock::time_point> given_up_at;
  };

  void break_off_overdue_trips();
  std::optional<std::list<Trip>::iterator> begin_trip();
  void end_trip(std::list<Trip>::iterator trip, bool is_reusable);
  std::string signature_of(const net::Request& request, const std::string& caller) const;

  const std::string key_;
  std::mutex mutex_;
  std::optional<Leader> leader_;
  std::vector<std::shared_ptr<net::Client>> idle_;
  std::list<Trip> trips_;
  std::condition_variable closing_;
  bool is_closing_ = false;
  std::thread reaper_;  // Of its own, because breaking a request off can wait for DNS.
};

}  // namespace offergate::http
