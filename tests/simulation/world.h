#pragma once

#include <fmt/core.h>

#include <array>
#include <map>
#include <random>
#include <stdexcept>
#include <string>

#include "offergate/base/units.h"

namespace offergate::simulation {

struct Violation : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename... Args>
void require(bool holds, fmt::format_string<Args...> format, Args&&... args) {
  if (!holds) throw Violation(fmt::format(format, std::forward<Args>(args)...));
}

// How often each thing happened, to show that a run had something to check.
using Tally = std::map<std::string, uint64_t, std::less<>>;

// The clock and the dice. The standard's distributions differ between libraries, so none is used.
class World {
 public:
  static constexpr Time kStart{500'000h};

  World(uint64_t seed, Tally& tally, bool tracing) : tracing(tracing), random_(seed), tally_(tally) {}

  uint64_t next() { return random_(); }
  int between(int least, int most) {
    return least + static_cast<int>(next() % static_cast<uint64_t>(most - least + 1));
  }
  bool chance(int percent) { return between(0, 99) < percent; }
  // A chance that ends with the faults.
  bool mishap(int percent) { return faulty && chance(percent); }
  Time within(Duration longest) { return now + Duration(between(0, static_cast<int>(longest.count()))); }
  template <typename Items>
  auto& one_of(Items& items) {
    return *std::next(std::begin(items), between(0, static_cast<int>(std::size(items)) - 1));
  }

  void note(std::string_view what, std::string_view subject = "") {
    const auto counted = tally_.find(what);
    ++(counted == tally_.end() ? tally_[std::string(what)] : counted->second);
    trace("{} {}", what, subject);
  }
  template <typename... Args>
  void trace(fmt::format_string<Args...> format, Args&&... args) const {
    if (tracing)
      fmt::print("{:9.3f} {}\n", to_seconds(now - kStart), fmt::format(format, std::forward<Args>(args)...));
  }

  Time now = kStart;
  Time subscribed_at;  // When a core was last told so.
  bool faulty = true;
  // Planted bugs, which the checks must find.
  bool skips_epoch = false;
  bool looks_behind = false;    // A JobManager takes a later checkpoint than the last run began from.
  bool mixes_teams = false;     // The core takes all teams for one, so priority crosses them.
  bool misreads_gangs = false;  // A preview names one worker where several stop at once.
  const bool tracing;

 private:
  std::mt19937_64 random_;
  Tally& tally_;
};

}  // namespace offergate::simulation
