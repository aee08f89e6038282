#pragma once

#include <array>
#include <map>

#include "database.h"
#include "offergate/model/records.h"

// Records as rows of the tables.
namespace offergate {

FrameworkRecord read_framework(Database& database);

// It remembers the large parts that it has written, and writes those again only when they change.
class RecordRows {
 public:
  explicit RecordRows(Database& database) : database_(database) {}

  StoredState read();
  void commit(const Changes& changes);
  // Whether the database's files may still hold a spec that is gone.
  bool has_dropped_spec() const { return has_dropped_spec_; }
  void note_scrubbed() { has_dropped_spec_ = false; }

 private:
  void write_pools(const Changes& changes);
  void write_applications(const Changes& changes);
  void write_versions(const ApplicationRecord& application, std::vector<Row>& specs,
                      std::vector<Row>& history);
  void write_workers(const Changes& changes);
  void write_history(const Changes& changes);
  void write_hosts(const Changes& changes);
  void read_workers(StoredState& state);
  void read_applications(StoredState& state);

  Database& database_;
  std::map<std::string, std::shared_ptr<const AgentInfo>> written_agents_;
  std::map<std::string, std::pair<uint64_t, std::shared_ptr<const PoolSpec>>>
      written_specs_;                                      // With the pool's serial.
  std::map<std::string, Versions> written_versions_;       // By application.
  std::map<std::string, std::string> written_identities_;  // Likewise.
  std::optional<size_t> removals_;                         // Of workers, since the agents were last swept.
  bool has_dropped_spec_ = true;  // The last process may have been killed before it could scrub.
};

}  // namespace offergate
