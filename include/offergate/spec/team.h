#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "offergate/resources/amounts.h"
#include "offergate/spec/application_spec.h"

namespace offergate {

// What the operator gives one team. docs/teams.md describes each of these.
struct Team {
  int guaranteed_gpus = 0;
  std::optional<int> max_gpus;
  double weight = 1;
  std::optional<int> max_priority;
  // Where one is set, it narrows the gateway's own list. The first role and the first user are the defaults.
  std::optional<std::vector<std::string>> roles;
  std::optional<std::vector<std::string>> users;
  std::optional<std::vector<std::string>> host_paths;
  std::vector<std::string> files;        // Of those that the gateway serves.
  std::vector<std::string> state_roots;  // URIs. With none, it may use any folder that is not another team's.
  std::optional<Milli> max_cpus;
  std::optional<Milli> max_memory;  // In MiB.
  bool is_listed = true;            // False for one that only has a token, and so has none of the above.

  void fill_defaults(WorkerSpec& spec) const;
  bool operator==(const Team&) const = default;
};

using Teams = std::map<std::string, Team, std::less<>>;

// What one team may ask for, which also keeps it away from the files of the others. Each check refuses as
// forbidden.
class TeamRules {
 public:
  // `names` are all teams, with those that only have a token. The arguments must outlive it.
  TeamRules(const Teams& teams, const std::vector<std::string>& names, const std::string& name,
            bool allows_shared_users);

  // These leave out Unix users and savepoints, which count only when they are new.
  void check(const PoolSpec& spec, const std::string& field_prefix = "") const;
  void check(const ApplicationSpec& spec) const;
  // For a folder that the team would write to, or state that it would read.
  void check_path(const std::string& field, const std::string& path) const;
  void check_user(const std::string& field, const std::string& user) const;

 private:
  const Teams& teams_;
  const std::string& name_;
  const Team& team_;
  bool needs_own_user_;
};

// Its number in a Rank.
inline uint32_t number_of_team(const Teams& teams, std::string_view owner) {
  const auto found = teams.find(owner);
  return found == teams.end() ? 0 : static_cast<uint32_t>(std::distance(teams.begin(), found)) + 1;
}

// Null for an owner that is not listed.
inline const Team* find_team(const Teams& teams, std::string_view owner) {
  const auto found = teams.find(owner);
  return found == teams.end() || !found->second.is_listed ? nullptr : &found->second;
}

}  // namespace offergate
