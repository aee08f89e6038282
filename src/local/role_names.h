#pragma once

#include <string>
#include <string_view>

namespace offergate::local {

// What Mesos has against a role's name, or "".
std::string role_fault(std::string_view role);

// "a" for "a/b/c".
inline std::string_view top_role(std::string_view role) { return role.substr(0, role.find('/')); }

}  // namespace offergate::local
