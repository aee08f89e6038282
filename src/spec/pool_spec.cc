#include "offergate/spec/pool_spec.h"

#include <algorithm>

#include "offergate/base/error.h"

namespace offergate {

void check_id(std::string_view id) {
  const auto is_alphanumeric = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; };
  const auto is_allowed = [&](char c) { return is_alphanumeric(c) || c == '-' || c == '_' || c == '.'; };
  if (id.empty() || id.size() > 128 || !is_alphanumeric(id[0]) ||
      !std::all_of(id.begin(), id.end(), is_allowed)) {
    reject("{} is not an id; use 1 to 128 letters, digits, '-', '_' or '.', beginning with a letter or digit",
           quote(id));
  }
}

std::string place_in_sandbox(const Uri& uri) {
  if (!uri.output_file.empty()) return uri.output_file;
  const bool has_query = uri.value.starts_with("http://") || uri.value.starts_with("https://");
  const std::string path = uri.value.substr(0, has_query ? uri.value.find_first_of("?#") : std::string::npos);
  return path.substr(path.rfind('/') + 1);
}

}  // namespace offergate
