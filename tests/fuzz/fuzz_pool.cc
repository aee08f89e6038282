#include <algorithm>

#include "offergate/base/error.h"
#include "offergate/codec/pool_json.h"
#include "offergate/spec/admission.h"
#include "offergate/spec/launch_command.h"
#include "require.h"

namespace offergate {
namespace {

PoolSpec read(std::string_view text) { return read_pool(Field(parse_user_json(text), "")); }

void check_launch(const PoolSpec& spec, const Sizing& sizing) {
  const Amounts& reserved = sizing.request.scalars;
  require(reserved.cpus > 0 && from_milli(reserved.cpus) >= sizing.cpus, "the reservation covers the CPUs");
  require(reserved.mem > 0 && reserved.mem / kUnit * kMiB >= sizing.memory_bytes,
          "the reservation covers the memory");
  const std::vector<int> ports(sizing.request.ports.size(), 31000);
  const LaunchSettings settings{.sign = [](const std::string&) { return "key"; }};
  const LaunchCommand command =
      build_command(spec, sizing, settings, {"worker", std::make_shared<const AgentInfo>(), ports});
  for (const auto& file : command.private_files) {
    require(std::ranges::any_of(command.uris, [&](const Uri& uri) { return uri.output_file == file.first; }),
            "each private file is fetched");
  }
  for (const std::string& argument : command.argv)
    require(argument.find('\0') == std::string::npos, "no argument is cut short");
}

void fuzz(std::string_view text) {
  std::optional<PoolSpec> spec;
  std::optional<Sizing> sizing;
  try {
    spec = read(text);
    sizing = size_worker(*spec, {});
    Admission{.host_paths = {"/data"}}.check(*spec, *sizing);
  } catch (const Refusal&) {
    // Any other exception is a finding, and so is any refusal from here on.
  }
  if (spec)
    require(read(dump_json(pool_to_json(*spec, Secrets::kStored))) == *spec,
            "a stored pool reads back equal");
  if (sizing) check_launch(*spec, *sizing);
}

}  // namespace
}  // namespace offergate

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  offergate::fuzz({data, size});
  return 0;
}
