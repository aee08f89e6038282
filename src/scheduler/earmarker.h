#pragma once

#include "nodes.h"
#include "state.h"

namespace offergate {

// Keeps one agent for the oldest worker that has waited too long, so that small work cannot starve it.
class Earmarker {
 public:
  explicit Earmarker(State& state) : state_(state) {}

  void sweep();

 private:
  bool still_holds(const Earmark& earmark) const;
  void choose();
  NodeList emptied_agents(const std::string& role) const;
  bool earmark_for(const Pool& pool, const NodeList& agents);

  State& state_;
  Time last_search_;
  uint64_t worker_ = 0;
  int revision_ = 0;
};

}  // namespace offergate
