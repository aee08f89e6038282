#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace offergate {

// Thousandths of a unit, the precision that Mesos computes with. Memory and disk count in MiB.
using Milli = int64_t;
constexpr Milli kUnit = 1000;

// Rounds to the nearest thousandth, as Mesos does with what it offers.
Milli to_milli(double value);
// Rounds up, so that a request never gets less than it asked for.
Milli to_milli_up(double value);
constexpr double from_milli(Milli value) { return static_cast<double>(value) / kUnit; }
// "1.5", "8": no trailing zeros.
std::string format_milli(Milli value);

// Scalar resources by name. The four that every match looks at are plain fields.
struct Amounts {
  Milli cpus = 0;
  Milli mem = 0;
  Milli disk = 0;
  Milli gpus = 0;
  std::vector<std::pair<std::string, Milli>> custom;  // Sorted by name.

  Milli get(std::string_view name) const;
  void add(std::string_view name, Milli amount);
  bool covers(const Amounts& wanted) const {
    return gpus >= wanted.gpus && cpus >= wanted.cpus && mem >= wanted.mem && disk >= wanted.disk &&
           (wanted.custom.empty() || covers_custom(wanted));
  }
  // Every scalar that is not zero: cpus, mem, disk, gpus, then the custom ones.
  std::vector<std::pair<std::string, Milli>> list() const;

  Amounts& operator+=(const Amounts& other) { return add_times(other, 1); }
  Amounts& operator-=(const Amounts& other) { return add_times(other, -1); }
  Amounts times(Milli factor) const { return Amounts().add_times(*this, factor); }
  bool operator==(const Amounts&) const = default;

 private:
  bool covers_custom(const Amounts& wanted) const;
  Amounts& add_times(const Amounts& other, Milli factor);
};

}  // namespace offergate
