#pragma once

#include <deque>
#include <filesystem>
#include <string>

namespace offergate::local {

// Makes tasks' folders, and keeps those of the tasks that ended last.
class Sandboxes {
 public:
  static constexpr size_t kKept = 50;

  // Whatever an earlier master left counts as ended.
  explicit Sandboxes(std::filesystem::path data_dir);

  // An empty folder, also when the ids were used before.
  std::filesystem::path create(const std::string& framework_id, const std::string& task_id);
  void retire(const std::filesystem::path& sandbox);

 private:
  void trim();

  std::filesystem::path data_dir_;
  std::deque<std::filesystem::path> ended_;  // Oldest first.
};

}  // namespace offergate::local
