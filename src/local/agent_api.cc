#include "agent_api.h"

#include <fcntl.h>
#include <unistd.h>

#include "gate.h"
#include "offergate/base/error.h"
#include "offergate/codec/json.h"
#include "offergate/net/secrets.h"
#include "process.h"

namespace offergate::local {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kLongestRead = 64 << 10;
constexpr size_t kMostListed = 10'000;

// A file or folder in a sandbox. Its task cannot swap it for another while this is held.
class Found {
 public:
  // From /frameworks/FRAMEWORK/executors/TASK/runs/latest/FILE.
  Found(const fs::path& data_dir, const std::string& path) {
    std::vector<std::string> parts;
    for (const fs::path& part : fs::path(path).relative_path()) parts.push_back(part);
    if (parts.size() < 6 || parts[0] != "frameworks" || parts[2] != "executors" || parts[4] != "runs" ||
        parts[5] != "latest")
      refuse(Refusal::Kind::kNotFound, "");
    std::error_code absent;
    const fs::path sandbox = fs::canonical(sandbox_of(data_dir, parts[1], parts[3]), absent);
    fs::path file = sandbox;
    for (size_t i = 6; i < parts.size(); ++i) file /= parts[i];
    if (!absent) handle_ = Descriptor(open(file.c_str(), O_PATH | O_CLOEXEC));
    if (handle_.get() < 0) refuse(Refusal::Kind::kNotFound, "");
    // The task could point a link at one of the master's own files.
    if (!(fs::read_symlink(this->path()) / "").string().starts_with((sandbox / "").string()))
      reject("'{}' is inaccessible.\n", printable(path));
  }

  fs::path path() const { return fmt::format("/proc/self/fd/{}", handle_.get()); }

  void require_file() const {
    if (fs::is_directory(path())) reject("Cannot read a directory.\n");
    if (!fs::is_regular_file(path())) reject("Cannot read a special file.\n");
  }

  std::string read(int64_t offset, int64_t length) const {
    std::string bytes(static_cast<size_t>(std::min(length, kLongestRead)), '\0');
    const ssize_t size = pread(open_file(path(), O_RDONLY).get(), bytes.data(), bytes.size(), offset);
    bytes.resize(static_cast<size_t>(std::max<ssize_t>(size, 0)));
    return bytes;
  }

 private:
  Descriptor handle_;
};

net::Response json_reply(const Json& body) { return {200, dump_json(body), "application/json"}; }

Json list_files(const Found& folder, const std::string& path) {
  Json files = Json::array();
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder.path(), ignored)) {
    if (files.size() == kMostListed) break;
    files.push_back({{"path", (fs::path(path) / entry.path().filename()).string()},
                     {"size", entry.is_regular_file(ignored) ? entry.file_size(ignored) : 0},
                     {"mode", entry.is_directory(ignored) ? "d" : "-"}});
  }
  return files;
}

std::string query_of(const net::Request& request, const char* name) {
  const auto found = request.query.find(name);
  return found == request.query.end() ? "" : found->second;
}

// As in Mesos, the offset -1 asks for the size.
net::Response read_as_text(const net::Request& request, const Found& file) {
  const int64_t offset = to_integer(query_of(request, "offset")).value_or(-1);
  const int64_t length = to_integer(query_of(request, "length")).value_or(-1);
  const auto size = static_cast<int64_t>(fs::file_size(file.path()));
  if (offset < 0 || offset >= size) return json_reply({{"offset", offset < 0 ? size : offset}, {"data", ""}});
  return json_reply({{"offset", offset}, {"data", file.read(offset, length < 0 ? kLongestRead : length)}});
}

std::optional<net::Response> serve_page(const std::string& path, const MasterOptions& options) {
  static const std::map<std::string, std::pair<const char*, const char*>> files{
      {"/", {"sandbox.html", "text/html; charset=utf-8"}},
      {"/sandbox.js", {"sandbox.js", "text/javascript"}}};
  const auto file = files.find(path);
  if (file == files.end() || !options.web_file) return std::nullopt;
  return net::Response{
      200,
      options.web_file(file->second.first).value_or(""),
      file->second.second,
      {{"Content-Security-Policy", "default-src 'none'; script-src 'self'; connect-src 'self'"}}};
}

}  // namespace

net::Response serve_read_file(const OperatorCall& call, const fs::path& data_dir) {
  const Found found(data_dir, call.path);
  found.require_file();
  const std::string bytes = found.read(call.offset, call.length.value_or(kLongestRead));
  return json_reply({{"type", "READ_FILE"},
                     {"read_file", {{"size", fs::file_size(found.path())}, {"data", net::base64(bytes)}}}});
}

std::optional<net::Response> serve_file_route(const net::Request& request, const MasterOptions& options) {
  if (request.method != "GET" && request.method != "HEAD") return std::nullopt;
  if (!contains({"/files/browse", "/files/read", "/files/download"}, request.path))
    return serve_page(request.path, options);
  const auto found = std::make_shared<Found>(options.data_dir, query_of(request, "path"));
  if (request.path == "/files/browse") return json_reply(list_files(*found, query_of(request, "path")));
  found->require_file();
  if (request.path == "/files/read") return read_as_text(request, *found);
  // A task's file must not become a page of the master, which runs commands.
  return net::Response{.content_type = "text/plain; charset=utf-8",
                       .headers = {{"X-Content-Type-Options", "nosniff"}},
                       .file = found->path(),
                       .guard = found};
}

}  // namespace offergate::local
