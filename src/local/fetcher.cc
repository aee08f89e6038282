#include "fetcher.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>

#include "offergate/base/error.h"
#include "offergate/net/client.h"
#include "offergate/net/secrets.h"

namespace offergate::local {
namespace {

namespace fs = std::filesystem;

constexpr int kMostRedirects = 10;
constexpr int kNewFile = O_WRONLY | O_CREAT | O_TRUNC;

bool is_remote(std::string_view uri) { return uri.starts_with("http://") || uri.starts_with("https://"); }

std::string base_name(const std::string& uri) { return uri.substr(uri.rfind('/') + 1); }

// For a message.
std::string name_of(const std::string& uri) { return quote(base_name(uri.substr(0, uri.find('?')))); }

std::string redirected(const net::Url& from, const std::string& location) {
  if (is_remote(location)) return location;
  if (location.starts_with("//")) return (from.endpoint.tls ? "https:" : "http:") + location;
  if (location.starts_with('/')) return from.endpoint.url() + location;
  const std::string path = from.path.substr(0, from.path.find('?'));
  return from.endpoint.url() + (path.empty() ? "/" : path.substr(0, path.rfind('/') + 1)) + location;
}

void download_to(const Descriptor& file, std::string uri) {
  const std::string name = name_of(uri);
  for (int hop = 0; hop <= kMostRedirects; ++hop) {
    uri = uri.substr(0, uri.find('#'));
    // Only the start is parsed, as a refusal repeats its input.
    const size_t path_at = std::min(uri.size(), uri.find('/', uri.find("//") + 2));
    if (has_control_characters(uri)) reject("the URL of {} holds a control character; remove it", name);
    const net::Url url{net::parse_url(uri.substr(0, path_at)).endpoint, uri.substr(path_at)};
    net::Client client(url.endpoint, {.connect_timeout = 30s, .silence_timeout = 60s});
    const net::Response reply = client.stream(
        {.method = "GET", .path = url.path.empty() ? "/" : url.path}, [](const net::Response&) {},
        [&](std::string_view bytes) {
          write_all(file.get(), bytes);
          return true;
        });
    if (reply.status == 200) return;
    const auto location = reply.headers.find("location");
    if (reply.status / 100 != 3 || location == reply.headers.end()) {
      reject("cannot get {} from {}: {}", name, url.endpoint.url(),
             reply.status == 0 ? reply.body : fmt::format("HTTP status {}", reply.status));
    }
    uri = redirected(url, location->second);
  }
  reject("cannot get {}: more than {} redirects", name, kMostRedirects);
}

void copy_to(const Descriptor& target, const Descriptor& source) {
  while (checked(static_cast<int>(sendfile(target.get(), source.get(), nullptr, size_t{1} << 30)),
                 "cannot copy the file") > 0) {
  }
}

fs::path local_path(const std::string& uri) {
  for (const std::string_view prefix : {"file://localhost/", "file:///"}) {
    if (uri.starts_with(prefix)) return uri.substr(prefix.size() - 1);
  }
  if (!uri.starts_with('/'))
    reject("cannot get {}; use http://, https://, file:// or an absolute path", name_of(uri));
  return uri;
}

// Removes the entries that were used longest ago. A reader that has one open still gets all of it.
void trim_cache(const fs::path& cache, uintmax_t capacity) {
  std::multimap<fs::file_time_type, std::pair<fs::path, uintmax_t>, std::greater<>> newest_first;
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(cache)) {
    const uintmax_t size = entry.file_size(gone);
    if (!gone && entry.path().extension() != ".lock")
      newest_first.emplace(entry.last_write_time(gone), std::pair(entry.path(), size));
  }
  uintmax_t total = 0;
  for (const auto& [time, entry] : newest_first) {
    if (total + entry.second > capacity) {
      fs::remove(entry.first, gone);
    } else {
      total += entry.second;
    }
  }
}

// False when the name is not an archive's.
bool unpack(const std::string& file) {
  const auto run = [&](const std::vector<std::string>& argv, int output) {
    const int status = wait_for(spawn(argv[0], argv, {.output = output, .errors = STDERR_FILENO}));
    if (status != 0)
      reject("cannot unpack {}: {} {}; see stderr in the sandbox", quote(file), argv[0],
             describe_exit(status));
    return true;
  };
  const std::string path = "./" + file;
  for (const char* ending : {".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".tgz", ".tbz2", ".txz"}) {
    if (file.ends_with(ending)) return run({"tar", "--no-same-owner", "-xf", path}, -1);
  }
  if (file.ends_with(".zip")) return run({"unzip", "-o", "-q", path}, -1);
  return file.ends_with(".gz") &&
         run({"gzip", "-dc", path}, open_file(fs::path(file).stem(), kNewFile).get());
}

}  // namespace

Descriptor open_cached(const Download& download, const fs::path& cache, uintmax_t capacity) {
  if (!download.cache || !is_remote(download.uri)) return Descriptor();
  fs::create_directories(cache);
  fs::permissions(cache, fs::perms::owner_all);
  const std::string key = net::keyed_digest("uri", download.uri);
  // Tasks that start together download once. Keys share 256 locks, which therefore need no cleaning.
  const Descriptor lock = open_file(cache / (key.substr(0, 2) + ".lock"), kNewFile);
  checked(flock(lock.get(), LOCK_EX), "cannot lock the fetcher's cache");
  Descriptor entry(open((cache / key).c_str(), O_RDONLY | O_CLOEXEC));
  if (entry.get() >= 0) {
    futimens(entry.get(), nullptr);
    return entry;
  }
  const fs::path partial = cache / (key.substr(0, 2) + ".partial");
  entry = open_file(partial, O_RDWR | O_CREAT | O_TRUNC);
  download_to(entry, download.uri);
  lseek(entry.get(), 0, SEEK_SET);
  std::error_code trimmed_meanwhile;
  fs::rename(partial, cache / key, trimmed_meanwhile);
  trim_cache(cache, capacity);
  return entry;
}

void fetch(const Download& download, const Descriptor& cached) {
  const fs::path file = download.output_file.empty() ? base_name(download.uri) : download.output_file;
  if (!file.has_filename() || file.is_absolute() || std::find(file.begin(), file.end(), "..") != file.end())
    reject("{} is not a file's name inside the sandbox; set output_file to one", quote(file.string()));
  if (file.has_parent_path()) fs::create_directories(file.parent_path());
  const bool is_cached = cached.get() >= 0;
  if (is_cached) {
    copy_to(open_file(file, kNewFile), cached);
  } else if (is_remote(download.uri)) {
    download_to(open_file(file, kNewFile), download.uri);
  } else {
    const fs::path source = local_path(download.uri);
    if (!fs::is_regular_file(source)) reject("there is no file {}", quote(source.string()));
    fs::copy_file(source, file, fs::copy_options::overwrite_existing);
  }
  if (download.executable) {
    fs::permissions(file, fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec,
                    fs::perm_options::add);
  } else if (download.extract && unpack(file) && download.cache) {
    fs::remove(file);  // Mesos unpacks straight from its cache.
  }
}

}  // namespace offergate::local
