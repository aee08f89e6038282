#pragma once

#include "state.h"

namespace offergate {

// Keeps the offer view fresh while someone looks or work waits, and leaves the master alone otherwise.
class ViewRefresher {
 public:
  explicit ViewRefresher(State& state) : state_(state) {}

  void start_subscription();
  // True while a view that is too old to show is being refreshed.
  bool note_viewer();
  void receive(event::Capacity capacity);
  void receive(const event::NoCapacity& failure);

  void speak();
  // Whether every role should be revived, to see what the master would offer.
  bool is_looking() const { return looking_; }

 private:
  void end_reading();

  State& state_;
  bool forbidden_ = false;
  bool reading_ = false;
  bool looking_ = false;
  Time viewed_at_;
  Time asked_at_;
  Time looked_at_;
};

}  // namespace offergate
