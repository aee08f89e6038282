#include "application_book.h"

#include <algorithm>
#include <utility>

#include "offergate/scheduler/compiled_spec.h"

namespace offergate {
namespace {

auto specs_of(const ApplicationRecord& record) {
  return std::array{record.wanted.spec.get(), record.deployed.spec.get(), record.good.spec.get()};
}

int64_t bytes_of(const ApplicationRecord& record) {
  const auto specs = specs_of(record);
  int64_t bytes = 0;
  for (const ApplicationSpec* spec : std::set(specs.begin(), specs.end()))
    bytes += spec == nullptr ? 0 : bytes_to_keep(*spec);
  return bytes;
}

}  // namespace

ApplicationBook::ApplicationBook(std::vector<ApplicationRecord> stored, Time now) {
  for (ApplicationRecord& record : stored) {
    // The machine's clock may have been set back.
    for (Time* time : {&record.trial_began, &record.last_savepoint_at, &record.kept_since, &record.retry_at})
      *time = std::min(*time, now);
    save({std::move(record)});
  }
  unstored_.clear();
}

const Application* ApplicationBook::find(const std::string& id) const {
  const auto found = all_.find(id);
  return found == all_.end() ? nullptr : &found->second;
}

const Application* ApplicationBook::user_of(const std::string& state_dir,
                                            const std::string& other_than) const {
  for (const auto& [id, application] : all_) {
    if (id == other_than) continue;
    for (const ApplicationSpec* spec : specs_of(application)) {
      if (spec != nullptr && spec->state_dir == state_dir) return &application;
    }
  }
  return nullptr;
}

const Application& ApplicationBook::save(Application application) {
  Application& kept = all_[application.id()];
  if (static_cast<const ApplicationRecord&>(kept) != application) unstored_.insert(application.id());
  if (specs_of(kept) != specs_of(application)) spec_bytes_ += bytes_of(application) - bytes_of(kept);
  return kept = std::move(application);
}

void ApplicationBook::remove(const std::string& id) {
  const auto found = all_.find(*unstored_.insert(id).first);
  spec_bytes_ -= bytes_of(found->second);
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
