#include "offergate/base/glog.h"

#include <algorithm>

namespace offergate {

std::optional<GlogHeader> glog_header(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789";
  constexpr size_t kLongestHeader = 128;
  constexpr size_t kLengthOfTime = 15;
  std::string_view rest = text.substr(0, kLongestHeader);
  const auto skip = [&](std::string_view characters) {
    const size_t length = std::min(rest.find_first_not_of(characters), rest.size());
    rest.remove_prefix(length);
    return length;
  };
  if (skip("IWEF") != 1) return std::nullopt;
  const size_t date = skip(kDigits);
  const bool has_stamp = (date == 4 || date == 8) && skip(" ") == 1 &&
                         skip("0123456789:.") == kLengthOfTime && skip(" ") > 0 && skip(kDigits) > 0 &&
                         skip(" ") == 1;
  if (!has_stamp || rest.find("] ") == std::string_view::npos) return std::nullopt;
  return GlogHeader{text.front(), rest.substr(0, rest.find_first_of(":]"))};
}

}  // namespace offergate
