#pragma once

#include <memory>
#include <string>
#include <vector>

#include "offergate/store/store.h"

namespace offergate {

// What the database says of who leads.
struct Leadership {
  int64_t epoch = 0;  // Rises each time that the lease is taken.
  std::string holder;
  std::string url;                           // Where the other gateways reach the holder,
  std::string certificate;                   // and the fingerprint that it shows there, if it serves HTTPS.
  bool is_live = false;                      // By the database's clock.
  std::vector<std::string> advertised_urls;  // Of the gateways that joined last.
  bool has_lost_master = false;              // The holder of this epoch says so.
  bool has_relief = false;                   // And a standby says that it reaches the master.
};

// A gateway, as it presents itself to the others.
struct Candidate {
  std::string id;  // Random for each process.
  std::string url;
  std::string certificate;
  std::string advertised_url;
  TextMap settings;             // Those that must be the same on all, by their keys.
  bool has_own_master = false;  // Inside its process, so that it must be alone.
};

// The lease in a PostgreSQL database that makes one gateway the leader. One thread uses it.
//
// A method throws DatabaseFailure while the database is away, and connects again when it is next called. It
// throws Refusal when this gateway must not use the database at all.
class LeaderLease {
 public:
  // Makes the tables if there are none. Refuses also a database that cannot be reached, and a pooler that
  // does not keep sessions.
  explicit LeaderLease(const std::string& url);
  ~LeaderLease();
  LeaderLease(const LeaderLease&) = delete;
  LeaderLease& operator=(const LeaderLease&) = delete;

  // The IP address that this machine reaches the database from.
  std::string own_address() const;
  FrameworkRecord framework();
  std::string secret(const std::string& fresh);
  // It comes before all of the below. Refuses settings other than those of the gateways that are there.
  void join(Candidate self);

  Leadership watch();
  // The new epoch, unless another gateway holds the lease.
  std::optional<int64_t> take(Duration length);
  // False when that epoch is over, or the connection has broken since it began: the database may have lost
  // commits.
  bool renew(int64_t epoch, Duration length);
  void release(int64_t epoch);

  // For the leader, whose term has brought the database to this release's format.
  void report_master(int64_t epoch, bool is_lost);
  // For a standby that reaches the master which the leader has lost.
  void offer_relief(int64_t epoch, Duration length);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace offergate
