#include "application_versions.h"

#include <set>

#include "offergate/scheduler/compiled_spec.h"

namespace offergate {
namespace {

constexpr size_t kMostVersionsKept = 100;
constexpr int64_t kMostHistoryBytes = 4 * kMiB;

int64_t bytes_of(const Version& version) {
  int64_t bytes = bytes_to_keep(*version.spec);
  for (const Operator& one : version.operators) bytes += std::ssize(one.id) + std::ssize(one.name);
  return bytes;
}

void forget_oldest(Versions& versions) {
  int64_t bytes = bytes_of(versions);
  size_t count = versions.history.size();
  std::erase_if(versions.history, [&](const std::shared_ptr<const Version>& version) {
    const int number = version->number;
    if ((count <= kMostVersionsKept && bytes <= kMostHistoryBytes) || number == versions.wanted.number ||
        number == versions.deployed.number || number == versions.good.number)
      return false;
    --count;
    bytes -= bytes_of(*version);
    return true;
  });
}

}  // namespace

void add_version(Versions& versions, std::shared_ptr<const ApplicationSpec> spec, const std::string& actor,
                 Time now) {
  const int number = ++versions.last_number;
  versions.history.push_back(
      std::make_shared<const Version>(Version{number, versions.wanted.number, spec, now, actor}));
  want_version(versions, number, std::move(spec));
  forget_oldest(versions);
}

void want_version(Versions& versions, int number, std::shared_ptr<const ApplicationSpec> spec) {
  if (const Version* passed = versions.find(versions.wanted.number);
      passed != nullptr && passed->number != number && passed->outcome == VersionOutcome::kPending)
    set_outcome(versions, passed->number, VersionOutcome::kSkipped);
  for (NumberedSpec* same : {&versions.deployed, &versions.good}) {
    if (same->number == number) same->spec = spec;
  }
  versions.edit(number, [&](Version& version) { version.spec = spec; });
  versions.wanted = {number, std::move(spec)};
}

void set_outcome(Versions& versions, int number, VersionOutcome outcome, const std::string& message) {
  versions.edit(number, [&](Version& version) {
    version.outcome = outcome;
    version.message = message;
  });
}

const Version* last_good_version(const Versions& versions) {
  if (versions.good.number != 0 && versions.good.number != versions.wanted.number)
    return versions.find(versions.good.number);
  const auto found =
      std::find_if(versions.history.rbegin(), versions.history.rend(), [&](const auto& version) {
        return version->number < versions.wanted.number && version->outcome == VersionOutcome::kReplaced &&
               (version->was_stable || !version->savepoint.empty());
      });
  return found == versions.history.rend() ? nullptr : found->get();
}

std::vector<std::string> stateful_operators_beyond(const Version& version, const Version& other) {
  std::set<std::string_view> ids;
  for (const Operator& one : other.operators) ids.insert(one.id);
  std::vector<std::string> names;
  for (const Operator& one : version.operators) {
    if (one.is_stateful && !ids.empty() && !ids.contains(one.id)) names.push_back(one.name);
  }
  return names;
}

int64_t bytes_of(const Versions& versions) {
  int64_t bytes = 0;
  for (const auto& version : versions.history) bytes += bytes_of(*version);
  return bytes;
}

}  // namespace offergate
