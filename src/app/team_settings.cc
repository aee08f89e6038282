#include "team_settings.h"

#include <set>

#include "setting_values.h"

namespace offergate::app {
namespace {

constexpr double kLeastWeight = 0.001;
constexpr double kMostWeight = 1'000'000;

const std::vector<std::string>& team_keys() {
  static const std::vector<std::string> keys{"guaranteed_gpus", "max_gpus",     "max_cpus",   "max_memory",
                                             "weight",          "max_priority", "roles",      "users",
                                             "host_paths",      "files",        "state_roots"};
  return keys;
}

// As a token's NAME, or a group in a header, could carry it.
void check_name(const std::string& name) {
  if (name.empty() || name.find_first_of(" ,") != std::string::npos || name != printable(name) ||
      name.find(kNoBreakSpace) != std::string::npos)
    reject("a team's name is one word without commas, like a token's NAME");
  if (is_team_key(name)) reject("this is a setting, and not a team; indent it under a team's name");
}

double read_weight(const std::string& text) {
  const double weight = to_number(text).value_or(0);
  if (weight < kLeastWeight || weight > kMostWeight)
    reject("{} is out of range; use a number from {} to {}, like 2", quote(text), kLeastWeight, kMostWeight);
  return weight;
}

Milli read_cpus(const std::string& text) {
  const double cpus = to_number(text).value_or(-1);
  if (cpus < 0 || cpus > 1e9) reject("{} is not a number of CPUs; write it like 200 or 0.5", quote(text));
  return to_milli(cpus);
}

Milli read_memory(const std::string& text) {
  const int64_t bytes = parse_size(text);
  if (bytes > 0 && bytes < kMiB)
    reject("{} is less than 1 MiB; give it a unit, like 512g or 1t", quote(text));
  return bytes / kMiB * kUnit;
}

// `setting` has the gateway's own list.
template <typename IsAllowed>
std::vector<std::string> read_narrowing(const document::Node& value, const char* setting,
                                        const IsAllowed& is_allowed) {
  std::vector<std::string> items = raw_value_of(value, Setting::Shape::kList, {}).items;
  for (const std::string& item : items) {
    if (!is_allowed(item))
      reject("a team can only narrow what the gateway allows; add {} to {}", quote(item), setting);
  }
  return items;
}

std::vector<std::string> read_state_roots(const document::Node& value) {
  std::vector<std::string> roots = raw_value_of(value, Setting::Shape::kList, {}).items;
  if (roots.empty()) reject("list at least one folder, or remove the line");
  for (std::string& root : roots) root = state_uri(root);
  return roots;
}

void read_value(const std::string& key, const document::Node& value, const Admission& admission, Team& team) {
  if (!is_team_key(key)) reject("unknown setting; {}", suggest(key, team_keys()));
  // To take it for "no limit" would give the team more than was meant.
  if (value.is_null()) reject("it has no value; give one, or remove the line");
  if (key == "guaranteed_gpus") team.guaranteed_gpus = whole_number(scalar_of(value), 0);
  if (key == "max_gpus") team.max_gpus = whole_number(scalar_of(value), 0);
  if (key == "max_cpus") team.max_cpus = read_cpus(scalar_of(value));
  if (key == "max_memory") team.max_memory = read_memory(scalar_of(value));
  if (key == "max_priority") team.max_priority = whole_number(scalar_of(value), -1'000'000);
  if (key == "weight") team.weight = read_weight(scalar_of(value));
  if (key == "roles")
    team.roles = read_narrowing(value, "role",
                                [&](const std::string& role) { return contains(admission.roles, role); });
  if (key == "users")
    team.users = read_narrowing(value, "allow.users",
                                [&](const std::string& user) { return contains(admission.users, user); });
  if (key == "host_paths")
    team.host_paths = read_narrowing(value, "allow.host_paths", [&](const std::string& path) {
      return is_beneath(path, admission.host_paths);
    });
  if (key == "files")
    team.files = read_narrowing(value, "artifacts.files",
                                [&](const std::string& name) { return contains(admission.files, name); });
  if (key == "state_roots") team.state_roots = read_state_roots(value);
  if ((key == "roles" && team.roles->empty()) || (key == "users" && team.users->empty()))
    reject("the team could run nothing; list at least one, or remove the line");
  if ((key == "max_gpus" || key == "guaranteed_gpus") &&
      team.max_gpus.value_or(INT32_MAX) < team.guaranteed_gpus)
    reject("max_gpus is {}, and guaranteed_gpus is {}; raise the first or lower the second", *team.max_gpus,
           team.guaranteed_gpus);
}

}  // namespace

bool is_team_key(const std::string& key) { return contains(team_keys(), key); }

Teams read_teams(const std::string& file, const document::Node& root, const Admission& admission) {
  Teams teams;
  Faults faults;
  const auto read_team = [&](const std::string& name, const document::Node& settings) {
    check_name(name);
    if (teams.contains(name)) reject("it appears twice; keep one");
    Team& team = teams[name];
    if (!settings.is_null() && settings.kind != document::Node::Kind::kMap)
      reject("a team takes indented lines, like guaranteed_gpus: 4");
    std::set<std::string> seen;
    for (const auto& entry : settings.members()) {
      const std::string key = entry.first.text;
      faults.attempt_at(file, entry.first, fmt::format("{}.{}.{}", kTeamsKey, name, key), [&] {
        if (!seen.insert(key).second) reject("it is set twice; keep one");
        read_value(key, entry.second, admission, team);
      });
    }
  };
  for (const auto& section : root.members()) {
    if (section.first.text != kTeamsKey || section.second.is_null()) continue;
    faults.attempt_at(file, section.first, kTeamsKey, [&] {
      if (section.second.kind != document::Node::Kind::kMap)
        reject("this takes one indented line for each team, like fraud: {{guaranteed_gpus: 4}}");
      for (const auto& entry : section.second.members()) {
        const std::string name = entry.first.text;
        faults.attempt_at(file, entry.first, fmt::format("{}.{}", kTeamsKey, name),
                          [&] { read_team(name, entry.second); });
      }
    });
  }
  faults.finish();
  return teams;
}

}  // namespace offergate::app
