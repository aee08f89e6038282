#pragma once

#include "exchange.h"
#include "offergate/scheduler/insight.h"

namespace offergate::http {

// What a caller sees of one owner's work. Any text that the owner wrote, or that its work produced, may hold
// a credential. So others see none of it, apart from the fields that disclosure.cc lists.
class Viewer {
 public:
  // A JobManager can ask only about its own TaskManagers.
  Viewer(const Exchange& exchange, std::string_view owner)
      : sees_all_(exchange.caller.scope == Scope::kJobManager || exchange.caller.acts_for(owner)) {}

  // For a message or a path.
  std::string text(std::string_view text) const {
    return sees_all_ || text.empty() ? std::string(text) : kHidden;
  }
  // For a pool's or an application's JSON, before it has a status.
  Json spec(Json spec) const;
  // For a list of {path, from, to}.
  Json changes(Json changes) const;
  std::vector<Reason> reasons(std::vector<Reason> reasons) const;

 private:
  bool sees_all_;
};

}  // namespace offergate::http
