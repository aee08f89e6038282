#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "offergate/mesos/masters.h"
#include "offergate/mesos/wire.h"
#include "offergate/net/client.h"

namespace offergate::mesos {

struct LinkSettings {
  FrameworkInfo framework;
  std::string secret;   // With the principal, for Basic authentication.
  std::string ca_file;  // Empty for the system's authorities.
  int missed_heartbeats = 5;
  Duration call_timeout = 30s;
  std::string authorization_file;  // Holds that header's value, in place of the secret. It may change.
  std::string certificate_file;    // With `key_file`, for a master that asks for one.
  std::string key_file;
  LaunchSettings launch;
  // If set, it is asked just before each SUBSCRIBE and each call, and none is sent once it is false.
  std::function<bool()> may_act;

  // What the Authorization header should be now, or "". Refuses a file that cannot be read.
  std::string authorization() const;
  net::ClientOptions client_options(Duration silence) const;
};

// How the link stands with the master.
struct Contact {
  std::chrono::steady_clock::time_point heard_at;  // Or when the link was made.
  bool is_wanted = false;                          // It is subscribed, or tries to be.
  bool is_subscribed = false;
  bool is_current = false;  // And the heartbeats come.
  bool is_new = false;      // Its first attempt is under way.
};

// Keeps one subscription to the leading master alive. No method waits for the network.
//
// When a call fails, the link ends the subscription and makes a new one. The master then takes back every
// offer and the core reconciles, so no call is ever repeated and none goes missing unnoticed.
class Link {
 public:
  // `on_event` is called from the link's threads, one event at a time, and must not call the link.
  Link(Masters masters, LinkSettings settings, std::function<void(Event)> on_event);
  ~Link();
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  // Subscribes, and again whenever the stream ends, until the framework is removed or taken over.
  void subscribe(const std::string& framework_id);
  // Ends the subscription. No event is delivered after this returns.
  void pause();
  // Drops the calls if that subscription has ended. They are sent in order, except that no call waits for a
  // KILL, an acknowledgement or a reading of capacity. Each is followed by its receipt_for().
  void send(uint64_t subscription, std::vector<Call> calls);
  Contact contact() const;
  // The one method that waits: until the queued calls are out, for at most `limit`.
  void flush(Duration limit);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace offergate::mesos
