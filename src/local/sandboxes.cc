#include "sandboxes.h"

#include <fmt/core.h>

#include <map>

#include "offergate/local/master.h"
#include "offergate/net/secrets.h"

namespace offergate::local {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFolder = "sandboxes";
constexpr size_t kLongestName = 200;

// Different ids give different names, and none is empty, ".", "..", too long or more than one level.
std::string folder_name(const std::string& id) {
  std::string name;
  for (const char c : id) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = std::isalnum(byte) != 0 || c == '-' || c == '_' || (c == '.' && !name.empty());
    name += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  if (name.empty() || name.size() > kLongestName)
    name = name.substr(0, 100) + "~" + net::keyed_digest(kFolder, id);
  return name;
}

// A task may have left folders that even their owner cannot empty.
void make_writable(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_directory(fs::symlink_status(path, ignored))) return;
  fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, ignored);
  for (const auto& entry : fs::directory_iterator(path, ignored)) make_writable(entry.path());
}

void remove_sandbox(const fs::path& sandbox) {
  std::error_code error;
  fs::remove_all(sandbox, error);
  if (error == std::errc::permission_denied) {
    make_writable(sandbox);
    fs::remove_all(sandbox, error);
  }
  fs::remove(sandbox.parent_path(), error);  // Succeeds only after the framework's last sandbox.
}

}  // namespace

fs::path sandbox_of(const fs::path& data_dir, const std::string& framework_id, const std::string& task_id) {
  return data_dir / kFolder / folder_name(framework_id) / folder_name(task_id);
}

Sandboxes::Sandboxes(fs::path data_dir) : data_dir_(std::move(data_dir)) {
  std::multimap<fs::file_time_type, fs::path> by_age;
  std::error_code ignored;
  for (const auto& framework : fs::directory_iterator(data_dir_ / kFolder, ignored)) {
    for (const auto& task : fs::directory_iterator(framework.path(), ignored))
      by_age.emplace(task.last_write_time(ignored), task.path());
  }
  for (const auto& [time, sandbox] : by_age) ended_.push_back(sandbox);
  trim();
}

fs::path Sandboxes::create(const std::string& framework_id, const std::string& task_id) {
  fs::path sandbox = sandbox_of(data_dir_, framework_id, task_id);
  if (std::erase(ended_, sandbox) > 0) remove_sandbox(sandbox);
  fs::create_directories(sandbox);
  // Fetched files can hold secrets.
  fs::permissions(sandbox, fs::perms::owner_all | fs::perms::group_read | fs::perms::group_exec);
  return sandbox;
}

void Sandboxes::retire(const fs::path& sandbox) {
  std::error_code ignored;
  fs::last_write_time(sandbox, fs::file_time_type::clock::now(), ignored);
  ended_.push_back(sandbox);
  trim();
}

void Sandboxes::trim() {
  for (; ended_.size() > kKept; ended_.pop_front()) remove_sandbox(ended_.front());
}

}  // namespace offergate::local
