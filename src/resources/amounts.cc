#include "offergate/resources/amounts.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace offergate {
namespace {

template <typename Self>
auto* field_of(Self& amounts, std::string_view name) {
  if (name == "cpus") return &amounts.cpus;
  if (name == "mem") return &amounts.mem;
  if (name == "disk") return &amounts.disk;
  return name == "gpus" ? &amounts.gpus : nullptr;
}

}  // namespace

Milli to_milli(double value) { return std::llround(value * kUnit); }

Milli to_milli_up(double value) {
  const Milli nearest = to_milli(value);
  return from_milli(nearest) < value ? nearest + 1 : nearest;
}

std::string format_milli(Milli value) { return fmt::format("{}", from_milli(value)); }

Milli Amounts::get(std::string_view name) const {
  if (const Milli* field = field_of(*this, name)) return *field;
  for (const auto& [key, amount] : custom) {
    if (key == name) return amount;
  }
  return 0;
}

void Amounts::add(std::string_view name, Milli amount) {
  if (Milli* field = field_of(*this, name)) {
    *field += amount;
    return;
  }
  auto place =
      std::find_if(custom.begin(), custom.end(), [&](const auto& entry) { return entry.first >= name; });
  if (place == custom.end() || place->first != name) place = custom.emplace(place, name, 0);
  place->second += amount;
  if (place->second == 0) custom.erase(place);
}

std::vector<std::pair<std::string, Milli>> Amounts::list() const {
  std::vector<std::pair<std::string, Milli>> all;
  for (const char* name : {"cpus", "mem", "disk", "gpus"}) {
    if (get(name) != 0) all.emplace_back(name, get(name));
  }
  all.insert(all.end(), custom.begin(), custom.end());
  return all;
}

bool Amounts::covers_custom(const Amounts& wanted) const {
  return std::all_of(wanted.custom.begin(), wanted.custom.end(),
                     [&](const auto& entry) { return get(entry.first) >= entry.second; });
}

Amounts& Amounts::add_times(const Amounts& other, Milli factor) {
  cpus += factor * other.cpus;
  mem += factor * other.mem;
  disk += factor * other.disk;
  gpus += factor * other.gpus;
  for (const auto& [name, amount] : other.custom) add(name, factor * amount);
  return *this;
}

}  // namespace offergate
