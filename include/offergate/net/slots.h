#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace offergate::net {

// A limit on what is under way at once, which cannot lock anybody out: each party gets its first few slots
// even when all are taken. Any thread may use it.
class Slots {
 public:
  Slots(int limit, int kept_for_each) : limit_(limit), kept_for_each_(kept_for_each) {}

  // The slot is held until the pointer's last copy goes. Null when there is none. The limit holds for each
  // `group` by itself.
  std::shared_ptr<void> take(const std::string& party, const std::string& group = "");

 private:
  const int limit_;
  const int kept_for_each_;
  std::mutex mutex_;
  std::map<std::string, int> by_group_;
  std::map<std::pair<std::string, std::string>, int> by_party_;
};

}  // namespace offergate::net
