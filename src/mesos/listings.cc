#include "listings.h"

#include <unordered_set>

#include "decoding.h"
#include "offergate/mesos/wire.h"

namespace offergate::mesos {
namespace {

constexpr double kLargestAmount = 1e15;

// From "slave(1)@10.0.0.7:5051".
std::string ip_of(const std::string& pid) {
  const size_t at = pid.find('@');
  return at == std::string::npos ? "" : pid.substr(at + 1, pid.rfind(':') - at - 1);
}

Milli milli_of(const Json& number) { return to_milli(std::clamp(number.get<double>(), 0.0, kLargestAmount)); }

// From {"cpus": 1, "ports": "[1-2]"}. A quota gives the number of ports, which Mesos never limits.
template <typename Take>
void each_scalar(const Json& by_name, const Take& take) {
  for (const auto& [name, value] : by_name.get_ref<const Json::object_t&>()) {
    if (value.is_number() && name != "ports" && !name.ends_with("_revocable")) take(name, milli_of(value));
  }
}

Amounts scalars_in(const Json& by_name) {
  Amounts scalars;
  each_scalar(by_name, [&](const std::string& name, Milli amount) {
    if (amount > 0) scalars.add(name, amount);
  });
  return scalars;
}

Ranges ports_in(const Json& by_name) {
  if (!by_name.contains("ports")) return {};
  const std::vector<Term> terms = parse_terms("ports:" + by_name.at("ports").get<std::string>());
  return terms.at(0).value.ranges;
}

// `used_resources` and the totals cover every role, and the other members only the roles that we may view.
HiddenUse hidden_use_on(const Json& agent) {
  Amounts used = scalars_in(agent.at("used_resources"));
  HiddenUse hidden{.ports = ports_in(agent.at("used_resources"))};
  for (const Json& resource : agent.at("used_resources_full")) {
    if (resource.contains("revocable")) continue;
    const auto& name = resource.at("name").get_ref<const std::string&>();
    const Value value = read_mesos_value(resource);
    if (value.scalar > 0) used.add(name, -value.scalar);
    if (name == "ports") hidden.ports.remove(value.ranges);
  }
  Amounts reserved = scalars_in(agent.at("resources"));
  reserved -= scalars_in(agent.at("unreserved_resources"));
  for (const Json& shown : agent.at("reserved_resources")) reserved -= scalars_in(shown);
  for (const auto& [name, amount] : used.list()) {
    const Milli beyond_reservations = amount - std::max<Milli>(0, reserved.get(name));
    if (beyond_reservations > 0) hidden.scalars.add(name, beyond_reservations);
  }
  return hidden;
}

bool is_at_or_above(const std::string& role, const std::vector<std::string>& roles) {
  return std::any_of(roles.begin(), roles.end(),
                     [&](const std::string& ours) { return ours == role || ours.starts_with(role + "/"); });
}

void add_agents_to(RoleStanding& standing, const std::string& role,
                   const std::vector<AgentCapacity>& agents) {
  for (const AgentCapacity& agent : agents) {
    for (const Resource& entry : agent.total->entries()) {
      if (entry.value.scalar <= 0 || !entry.origin->plain || !entry.origin->open_to(role)) continue;
      // Capped, so that no reply can overflow the sums.
      if (standing.total.get(entry.name) >= to_milli(kLargestAmount)) continue;
      standing.total.add(entry.name, entry.value.scalar);
      if (!entry.origin->reserved_for.empty()) standing.secured.add(entry.name, entry.value.scalar);
    }
  }
}

}  // namespace

AgentListing decode_agents(std::string_view reply, const std::vector<std::string>& roles) {
  constexpr const char* kWhat = "a reply to GET_AGENTS";
  AgentListing listing;
  ResourceReader reader;
  const auto add = [&](const Json& item) {
    const Json& info = item.at("agent_info");
    auto total = std::make_shared<const Aggregate>(
        Aggregate(reader.read(repeated(item, "total_resources"))).open_to(roles));
    const Json& allocated = repeated(item, "allocated_resources");
    const Resources used = reader.read(allocated);
    for (size_t i = 0; i < used.size(); ++i) {
      if (used[i].value.scalar == 0 || allocated[i].contains("revocable")) continue;
      // Capped, so that no reply can overflow the sum.
      if (listing.allocated.get(used[i].name) < to_milli(kLargestAmount))
        listing.allocated.add(used[i].name, used[i].value.scalar);
    }
    AgentCapacity agent{std::make_shared<const AgentInfo>(
                            read_mesos_agent(info, id_at(info, "id"), ip_of(item.value("pid", "")))),
                        total, used.empty() ? total : std::make_shared<const Aggregate>(total->minus(used))};
    const bool drained = item.contains("drain_info");
    if (drained || !item.value("active", true) || item.value("deactivated", false)) {
      listing.capacity.withdrawn.push_back({std::move(agent), drained});
    } else {
      listing.capacity.agents.push_back(std::move(agent));
    }
  };
  const Json rest =
      parse_message(reply, "agents", [&](const Json& item) { reading(kWhat, [&] { add(item); }); });
  reading(kWhat, [&] {
    for (const Json& item : repeated(rest.at("get_agents"), "agents")) add(item);
  });
  return listing;
}

event::Capacity decode_capacity(std::string_view reply, const std::vector<std::string>& roles) {
  return decode_agents(reply, roles).capacity;
}

std::vector<Quota> decode_quotas(std::string_view reply, const std::vector<std::string>& roles) {
  std::vector<Quota> quotas;
  each_listed("a list of roles", reply, "roles", [&](const Json& role) {
    Quota quota{.role = role.at("name").get<std::string>()};
    if (!is_at_or_above(quota.role, roles) || !role.contains("quota")) return;
    const Json& body = role.at("quota");
    if (!body.contains("limit") || !body.contains("consumed")) return;
    each_scalar(body.at("limit"),
                [&](const std::string& name, Milli amount) { quota.limits[name] = amount; });
    quota.used = scalars_in(body.at("consumed"));
    if (!quota.limits.empty()) quotas.push_back(std::move(quota));
  });
  return quotas;
}

RoleStandings decode_standings(std::string_view reply, const std::vector<std::string>& roles,
                               const std::string& framework_id, const std::vector<AgentCapacity>& agents) {
  RoleStandings standings;
  bool has_rivals = false;
  each_listed("a list of roles", reply, "roles", [&](const Json& role) {
    const Json& frameworks = repeated(role, "frameworks");
    const bool has_other =
        std::any_of(frameworks.begin(), frameworks.end(), [&](const Json& id) { return id != framework_id; });
    has_rivals |= has_other;
    const auto name = role.at("name").get<std::string>();
    if (!contains(roles, name) || !role.contains("allocated")) return;
    RoleStanding& standing = standings[name] = {.is_shared = has_other,
                                                .allocated = scalars_in(role.at("allocated")),
                                                .guarantee = scalars_in(role.at("quota").at("guarantee"))};
    // Every reservation counts towards the guarantee, also one that we cannot use.
    const Amounts reserved = scalars_in(role.at("reserved"));
    for (const auto& [resource, amount] : standing.guarantee.list())
      standing.secured.add(resource, std::max<Milli>(0, amount - reserved.get(resource)));
    add_agents_to(standing, name, agents);
  });
  for (auto& [name, standing] : standings) standing.has_rivals = has_rivals;
  return standings;
}

std::vector<TaskSize> decode_task_sizes(std::string_view reply, const std::string& framework_id,
                                        const std::vector<std::string>& task_ids) {
  std::unordered_set<std::string_view> wanted(task_ids.begin(), task_ids.end());
  std::vector<TaskSize> sizes;
  each_listed("a list of tasks", reply, "tasks", [&](const Json& task) {
    const auto& id = task.at("id").get_ref<const std::string&>();
    // Of several tasks with one id, the newest is listed first.
    if (task.at("framework_id") == framework_id && wanted.erase(id) > 0)
      sizes.push_back({id, scalars_in(task.at("resources"))});
  });
  return sizes;
}

Amounts decode_cluster_use(std::string_view reply) {
  const Json metrics = parse_message(reply, "", [](const Json&) {});
  return reading("a master's metrics", [&] {
    const auto used = [&](const std::string& name) {
      return milli_of(metrics.at("master/" + name + "_used"));
    };
    return Amounts{.cpus = used("cpus"), .mem = used("mem"), .disk = used("disk"), .gpus = used("gpus")};
  });
}

HiddenUses decode_hidden_uses(std::string_view reply) {
  HiddenUses uses;
  each_listed("a list of agents", reply, "slaves", [&](const Json& agent) {
    HiddenUse hidden = hidden_use_on(agent);
    if (hidden.scalars != Amounts{} || !hidden.ports.empty())
      uses.emplace(agent.at("id").get<std::string>(), std::move(hidden));
  });
  return uses;
}

}  // namespace offergate::mesos
