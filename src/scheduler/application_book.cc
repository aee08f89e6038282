#include "application_book.h"

#include <algorithm>
#include <utility>

#include "application_versions.h"

namespace offergate {
namespace {

constexpr size_t kMostDeletionsKept = 100;

}  // namespace

ApplicationBook::ApplicationBook(std::vector<ApplicationRecord> stored, Time now, Duration set_back) {
  for (ApplicationRecord& record : stored) {
    for (Time* time : {&record.trial.began, &record.savepoints.last_try_at, &record.room.kept_since,
                       &record.room.left_at, &record.interruption.preempted_at})
      *time = std::min(*time, now);
    const bool moves_back_off = set_back > 0s && record.failures.retry_at > now;
    if (moves_back_off) record.failures.retry_at -= set_back;
    const std::string& id = save({std::move(record), {}, now}).id();
    if (!moves_back_off) unstored_.erase(id);
  }
}

const Application* ApplicationBook::find(const std::string& id) const {
  const auto found = all_.find(id);
  return found == all_.end() ? nullptr : &found->second;
}

std::string ApplicationBook::last_savepoint_of(const std::string& identity) const {
  for (const auto& [deleted, path] : last_savepoints_) {
    if (deleted == identity) return path;
  }
  return "";
}

const Application& ApplicationBook::save(Application application) {
  Application& kept = all_[application.id()];
  if (static_cast<const ApplicationRecord&>(kept) != application) unstored_.insert(application.id());
  if (kept.versions.history != application.versions.history || kept.owner != application.owner) {
    spec_bytes_[kept.owner] -= bytes_of(kept.versions);
    spec_bytes_[application.owner] += bytes_of(application.versions);
  }
  return kept = std::move(application);
}

void ApplicationBook::remove(const std::string& id) {
  const auto found = all_.find(*unstored_.insert(id).first);
  const Application& application = found->second;
  if (const StatePoint& newest = application.lineage.newest; newest.is_savepoint)
    last_savepoints_.emplace_back(application.identity, newest.path);
  if (last_savepoints_.size() > kMostDeletionsKept) last_savepoints_.pop_front();
  spec_bytes_[application.owner] -= bytes_of(application.versions);
  all_.erase(found);
}

void ApplicationBook::take_changes(Changes& changes) {
  for (const std::string& id : std::exchange(unstored_, {})) {
    if (const Application* application = find(id)) {
      changes.applications.push_back(static_cast<const ApplicationRecord&>(*application));
    } else {
      changes.removed_applications.push_back(id);
    }
  }
}

}  // namespace offergate
