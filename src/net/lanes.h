#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "request_reader.h"

namespace offergate::net {

// For requests or replies that are large.
constexpr size_t kNarrowWidth = 2;

// Requests of one kind, of which only `width` are handled at once.
struct Lane {
  std::string name;
  size_t width = 0;
};

// A handler takes many times the memory of the body it parses or the reply it renders. Lanes bound that, and
// a crowd in one of them does not hold up the others.
inline Lane lane_of(const RequestReader& request) {
  constexpr size_t kLargeRequest = size_t{32} << 10;
  if (request.size() > kLargeRequest) return {"large", kNarrowWidth};
  const std::string& head = request.head();
  // Wide, because changes that wait together are stored together.
  if (!head.starts_with("GET ") && !head.starts_with("HEAD ")) return {"changes", 256};
  const size_t path = head.find(' ') + 1;
  return {head.substr(path, head.find_first_of("? ", path) - path), 24};
}

// Whose turn it is in each lane: first come, first served.
class Turns {
 public:
  // Whether `id` may go at once. Otherwise it waits.
  bool enter(const Lane& lane, uint64_t id) {
    Queue& queue = queues_.try_emplace(lane.name, Queue{.width = lane.width}).first->second;
    const bool has_room = queue.running < queue.width;
    if (has_room) {
      ++queue.running;
    } else {
      queue.waiting.push_back(id);
    }
    return has_room;
  }

  void stop_waiting(const Lane& lane, uint64_t id) { std::erase(queues_.at(lane.name).waiting, id); }

  // Ends a turn, and returns whose begin. A reply's size is known only afterwards, so the last one stands for
  // those to come.
  std::vector<uint64_t> leave(const Lane& lane, bool reply_was_large) {
    Queue& queue = queues_.at(lane.name);
    queue.width = reply_was_large ? kNarrowWidth : lane.width;
    std::vector<uint64_t> next;
    for (--queue.running; queue.running < queue.width && !queue.waiting.empty(); ++queue.running) {
      next.push_back(queue.waiting.front());
      queue.waiting.pop_front();
    }
    if (queue.running == 0) queues_.erase(lane.name);
    return next;
  }

 private:
  struct Queue {
    size_t width = 0;
    size_t running = 0;
    std::deque<uint64_t> waiting;
  };
  std::map<std::string, Queue> queues_;
};

}  // namespace offergate::net
