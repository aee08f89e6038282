#include "offergate/spec/team.h"

#include <algorithm>

#include "offergate/base/error.h"
#include "offergate/spec/admission.h"

namespace offergate {
namespace {

const Team kUnlisted;

}  // namespace

void Team::fill_defaults(WorkerSpec& spec) const {
  if (spec.role.empty() && roles) spec.role = roles->at(0);
  if (spec.user.empty() && users) spec.user = users->at(0);
}

TeamRules::TeamRules(const Teams& teams, const std::vector<std::string>& names, const std::string& name,
                     bool allows_shared_users)
    : teams_(teams),
      name_(name),
      team_(teams.contains(name) ? teams.at(name) : kUnlisted),
      needs_own_user_(!allows_shared_users && std::ssize(names) > std::ranges::count(names, name)) {}

void TeamRules::check(const PoolSpec& spec, const std::string& field_prefix) const {
  const auto need_listed = [&](bool is_listed, const char* field, const std::string& value,
                               const std::vector<std::string>& listed) {
    if (is_listed) return;
    refuse(Refusal::Kind::kForbidden, "{}{}: team {} may not use {}; {}", field_prefix, field, quote(name_),
           quote(value),
           listed.empty() ? "remove it, or ask the operator" : "it may use " + join(listed, ", "));
  };
  if (team_.max_priority && spec.priority > *team_.max_priority) {
    refuse(Refusal::Kind::kForbidden, "{}priority: {} is above the max_priority of team {}; use at most {}",
           field_prefix, spec.priority, quote(name_), *team_.max_priority);
  }
  if (team_.roles) need_listed(contains(*team_.roles, spec.role), "role", spec.role, *team_.roles);
  if (team_.users) need_listed(contains(*team_.users, spec.user), "user", spec.user, *team_.users);
  for (const std::string& file : spec.files)
    need_listed(contains(team_.files, file), "files", file, team_.files);
  if (!team_.host_paths || !spec.container) return;
  for (const Volume& volume : spec.container->volumes) {
    need_listed(!leaves_sandbox(volume) || is_beneath(volume.host_path, *team_.host_paths),
                "container.volumes", volume.host_path, *team_.host_paths);
  }
}

void TeamRules::check(const ApplicationSpec& spec) const {
  check(spec.jobmanager, "jobmanager.");
  check(spec.taskmanager, "taskmanager.");
  check_path("state_dir", spec.state_dir);
  for (const std::string& folder : folders_in_conf(spec)) check_path("conf", folder);
}

void TeamRules::check_path(const std::string& field, const std::string& path) const {
  if (path.empty()) return;
  const std::string uri = within(field, [&] { return state_uri(path); });
  const std::vector<std::string>& roots = team_.state_roots;
  if (std::ranges::any_of(roots, [&](const std::string& root) { return lies_in(uri, root); })) return;
  if (!roots.empty())
    refuse(Refusal::Kind::kForbidden, "{}: team {} keeps its state beneath {}; name a path there", field,
           quote(name_), join(roots, ", "));
  for (const auto& [other, team] : teams_) {
    if (std::ranges::any_of(team.state_roots,
                            [&](const std::string& root) { return folders_overlap(uri, root); }))
      refuse(Refusal::Kind::kForbidden, "{}: that is where team {} keeps its state; name another path", field,
             quote(other));
  }
}

void TeamRules::check_user(const std::string& field, const std::string& user) const {
  const auto has_it_too = [&](const auto& entry) {
    return entry.first != name_ && entry.second.users && contains(*entry.second.users, user);
  };
  const bool is_shared = !team_.users || std::ranges::any_of(teams_, has_it_too);
  if (!needs_own_user_ || !is_shared) return;
  refuse(Refusal::Kind::kForbidden,
         "{}: team {} would run as a Unix user that other teams have too, and could read their files; ask "
         "the operator to "
         "give it users of its own, or to set allow.shared_users",
         field, quote(name_));
}

}  // namespace offergate
