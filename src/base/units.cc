#include "offergate/base/units.h"

#include <array>
#include <cmath>
#include <cstring>
#include <ctime>
#include <span>

#include "offergate/base/error.h"
#include "offergate/base/text.h"

namespace offergate {
namespace {

struct Unit {
  std::string_view spellings;  // The first is the one printed.
  int64_t factor;
};

constexpr std::array<Unit, 5> kSizeUnits{{{"t tb ti tib tebibytes", int64_t{1} << 40},
                                          {"g gb gi gib gibibytes", int64_t{1} << 30},
                                          {"m mb mi mib mebibytes", kMiB},
                                          {"k kb ki kib kibibytes", 1024},
                                          {"b byte bytes", 1}}};
constexpr std::array<Unit, 5> kTimeUnits{{{"d day days", 86'400'000},
                                          {"h hr hrs hour hours", 3'600'000},
                                          {"m min mins minute minutes", 60'000},
                                          {"s sec secs second seconds", 1000},
                                          {"ms", 1}}};

int64_t parse_quantity(std::string_view text, std::span<const Unit> units, int64_t most,
                       std::string_view example) {
  text = trim(text);
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto number = to_number(text.substr(0, digits));
  const std::string spelling = lower(trim(text.substr(digits)));
  if (text.starts_with('-')) reject("{} is negative; write it like {}", quote(text), example);
  if (number && spelling.empty()) reject("{} has no unit; write it like {}", quote(text), example);
  for (const Unit& unit : units) {
    if (!number || !contains(split(unit.spellings, ' '), spelling)) continue;
    const double value = *number * static_cast<double>(unit.factor);
    if (value > static_cast<double>(most)) reject("{} is too large; write it like {}", quote(text), example);
    return std::llround(value);
  }
  reject("{} is not a number with a known unit; write it like {}", quote(text), example);
}

std::string format_quantity(int64_t value, std::span<const Unit> units) {
  for (const Unit& unit : units) {
    if (value % unit.factor == 0 && (value != 0 || unit.factor == 1)) {
      return fmt::format("{}{}", value / unit.factor, unit.spellings.substr(0, unit.spellings.find(' ')));
    }
  }
  return "";
}

}  // namespace

int64_t parse_size(std::string_view text) {
  return parse_quantity(text, kSizeUnits, int64_t{1} << 50, "2g or 1536m");
}

std::string format_size(int64_t bytes) { return format_quantity(bytes, kSizeUnits); }

Duration parse_duration(std::string_view text) {
  if (trim(text) == "0") return {};
  return Duration(
      parse_quantity(text, kTimeUnits, Duration(std::chrono::years(10)).count(), "30s, 5m or 2h"));
}

std::string format_duration(Duration duration) {
  return duration == Duration::zero() ? "0s" : format_quantity(duration.count(), kTimeUnits);
}

std::string format_time(Time time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  const std::time_t since_epoch = seconds.time_since_epoch().count();
  std::tm utc{};
  gmtime_r(&since_epoch, &utc);
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", utc.tm_year + 1900, utc.tm_mon + 1,
                     utc.tm_mday, utc.tm_hour, utc.tm_min, utc.tm_sec, (time - seconds).count());
}

Time parse_time(std::string_view text) {
  std::string whole(trim(text));
  if (whole.find(':') == std::string::npos) whole += "T00:00:00Z";
  std::tm parts{};
  const char* rest = strptime(whole.c_str(), "%Y-%m-%dT%H:%M:%S", &parts);
  const std::string fraction(rest == nullptr ? "" : rest,
                             rest == nullptr || *rest != '.' ? 0 : 1 + std::strspn(rest + 1, "0123456789"));
  if (rest != nullptr) rest = strptime(rest + fraction.size(), "%z", &parts);
  const std::chrono::year_month_day day =
      std::chrono::year(parts.tm_year + 1900) / (parts.tm_mon + 1) / parts.tm_mday;
  if (rest == nullptr || *rest != '\0' || !day.ok())
    reject("{} is not a time; write it like 2026-03-01 or 2026-03-01T12:00:00Z", quote(text));
  return std::chrono::sys_days(day) + parts.tm_hour * 1h + parts.tm_min * 1min +
         (parts.tm_sec - parts.tm_gmtoff) * 1s +
         Duration(std::llround(1000 * to_number("0" + fraction).value_or(0)));
}

}  // namespace offergate
