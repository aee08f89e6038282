#include "offergate/spec/team.h"

#include "offergate/base/error.h"
#include "offergate/spec/admission.h"

namespace offergate {

void Team::fill_defaults(WorkerSpec& spec) const {
  if (spec.role.empty() && roles) spec.role = roles->at(0);
  if (spec.user.empty() && users) spec.user = users->at(0);
}

void Team::check(const std::string& name, const PoolSpec& spec, const std::string& field_prefix) const {
  const auto need_listed = [&](bool is_listed, const char* field, const std::string& value,
                               const std::vector<std::string>& listed) {
    if (is_listed) return;
    refuse(Refusal::Kind::kForbidden, "{}{}: team {} may not use {}; {}", field_prefix, field, quote(name),
           quote(value),
           listed.empty() ? "remove it, or ask the operator" : "it may use " + join(listed, ", "));
  };
  if (max_priority && spec.priority > *max_priority) {
    refuse(Refusal::Kind::kForbidden, "{}priority: {} is above the max_priority of team {}; use at most {}",
           field_prefix, spec.priority, quote(name), *max_priority);
  }
  if (roles) need_listed(contains(*roles, spec.role), "role", spec.role, *roles);
  if (users) need_listed(contains(*users, spec.user), "user", spec.user, *users);
  if (!host_paths || !spec.container) return;
  for (const Volume& volume : spec.container->volumes) {
    need_listed(!leaves_sandbox(volume) || is_beneath(volume.host_path, *host_paths), "container.volumes",
                volume.host_path, *host_paths);
  }
}

}  // namespace offergate
