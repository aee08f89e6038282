#include "offergate/http/artifacts.h"

#include "offergate/base/error.h"
#include "offergate/net/message.h"
#include "offergate/net/secrets.h"

namespace offergate::http {

namespace fs = std::filesystem;

namespace {

std::optional<fs::path> find_file(const std::map<std::string, fs::path>& files, const std::string& key) {
  const auto found = files.find(key);
  if (found == files.end() || !fs::is_regular_file(found->second)) return std::nullopt;
  return found->second;
}

}  // namespace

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
  const auto uri_of = [&](const std::string& place, const fs::path& file) {
    const std::string version = by_content
                                    ? net::digest_of_file(file)
                                    : fmt::format("{}\n{}\n{}", file.string(), fs::file_size(file),
                                                  fs::last_write_time(file).time_since_epoch().count());
    const bool executable = (fs::status(file).permissions() & fs::perms::owner_exec) != fs::perms::none;
    return Uri{
        .value = net::keyed_digest(secret, version).substr(0, 32) + "/" + fs::path(place).filename().string(),
        .output_file = place,
        .executable = executable,
        .cache = true};
  };
  const auto for_all = [&](const std::string& place, const fs::path& file) {
    Uri uri = uri_of(place, file);
    published_[uri.value] = file;
    uri.value = base_url + "/files/static/" + net::encode_path(uri.value);
    uri.extract = false;
    return uri;
  };
  launch.files_url = base_url + "/files";
  launch.driver_url = base_url + "/driver";
  if (!driver_.empty()) launch.driver = for_all("lib/offergate-flink.jar", driver_);
  for (const auto& [place, file] : flink_files_) launch.flink_files.push_back(for_all(place, file));
  for (const auto& [place, file] : named_files_) {
    Uri& uri = launch.named_files[place] = uri_of(place, file);
    named_by_version_[uri.value.substr(0, uri.value.find('/'))] = file;
    uri.value = net::encode_path(uri.value);
  }
}

std::optional<fs::path> Artifacts::find(const std::string& key, const std::string& name) const {
  return find_file(published_, key + "/" + name);
}

std::optional<fs::path> Artifacts::find_named(const std::string& version) const {
  return find_file(named_by_version_, version);
}

}  // namespace offergate::http
