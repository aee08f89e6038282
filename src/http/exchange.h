#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "offergate/base/error.h"
#include "offergate/codec/pool_json.h"
#include "offergate/http/api.h"

namespace offergate::http {

// What the id in a route's path names, where only its owner may call the route.
enum class Subject { kNone, kPool, kWorker, kApplication };

enum class DryRun { kNo, kCheck, kFull };

// A request that has found its route and passed the guard.
struct Exchange {
  const Services& services;
  const net::Request& request;
  Caller caller;
  std::vector<std::string> parameters;  // The path's {parts}, in order.
  Subject subject = Subject::kNone;
  bool is_forwarded = false;  // By a standby.

  const std::string& id() const { return parameters.at(0); }
  std::string party() const;
  // An empty body counts as {}.
  Json body() const;
  // "" when absent.
  std::string query(std::string_view name) const;
  std::optional<int64_t> query_integer(std::string_view name, int64_t least, int64_t most) const;
  DryRun dry_run() const;
  bool is_dry_run() const { return dry_run() != DryRun::kNo; }
  bool is_forced() const;
  Intent intent(Preview* preview = nullptr) const { return {caller.name, is_forced(), preview}; }
  bool has_mask() const { return request.body.find(kHidden) != std::string::npos; }
  std::shared_ptr<const OfferView> offer_view() const {
    return services.offer_views.get(services.core, party());
  }
  // The worker that the path names, with the link that it was launched over.
  std::pair<WorkerView, LinkView> worker() const;
  // Refuses unless If-Match is absent or names `etag()`. `kind` is a word like "pool".
  void check_if_match(std::string_view kind, const std::function<std::string()>& etag) const;
  // The id in a PUT's body, which may be left out, must be the path's.
  void take_id(std::string& given) const;
  bool is_held_to_owner() const { return caller.scope == Scope::kTeam && subject != Subject::kNone; }
  PageQuery page(int64_t default_limit = 1000) const;

  template <typename Job>
  auto read(const Job& job) const {
    return run(&CoreAccess::read, job);
  }
  template <typename Job>
  auto write(const Job& job) const {
    if (is_dry_run()) reject("dry_run: this route has no preview; leave it out");
    return run(&CoreAccess::write, job);
  }
  // For a change to the agent that the path names, which the next reader of the offer view must see.
  template <typename Job>
  auto write_agent(const Job& job) const {
    // An idle gateway knows no agent until it looks.
    offer_view();
    auto result = write(job);
    services.offer_views.forget();
    return result;
  }

 private:
  // Refuses a JobManager that has been replaced, or that reaches beyond its own TaskManagers, and a team
  // that reaches for another's work.
  void confine(const Core& core) const;

  template <typename Job>
  auto run(void (CoreAccess::*method)(const CoreAccess::Job&, const std::string&), const Job& job) const {
    using Result = std::invoke_result_t<Job, Core&>;
    if constexpr (std::is_void_v<Result>) {
      (services.core.*method)(
          [&](Core& core) {
            confine(core);
            job(core);
          },
          party());
    } else {
      std::optional<Result> result;
      (services.core.*method)(
          [&](Core& core) {
            confine(core);
            result.emplace(job(core));
          },
          party());
      return std::move(result).value();
    }
  }
};

net::Response json_response(const Json& body, int status = 200);
net::Response json_text_response(std::string body, int status = 200);

// {name: [...]}, with `next` as the `after` of the following page when there is one.
template <typename Item, typename Render>
Json page_to_json(const char* name, const Page<Item>& page, const Render& render) {
  Json list = Json::array();
  for (const Item& item : page.items) list.push_back(render(item));
  Json reply;
  if (page.more) reply["next"] = list.back().at("id");
  reply[name] = std::move(list);
  return reply;
}

}  // namespace offergate::http
