#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "resource_bag.h"

namespace offergate::local {

struct AgentSpec {
  std::string hostname;
  ResourceBag resources;
  std::vector<Term> attributes;
  std::string region;
  std::string zone;
  std::vector<std::string> devices;  // One name for each GPU, as CUDA_VISIBLE_DEVICES takes it.
};

// What an agent has that names no ports of its own.
inline Term default_ports() {
  Ranges ports;
  ports.add({31000, 32000});
  return {"ports", "", Value::of_ranges(std::move(ports))};
}

// Reads the text of an agents file. Refuses a faulty one.
std::vector<AgentSpec> parse_agents(std::string_view text);

// This machine, with the free space of the disk that holds `folder`.
AgentSpec this_machine(const std::filesystem::path& folder);
// Adds the GPUs of nvidia-smi's "index, uuid, name" lines that `visible`, a CUDA_VISIBLE_DEVICES, allows.
void add_gpus(AgentSpec& agent, std::string_view listing, std::optional<std::string_view> visible);

}  // namespace offergate::local
