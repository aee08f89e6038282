#pragma once

#include <optional>
#include <string>

#include "offergate/spec/launch_command.h"

// The keys in the URLs of files that belong to one owner. The agents' fetcher sends no token, so the key is
// the credential.
namespace offergate {

// For all of one worker's private files.
std::string worker_files_key(const LaunchSettings& settings, const LaunchTarget& target);

// What lies behind a URL that all workers of a pool share, and that agents can therefore cache.
struct PoolFile {
  std::string served;    // One of LaunchSettings::named_files,
  std::string location;  // or else a download whose own URL holds a credential.
};
// By key.
std::map<std::string, PoolFile> pool_files(const PoolSpec& spec, const LaunchSettings& settings,
                                           const std::string& salt);

// A URL with a password or a signature.
bool has_credentials(std::string_view url);

}  // namespace offergate
