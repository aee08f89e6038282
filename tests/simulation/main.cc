#include <ctime>
#include <optional>
#include <span>
#include <string_view>

#include "hostile_run.h"
#include "offergate/base/text.h"
#include "preview_run.h"
#include "run.h"

namespace {

using namespace offergate;
using namespace offergate::simulation;

struct Options {
  int64_t seeds = 1000;
  int64_t first = 1;
  bool tracing = false;
  bool skips_epoch = false;
  bool looks_behind = false;
  bool mixes_teams = false;
  bool misreads_gangs = false;
  bool is_hostile = false;
  bool previews = false;
};

std::optional<Options> read_options(std::span<char*> arguments) {
  Options options;
  const std::map<std::string_view, bool*> flags{{"--trace", &options.tracing},
                                                {"--skip-epoch", &options.skips_epoch},
                                                {"--look-behind", &options.looks_behind},
                                                {"--previews", &options.previews},
                                                {"--misread-gangs", &options.misreads_gangs},
                                                {"--hostile", &options.is_hostile},
                                                {"--mix-teams", &options.mixes_teams}};
  for (size_t i = 0; i < arguments.size(); ++i) {
    const std::string_view name = arguments[i];
    if (const auto flag = flags.find(name); flag != flags.end()) {
      *flag->second = true;
      continue;
    }
    const auto number = ++i < arguments.size() ? to_integer(arguments[i]) : std::nullopt;
    if (!number || *number < 1 || (name != "--seeds" && name != "--first")) return std::nullopt;
    (name == "--seeds" ? options.seeds : options.first) = *number;
  }
  return options;
}

auto* kind_of_run(const Options& options, uint64_t seed) {
  if (options.is_hostile || options.mixes_teams) return run_hostile_seed;
  if (options.previews || options.misreads_gangs) return run_preview_seed;
  return seed % 10 == 0 ? run_hostile_seed : seed % 10 == 5 ? run_preview_seed : run_seed;
}

}  // namespace

int main(int argc, char** argv) {
  const std::optional<Options> options = read_options({argv + 1, argv + argc});
  if (!options) {
    fmt::print(stderr,
               "usage: offergate_simulation [--seeds N] [--first SEED] [--trace] [--skip-epoch] "
               "[--look-behind] [--mix-teams] [--misread-gangs] [--hostile] [--previews], with "
               "numbers from 1\n");
    return 2;
  }
  Tally tally;
  for (int64_t done = 0; done < options->seeds; ++done) {
    const uint64_t seed = static_cast<uint64_t>(options->first) + static_cast<uint64_t>(done);
    World world(seed, tally, options->tracing);
    world.skips_epoch = options->skips_epoch;
    world.looks_behind = options->looks_behind;
    world.mixes_teams = options->mixes_teams;
    world.misreads_gangs = options->misreads_gangs;
    try {
      kind_of_run(*options, seed)(world);
    } catch (const std::exception& error) {
      fmt::print("seed {0} fails at {1:.3f} s: {2}\nreplay it with --first {0} --seeds 1 --trace\n", seed,
                 to_seconds(world.now - World::kStart), error.what());
      return 1;
    }
  }
  for (const auto& [what, times] : tally) fmt::print("{:10} {}\n", times, what);
  fmt::print("{} seeds from {} pass, in {:.1f} s of CPU\n", options->seeds, options->first,
             static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
}
