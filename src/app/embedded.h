#pragma once

#include <map>
#include <string_view>

namespace offergate::app {

// web/* and api/openapi.yaml, by their path in the source tree. cmake/embed.cmake writes the definition.
const std::map<std::string_view, std::string_view>& embedded_files();

}  // namespace offergate::app
