#include "offergate/http/artifacts.h"

#include "offergate/base/error.h"
#include "offergate/net/message.h"
#include "offergate/net/secrets.h"

namespace offergate::http {

namespace fs = std::filesystem;

Artifacts::Artifacts(const fs::path& flink_home, const TextMap& named_files, fs::path driver)
    : named_files_(named_files), driver_(std::move(driver)) {
  if (!driver_.empty() && !fs::is_regular_file(driver_))
    reject("artifacts.driver: {} is not a file", quote(driver_.string()));
  for (const auto& [name, file] : named_files) {
    if (!fs::is_regular_file(file))
      reject("artifacts.files: {}: {} is not a file", printable(name), quote(file));
    const fs::path place(name);
    if (place.is_absolute() || place.lexically_normal() != place || name.starts_with("..") ||
        !place.has_filename()) {
      reject("artifacts.files: {} is not a place in the sandbox; use a relative path like lib/job.jar",
             quote(name));
    }
  }
  if (flink_home.empty()) return;
  bool has_dist = false;
  for (const char* folder : {"lib", "plugins"}) {
    if (!fs::is_directory(flink_home / folder)) continue;
    for (const auto& entry : fs::recursive_directory_iterator(
             flink_home / folder, fs::directory_options::follow_directory_symlink)) {
      if (!entry.is_regular_file()) continue;
      const std::string place = "flink" / entry.path().lexically_relative(flink_home);
      has_dist = has_dist || place.starts_with("flink/lib/flink-dist");
      flink_files_[place] = entry.path();
    }
  }
  if (!has_dist)
    reject("artifacts.flink: {} has no lib/flink-dist*.jar; name an unpacked Flink distribution",
           quote(flink_home.string()));
}

void Artifacts::publish(const std::string& base_url, const std::string& secret, LaunchSettings& launch,
                        bool by_content) {
  const auto add = [&](const std::string& place, const fs::path& file, const std::string& version) {
    const std::string path =
        net::keyed_digest(secret, version).substr(0, 32) + "/" + fs::path(place).filename().string();
    return published_.insert_or_assign(path, file).first->first;
  };
  const auto uri_of = [&](const std::string& place, const fs::path& file) {
    // A launch from before a move to a shared database has this path, so it stays good.
    std::string path = add(place, file,
                           fmt::format("{}\n{}\n{}", file.string(), fs::file_size(file),
                                       fs::last_write_time(file).time_since_epoch().count()));
    if (by_content) path = add(place, file, net::digest_of_file(file));
    const bool executable = (fs::status(file).permissions() & fs::perms::owner_exec) != fs::perms::none;
    return Uri{.value = base_url + "/files/static/" + net::encode_path(path),
               .output_file = place,
               .executable = executable,
               .cache = true};
  };
  launch.files_url = base_url + "/files";
  launch.driver_url = base_url + "/driver";
  if (!driver_.empty()) launch.driver.emplace(uri_of("lib/offergate-flink.jar", driver_)).extract = false;
  for (const auto& [place, file] : flink_files_)
    launch.flink_files.emplace_back(uri_of(place, file)).extract = false;
  for (const auto& [place, file] : named_files_) launch.named_files[place] = uri_of(place, file);
}

std::optional<fs::path> Artifacts::find(const std::string& key, const std::string& name) const {
  const auto found = published_.find(key + "/" + name);
  if (found == published_.end() || !fs::is_regular_file(found->second)) return std::nullopt;
  return found->second;
}

}  // namespace offergate::http
