#pragma once

#include "exchange.h"

// Whose work a request is about, and what that owner may ask for.
namespace offergate::http {

class Ownership {
 public:
  // For new work, which goes to the body's `owner`, or else to the caller.
  Ownership(const Exchange& exchange, const Field& body);
  // For work that exists. It refuses a body that names another owner.
  Ownership(const Exchange& exchange, const Field& body, std::string present);
  // For a dry run, which anyone may make for any owner.
  static Ownership for_plan(const Exchange& exchange, const Field& body);

  const std::string& owner() const { return owner_; }
  // Null where the caller's name is only a default, as it is for the operator.
  std::optional<std::string> demanded() const { return is_demanded_ ? std::optional(owner_) : std::nullopt; }
  // Both fill in the team's defaults. They hold a team to its limits, but not the operator. A Unix user
  // or a savepoint that the stored work has already is not checked again.
  void apply_to(PoolSpec& spec, const std::string& field_prefix = "") const;
  void apply_to(ApplicationSpec& spec) const;
  // Holds a team to its own state, for a path that a job is to start from.
  void check_origin(const std::string& field, const std::string& path) const;

 private:
  explicit Ownership(const Exchange& exchange);

  TeamRules rules() const;

  const Exchange& exchange_;
  std::shared_ptr<const Teams> teams_;
  std::vector<std::string> team_names_;
  bool is_plan_ = false;
  bool is_limited_;
  std::string owner_;
  bool is_demanded_;
};

// For a hand-over, whose body has nothing but `owner`. Null for any other body.
std::optional<std::string> read_next_owner(const Exchange& exchange, const Field& body);

}  // namespace offergate::http
