#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "offergate/spec/pool_spec.h"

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

  void fill_defaults(WorkerSpec& spec) const;
  // Refuses, as forbidden, a spec that the team may not ask for.
  void check(const std::string& name, const PoolSpec& spec, const std::string& field_prefix = "") const;
  bool operator==(const Team&) const = default;
};

using Teams = std::map<std::string, Team, std::less<>>;

// Null for an owner that is not listed.
inline const Team* find_team(const Teams& teams, std::string_view owner) {
  const auto found = teams.find(owner);
  return found == teams.end() ? nullptr : &found->second;
}

}  // namespace offergate
