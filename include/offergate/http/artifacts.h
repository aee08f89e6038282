#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "offergate/base/text.h"
#include "offergate/spec/launch_command.h"

namespace offergate::http {

// The files that agents fetch from the gateway. The fetcher sends no token, so each lies at an unguessable
// path, which also changes with the file: an agent's cache knows a file only by its URL.
class Artifacts {
 public:
  // `flink_home` and `driver` may be empty. Refuses a missing file, and a folder that holds no Flink.
  Artifacts(const std::filesystem::path& flink_home, const TextMap& named_files,
            std::filesystem::path driver = {});

  // Gives every file its path, and tells `launch` the URLs.
  // `by_content` reads each file through, so that its URL is the same on every machine that has it.
  void publish(const std::string& base_url, const std::string& secret, LaunchSettings& launch,
               bool by_content = false);
  // Of Flink's files and the driver, which every team gets.
  std::optional<std::filesystem::path> find(const std::string& key, const std::string& name) const;
  // Of the named files, which have no URL but that of a pool.
  std::optional<std::filesystem::path> find_named(const std::string& version) const;

 private:
  std::map<std::string, std::filesystem::path> flink_files_;  // By their place in the sandbox.
  TextMap named_files_;
  std::filesystem::path driver_;
  std::map<std::string, std::filesystem::path> published_;
  std::map<std::string, std::filesystem::path> named_by_version_;
};

}  // namespace offergate::http
