#pragma once

#include <filesystem>
#include <memory>

#include "offergate/model/records.h"
#include "offergate/model/usage.h"

namespace offergate {

// The SQLite database in a data folder. One thread uses it.
class Store {
 public:
  static constexpr int kSchemaVersion = 5;

  // Creates the folder and database if need be. Refuses a folder that another gateway has open, and a
  // database that is damaged, foreign or newer, which it leaves untouched.
  explicit Store(const std::filesystem::path& data_dir);
  ~Store();
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;

  StoredState load();
  // All or nothing, and on disk when it returns. Throws std::exception when it cannot.
  void commit(const Changes& changes);
  // A write that changes nothing, to learn whether commits work again. Throws when they do not.
  void probe();

  // From what has been committed. It has a connection of its own, so any thread may call it.
  Usage usage(const UsageQuery& query) const;

  // Copies a consistent state, also while a gateway runs. Refuses to overwrite.
  static void back_up(const std::filesystem::path& data_dir, const std::filesystem::path& target);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace offergate
