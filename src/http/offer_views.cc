#include "offergate/http/offer_views.h"

#include <thread>

namespace offergate::http {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration kLongestRefreshWait = 3s;
constexpr Duration kRefreshPoll = 10ms;
constexpr Duration kLongestCoreWait = 3ms;
constexpr Duration kOldestCopy = 2s;
constexpr size_t kLargeCluster = 1000;

// Requests that have waited for a new leader come just before it knows any agent.
bool is_about_to_subscribe(const Core& core) {
  const LinkView& link = core.link();
  return link.state == LinkState::kConnecting && link.master_url.empty() && !link.lacks_storage &&
         core.now() - link.since < kLongestRefreshWait;
}

}  // namespace

std::shared_ptr<const OfferView> OfferViews::get(CoreAccess& access, const std::string& party) {
  const auto deadline = Clock::now() + kLongestRefreshWait;
  const auto view = std::make_shared<OfferView>();
  while (true) {
    CoreAccess::Outcome copied = access.read_later(
        [this, view, deadline](Core& core) {
          if ((core.note_viewer() || is_about_to_subscribe(core)) && Clock::now() < deadline) return;
          *view = {core.cluster(), core.blueprints(true), core.cordons(), core.drains()};
          keep(view->cluster.agents->size() >= kLargeCluster ? view : nullptr);
        },
        party);
    if (copied.wait_for(kLongestCoreWait) == std::future_status::timeout) {
      if (auto last = recent()) return last;
    }
    CoreAccess::await(std::move(copied));
    if (view->cluster.agents) return view;
    std::this_thread::sleep_for(kRefreshPoll);
  }
}

void OfferViews::keep(std::shared_ptr<const OfferView> view) {
  const std::lock_guard lock(mutex_);
  kept_.swap(view);
  kept_at_ = Clock::now();
}

std::shared_ptr<const OfferView> OfferViews::recent() {
  const std::lock_guard lock(mutex_);
  return Clock::now() - kept_at_ < kOldestCopy ? kept_ : nullptr;
}

}  // namespace offergate::http
