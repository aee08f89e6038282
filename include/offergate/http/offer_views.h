#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "offergate/http/core_access.h"

namespace offergate::http {

struct OfferView {
  ClusterView cluster;
  std::vector<CompiledSpecPtr> in_use;
  std::vector<std::string> cordons;
  std::map<std::string, int> drains;
};

// Hands out copies of the offer view. Any thread may use it, and it must outlive the core's thread.
class OfferViews {
 public:
  // Waits a moment for the master when the view is too old to show. One round of launches on a large
  // cluster can occupy the core for long, and then the last copy is given at once.
  std::shared_ptr<const OfferView> get(CoreAccess& access, const std::string& party);
  // For a change that the next reader must see.
  void forget() { keep(nullptr); }

 private:
  void keep(std::shared_ptr<const OfferView> view);
  std::shared_ptr<const OfferView> recent();

  std::mutex mutex_;
  std::shared_ptr<const OfferView> kept_;
  std::chrono::steady_clock::time_point kept_at_;
};

}  // namespace offergate::http
