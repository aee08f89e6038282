#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <mutex>
#include <thread>

#include "messages.h"
#include "offergate/net/client.h"

namespace offergate::local {

// POSTs JSON, unless `headers` name another type.
net::Response post(const net::Endpoint& master, const std::string& path, const Json& body,
                   TextMap headers = {});

// A scheduler on a real connection. Whatever it waits for in vain throws.
class Subscription {
 public:
  Subscription(const net::Endpoint& master, const Json& call, TextMap headers = {});
  ~Subscription();

  // The reply to SUBSCRIBE, with the body of an error.
  const net::Response& reply() const { return reply_; }
  // Removes the first event that `wanted` picks. Each offer is an event {"type": "OFFER", "offer": ...}, and
  // the stream's end is {"type": "CLOSED"}.
  Json take(const std::function<bool(const Json&)>& wanted);
  Json take_type(const std::string& type);
  Json take_offer(const std::string& hostname = "");
  Json take_status(const std::string& task_id);
  // Acknowledges the task's updates up to the first in `state`, or in a final state, and returns that one.
  Json follow(const std::string& task_id, const std::string& state = "");

  const std::string& framework_id();
  // Adds the framework's id, and throws unless the answer is 202.
  void send(Json call);

 private:
  void read(const Json& call, const TextMap& headers);
  void deliver(Json event);

  net::Endpoint master_;
  net::Client client_;
  std::string framework_id_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Json> events_;
  net::Response reply_;
  std::thread reader_;
};

// Throws unless `holds` comes true within a generous time.
void wait_until(const std::function<bool()>& holds);

}  // namespace offergate::local
