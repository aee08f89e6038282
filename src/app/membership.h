#pragma once

#include "terms.h"

namespace offergate::app {

// A gateway's part among those that share a database.
class Membership {
 public:
  // Joins the others, and refuses with the cause when it cannot. `settings` must outlive it.
  Membership(const Settings& settings, const net::Endpoint& own);

  const std::string& secret() const { return secret_; }
  // Where agents reach this gateway.
  const std::string& advertised_url() const { return self_.advertised_url; }
  // Where they reach the others, as far as that differs.
  std::vector<std::string> other_urls() const;
  http::Forwarder& forwarder() { return forwarder_; }

  // From here on, it leads whenever the lease is free.
  CoreOwner& start(mesos::Masters masters, mesos::LinkSettings link);
  // Refuses if the gateway was stopped because it no longer fits the database.
  void check_end() const;

 private:
  const Settings& settings_;
  LeaderLease lease_;
  Candidate self_;
  std::string secret_;
  http::Forwarder forwarder_;
  std::optional<MasterWatch> master_;
  std::optional<Election> election_;
  std::optional<Terms> terms_;
};

}  // namespace offergate::app
