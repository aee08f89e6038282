#pragma once

#include "offergate/spec/launch_command.h"

// Keeps what may hold a credential out of the task, which Mesos shows in its state and in `ps`.
namespace offergate {

bool has_password(std::string_view url);
// Whether the agent gets a URL of the gateway in its place, which leads on to it.
bool is_redirected(const Uri& uri, const LaunchSettings& settings);
// The pool's `uris` and `files`, as the task names them.
std::vector<Uri> downloads_of(const PoolSpec& spec, const LaunchSettings& settings, const std::string& salt);

// Takes the variables that have these values out of the task, and into a private file.
void move_to_file(const TextMap& variables, const PoolSpec& spec, LaunchCommand& command);

void add_downloads_of_private_files(const LaunchSettings& settings, const LaunchTarget& target,
                                    LaunchCommand& command);

}  // namespace offergate
