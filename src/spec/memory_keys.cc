#include "memory_keys.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "offergate/base/error.h"
#include "offergate/base/units.h"
#include "offergate/spec/flink_memory.h"

namespace offergate {
namespace {

// Keeps every sum of components inside 64 bits.
constexpr int64_t kLargestComponent = int64_t{1} << 58;

// Flink multiplies by the shortest decimal text of the double, exactly, and truncates.
int64_t times_decimal(int64_t bytes, double factor) {
  std::array<char, 32> buffer{};
  const char* end = std::to_chars(buffer.begin(), buffer.end(), factor, std::chars_format::scientific).ptr;
  const std::string_view text(buffer.data(), static_cast<size_t>(end - buffer.data()));
  std::string digits(text.substr(0, text.find('e')));
  std::erase(digits, '.');
  int64_t exponent = to_integer(text.substr(text.find('e') + 1)).value_or(0) - std::ssize(digits) + 1;
  __extension__ using Wide = __int128;
  Wide product = Wide{bytes} * to_integer(digits).value_or(0);
  for (; exponent < 0; ++exponent) product /= 10;
  for (; exponent > 0; --exponent) product *= 10;
  return static_cast<int64_t>(std::min<Wide>(product, kLargestComponent));
}

}  // namespace

std::string in_mib(int64_t bytes) { return fmt::format("{}m", (bytes + kMiB - 1) / kMiB); }

int64_t Fraction::share_of(int64_t total) const {
  return std::clamp(times_decimal(total, fraction), min, max);
}

int64_t Fraction::on_top_of(int64_t rest) const {
  return std::clamp(times_decimal(rest, fraction / (1 - fraction)), min, max);
}

int64_t Fraction::checked(int64_t remainder) const {
  if (remainder >= min && remainder <= max) return remainder;
  reject(
      "the given sizes leave {0} for {1}, which must lie between {2} and {3}; set one size less, or "
      "change {4}{1}.min or .max",
      in_mib(remainder), name, in_mib(min), max > kLargestComponent ? "any size" : in_mib(max), prefix);
}

int64_t MemoryKeys::size(std::string_view name, int64_t fallback) const {
  const int64_t bytes = bound(name, fallback);
  if (bytes > kLargestComponent) reject("{}: {} is too large", key(name), format_size(bytes));
  return bytes;
}

int64_t MemoryKeys::metaspace() const { return size("jvm-metaspace.size", 256 * kMiB); }

Fraction MemoryKeys::managed() const {
  return {prefix_, "managed", fraction("managed.fraction", 0.4F), 0, kUnbounded};
}

Fraction MemoryKeys::network() const { return bounded("network", 64 * kMiB, kUnbounded); }

Fraction MemoryKeys::overhead() const { return bounded("jvm-overhead", 192 * kMiB, 1024 * kMiB); }

int64_t MemoryKeys::overhead_around(int64_t inner) const {
  if (!has("process.size")) return overhead().on_top_of(inner);
  if (size("process.size") < inner) {
    reject(
        "too little memory for Flink: its parts and the metaspace need {}, more than the process size of {}; "
        "raise it or leave it out",
        in_mib(inner), in_mib(size("process.size")));
  }
  return overhead().checked(size("process.size") - inner);
}

int64_t MemoryKeys::bound(std::string_view name, int64_t fallback) const {
  const auto found = conf_.find(key(name));
  return found == conf_.end() ? fallback
                              : within(found->first, [&] { return parse_flink_size(found->second); });
}

// Flink reads a fraction as a 32-bit float and widens it.
double MemoryKeys::fraction(std::string_view name, float fallback) const {
  const auto found = conf_.find(key(name));
  if (found == conf_.end()) return fallback;
  const std::string text(trim(found->second));
  const float value = parse_java_number(text) ? std::strtof(text.c_str(), nullptr) : -1;
  if (value < 0 || value >= 1) {
    reject("{}: {} is not a fraction; use a number from 0 to below 1", found->first, quote(text));
  }
  return std::abs(value);
}

Fraction MemoryKeys::bounded(const std::string& name, int64_t min, int64_t max) const {
  Fraction result{prefix_, name, fraction(name + ".fraction", 0.1F), size(name + ".min", min),
                  bound(name + ".max", max)};
  if (result.min > result.max) {
    reject("{0}.min ({1}) is above {0}.max ({2}); lower the first or raise the second", key(name),
           format_size(result.min), format_size(result.max));
  }
  return result;
}

}  // namespace offergate
