#pragma once

#include <map>
#include <set>

#include "offergate/model/records.h"

namespace offergate {

// An application with what its JobManager last said, which is not stored.
struct Application : ApplicationRecord {
  JobStatus status = JobStatus::kAsking;
  std::string status_message;
  Time reported_at;
  Time move_tried_at;
};

// Owns the applications, and notes which must be stored.
class ApplicationBook {
 public:
  ApplicationBook(std::vector<ApplicationRecord> stored, Time now);

  const std::map<std::string, Application>& all() const { return all_; }
  const Application* find(const std::string& id) const;
  // The one that writes to this state_dir or would return to it.
  const Application* user_of(const std::string& state_dir, const std::string& other_than) const;
  // Roughly what their specs take in memory, beside those of their pools.
  int64_t spec_bytes() const { return spec_bytes_; }

  const Application& save(Application application);
  void remove(const std::string& id);
  void take_changes(Changes& changes);

 private:
  std::map<std::string, Application> all_;
  std::set<std::string> unstored_;
  int64_t spec_bytes_ = 0;
};

}  // namespace offergate
