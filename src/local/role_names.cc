#include "role_names.h"

#include <fmt/core.h>

#include <algorithm>

#include "offergate/base/text.h"

namespace offergate::local {

std::string role_fault(std::string_view role) {
  if (role == "*") return "";
  if (role.empty()) return "Role names cannot be the empty string";
  if (role.starts_with('/')) return fmt::format("Role '{}' cannot start with a slash", role);
  if (role.ends_with('/')) return fmt::format("Role '{}' cannot end with a slash", role);
  for (std::string_view rest = role; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('/'));
    rest.remove_prefix(std::min(rest.size(), part.size() + 1));
    if (part.empty()) return fmt::format("Role '{}' cannot contain two adjacent slashes", role);
    if (part == "." || part == ".." || part == "*")
      return fmt::format("Role '{}' cannot include '{}' as a component", role, part);
    if (part.starts_with('-'))
      return fmt::format("Role component '{}' is invalid because it starts with a dash", part);
    if (part.find(' ') != std::string_view::npos || has_control_characters(part))
      return fmt::format("Role component '{}' is invalid because it contains backspace or whitespace", part);
  }
  return "";
}

}  // namespace offergate::local
