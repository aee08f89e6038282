#include "listings.h"

#include <algorithm>

#include "offergate/codec/json.h"
#include "quotas.h"

namespace offergate::local {
namespace {

constexpr int64_t kTasksByDefault = 100;

template <typename Scalars>
Json by_name(const Scalars& scalars) {
  Json object = Json::object();
  for (const auto& [name, amount] : scalars) object[name] = from_milli(amount);
  return object;
}

std::string list_roles(const Cluster& cluster) {
  Json roles = Json::array();
  for (const auto& [role, quota] : cluster.quotas) {
    roles.push_back({{"name", role},
                     {"quota",
                      {{"role", role},
                       {"guarantee", Json::object()},
                       {"limit", by_name(quota.limits)},
                       {"consumed", by_name(consumed_by(cluster, role).list())}}}});
  }
  return dump_json({{"roles", roles}});
}

Json describe_task(const Task& task) {
  Json resources{{"cpus", 0}, {"mem", 0}, {"disk", 0}, {"gpus", 0}};
  ResourceBag merged;
  for (const Term& term : task.resources.entries()) merged.add(Term{term.name, "", term.value});
  for (const auto& [name, role, value] : merged.entries())
    resources[name] =
        value.kind == Value::Kind::kScalar ? Json(from_milli(value.scalar)) : Json(value.text());
  return {{"id", task.id},
          {"framework_id", task.framework->id},
          {"slave_id", task.agent->id},
          {"state", task.state},
          {"role", task.role},
          {"resources", std::move(resources)}};
}

std::string list_tasks(const Cluster& cluster, const TextMap& query) {
  const auto admits = [&](const char* name, const std::string& value) {
    const auto found = query.find(name);
    return found == query.end() || found->second == value;
  };
  const auto count = [&](const char* name, int64_t otherwise) {
    const auto found = query.find(name);
    return static_cast<size_t>(found == query.end() ? otherwise
                                                    : to_integer(found->second).value_or(otherwise));
  };
  std::vector<uint64_t> keys;
  for (const auto& [key, task] : cluster.tasks) {
    if (task.framework != nullptr && admits("framework_id", task.framework->id) && admits("task_id", task.id))
      keys.push_back(key);
  }
  std::sort(keys.rbegin(), keys.rend());
  const size_t first = std::min(count("offset", 0), keys.size());
  const size_t end = first + std::min(count("limit", kTasksByDefault), keys.size() - first);
  // One task at a time, since a tree of them all would be many times the size of the text.
  std::string text = R"({"tasks":[)";
  for (size_t i = first; i < end; ++i)
    text.append(i == first ? "" : ",").append(dump_json(describe_task(cluster.tasks.at(keys[i]))));
  return text + "]}";
}

}  // namespace

bool is_listing(const net::Request& request) {
  return request.method == "GET" && (request.path == "/roles" || request.path == "/tasks");
}

net::Response serve_listing(const Cluster& cluster, const net::Request& request) {
  return {200, request.path == "/roles" ? list_roles(cluster) : list_tasks(cluster, request.query),
          "application/json"};
}

}  // namespace offergate::local
