#pragma once

#include <algorithm>

#include "offergate/spec/application_spec.h"

// An application's versions: those that count now, and the history.
namespace offergate {

// A spec with the number of its version. Specs that differ only outside ApplicationVersion share one.
struct NumberedSpec {
  int number = 0;  // 0 for none.
  std::shared_ptr<const ApplicationSpec> spec;

  const ApplicationSpec* operator->() const { return spec.get(); }
  bool operator==(const NumberedSpec&) const = default;
};

// One of a job's operators. Flink finds its state by the id.
struct Operator {
  std::string id;
  std::string name;
  bool is_stateful = false;
  bool operator==(const Operator&) const = default;
};

enum class VersionOutcome {
  kPending,
  kCurrent,
  kReplaced,
  kRolledBack,
  kCalledOff,
  kSkipped,
  kFailed,
  kFinished
};
constexpr std::array<std::string_view, 8> kVersionOutcomeNames{
    "pending", "current", "replaced", "rolled_back", "called_off", "skipped", "failed", "finished"};

struct Version {
  int number = 0;
  int based_on = 0;
  std::shared_ptr<const ApplicationSpec> spec;
  Time created_at;
  std::string actor;
  VersionOutcome outcome = VersionOutcome::kPending;
  std::string message;  // Why it ended so.
  bool was_stable = false;
  std::string restored_from;  // Where it began when it was last deployed.
  std::string savepoint;      // With which it was last stopped, while that is kept.
  std::string jar_digest;     // Once a JobManager has loaded it.
  std::vector<Operator> operators;
  bool operator==(const Version&) const = default;
};

struct Versions {
  NumberedSpec wanted;
  NumberedSpec deployed;  // Of the present or the last JobManager.
  NumberedSpec good;      // What the gateway rolls back to.
  int last_number = 0;
  std::string changed_jar;  // The digest of what lies under the deployed jar's name, if that is another jar.
  // Oldest first, and always with those three. Each is shared, since the record is copied for every report.
  std::vector<std::shared_ptr<const Version>> history;

  // Null when it is no longer kept.
  const Version* find(int number) const {
    const auto found = std::ranges::find(history, number, &Version::number);
    return found == history.end() ? nullptr : found->get();
  }
  template <typename Edit>
  void edit(int number, const Edit& change) {
    const auto found = std::ranges::find(history, number, &Version::number);
    if (found == history.end()) return;
    Version edited = **found;
    change(edited);
    if (edited != **found) *found = std::make_shared<const Version>(std::move(edited));
  }
  const Version& current() const { return *find(deployed.number); }
  bool is_changing() const { return wanted.number != deployed.number; }
  // It may still be rolled back.
  bool is_on_trial() const { return good.number != 0 && good.number != deployed.number; }
  bool is_stable() const { return good.number == deployed.number && current().was_stable; }
  bool operator==(const Versions&) const = default;
};

}  // namespace offergate
