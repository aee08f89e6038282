#pragma once

#include <deque>
#include <map>
#include <set>

#include "offergate/model/job_report.h"
#include "offergate/model/records.h"

namespace offergate {

// What the present JobManager last said, which is not stored.
struct Heard {
  JobStatus status = JobStatus::kAsking;
  std::string message;
  Time at;
  bool keeps_records = true;
  bool wants_checkpoint = false;  // It has run for long enough to be stable, and lacks only that.
};

struct Application : ApplicationRecord {
  Heard heard;
  Time up_at;  // When its job last ran, or was last asked to.
  Time move_tried_at;
  bool is_forced = false;  // Its pending change goes ahead without room.
  std::string deleted_by;
};

// Owns the applications, and notes which must be stored.
class ApplicationBook {
 public:
  // `set_back` is how far the machine's clock has gone back since they were stored.
  ApplicationBook(std::vector<ApplicationRecord> stored, Time now, Duration set_back);

  const std::map<std::string, Application>& all() const { return all_; }
  const Application* find(const std::string& id) const;
  // Roughly what their specs take in memory, beside those of their pools, by owner.
  const std::map<std::string, int64_t>& spec_bytes() const { return spec_bytes_; }
  // The savepoint with which a recently deleted one was stopped, or "".
  std::string last_savepoint_of(const std::string& identity) const;

  const Application& save(Application application);
  void remove(const std::string& id);
  void take_changes(Changes& changes);

 private:
  std::map<std::string, Application> all_;
  std::set<std::string> unstored_;
  std::deque<std::pair<std::string, std::string>> last_savepoints_;  // By identity.
  std::map<std::string, int64_t> spec_bytes_;
};

}  // namespace offergate
