#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "agents.h"
#include "offergate/base/text.h"
#include "offergate/base/units.h"
#include "process.h"

namespace offergate::local {
namespace {

// Empty on a machine without NVIDIA's driver.
std::string list_gpus() {
  const auto [reader, writer] = make_pipe();
  // A broken driver can make nvidia-smi hang.
  const pid_t child = spawn(
      "timeout",
      {"timeout", "-s", "KILL", "10", "nvidia-smi", "--query-gpu=index,uuid,name", "--format=csv,noheader"},
      {.output = writer.get()});
  if (wait_for(child) != 0) return "";
  fcntl(reader.get(), F_SETFL, O_NONBLOCK);
  return read_to_end(reader.get());
}

// "Tesla T4" is T4, and "NVIDIA H100 80GB HBM3" is H100-80GB-HBM3.
std::string model_of(std::string_view name) {
  std::vector<std::string> words = split(name, ' ');
  std::erase_if(words, [](const std::string& word) { return word == "NVIDIA" || word == "Tesla"; });
  return join(words, "-");
}

Term whole(const char* name, int64_t amount) { return {name, "", Value::of_scalar(amount * kUnit)}; }

}  // namespace

void add_gpus(AgentSpec& agent, std::string_view listing, std::optional<std::string_view> visible) {
  struct Gpu {
    std::string index, uuid, model;
  };
  std::vector<Gpu> unused;
  std::vector<std::string> names;
  for (const std::string& line : split(listing, '\n')) {
    const std::vector<std::string> cells = split(line, ',');
    if (cells.size() != 3) continue;
    unused.push_back({cells[0], cells[1], model_of(cells[2])});
    names.push_back(cells[0]);
  }
  if (visible) names = split(*visible, ',');
  std::vector<std::string> models;
  for (const std::string& name : names) {
    const auto gpu = std::find_if(unused.begin(), unused.end(), [&](const Gpu& candidate) {
      return candidate.index == name || (name.starts_with("GPU-") && candidate.uuid.starts_with(name));
    });
    // CUDA too ignores everything from the first name that it does not know.
    if (gpu == unused.end() && !name.starts_with("MIG-")) break;
    agent.devices.push_back(name);
    if (gpu == unused.end()) continue;
    if (!contains(models, gpu->model)) models.push_back(gpu->model);
    unused.erase(gpu);
  }
  agent.resources.add(whole("gpus", static_cast<int64_t>(agent.devices.size())));
  if (!models.empty()) agent.attributes.push_back({"gpu_model", "", Value::of_text(join(models, "/"))});
}

AgentSpec this_machine(const std::filesystem::path& folder) {
  std::array<char, 256> hostname{};
  gethostname(hostname.data(), hostname.size() - 1);
  cpu_set_t cpus;
  const bool counted = sched_getaffinity(0, sizeof cpus, &cpus) == 0;
  AgentSpec agent{.hostname = hostname.data()};
  agent.resources.add(whole("cpus", counted ? CPU_COUNT(&cpus) : sysconf(_SC_NPROCESSORS_ONLN)));
  agent.resources.add(whole("mem", sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) / kMiB));
  agent.resources.add(whole("disk", static_cast<int64_t>(std::filesystem::space(folder).available / kMiB)));
  agent.resources.add(default_ports());
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  add_gpus(agent, list_gpus(), visible == nullptr ? std::nullopt : std::optional<std::string_view>(visible));
  return agent;
}

}  // namespace offergate::local
