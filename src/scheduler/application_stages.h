#pragma once

#include <algorithm>
#include <stdexcept>

#include "offergate/model/application.h"

// An application's state machine. docs/applications.md draws it, and a test holds the drawing to this table.
namespace offergate {

struct Transition {
  Stage from;
  Stage to;
  std::string_view when;
};

inline constexpr std::array<Transition, 11> kTransitions{{
    {Stage::kDue, Stage::kStarted, "its back-off is over"},
    {Stage::kDue, Stage::kSuspended, "suspend"},
    {Stage::kStarted, Stage::kDue, "a planned stop, a failure or a rollback"},
    {Stage::kStarted, Stage::kStopped, "a stop through Flink"},
    {Stage::kStarted, Stage::kFinished, "the program and its jobs end"},
    {Stage::kStarted, Stage::kFailed, "another try cannot help"},
    {Stage::kSuspended, Stage::kDue, "resume"},
    {Stage::kStopped, Stage::kDue, "apply, resume, restart or rollback"},
    {Stage::kStopped, Stage::kSuspended, "suspend"},
    {Stage::kFailed, Stage::kDue, "apply, resume, restart or rollback"},
    {Stage::kFinished, Stage::kDue, "a start from other state"},
}};

// The only place where the stage changes.
inline void move_to(Stage stage, ApplicationRecord& application) {
  const auto is_it = [&](const Transition& one) { return one.from == application.stage && one.to == stage; };
  if (stage != application.stage && std::ranges::none_of(kTransitions, is_it))
    throw std::logic_error("a move that the state machine lacks, of application " + application.id());
  application.stage = stage;
}

}  // namespace offergate
