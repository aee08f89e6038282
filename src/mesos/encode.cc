#include "offergate/base/overloaded.h"
#include "offergate/codec/mesos_json.h"
#include "offergate/mesos/wire.h"

namespace offergate::mesos {
namespace {

Json id_of(const std::string& value) {
  Json id;
  id["value"] = value;
  return id;
}

Json task_ref(const TaskRef& task) {
  Json object;
  object["task_id"] = id_of(task.task_id);
  if (!task.agent_id.empty()) object["agent_id"] = id_of(task.agent_id);
  return object;
}

Json answer_to_offers(const char* ids_key, const std::vector<std::string>& ids, Duration refuse) {
  Json answer;
  for (const std::string& id : ids) answer[ids_key].push_back(id_of(id));
  answer["filters"]["refuse_seconds"] = to_seconds(refuse);
  return answer;
}

Json container_info(const Container& container) {
  Json info{{"type", container.docker ? "DOCKER" : "MESOS"}};
  if (container.docker) {
    info["docker"] = {
        {"image", container.image}, {"network", "HOST"}, {"force_pull_image", container.force_pull}};
    for (const auto& [key, value] : container.parameters)
      info["docker"]["parameters"].push_back({{"key", key}, {"value", value}});
  } else if (!container.image.empty()) {
    info["mesos"]["image"] = {
        {"type", "DOCKER"}, {"docker", {{"name", container.image}}}, {"cached", !container.force_pull}};
  }
  for (const Volume& volume : container.volumes) {
    Json item{{"container_path", volume.container_path}, {"mode", volume.read_only ? "RO" : "RW"}};
    if (!volume.host_path.empty()) item["host_path"] = volume.host_path;
    info["volumes"].push_back(std::move(item));
  }
  return info;
}

Json program_info(const std::vector<std::string>& argv, const LaunchCommand& launch) {
  Json command;
  command["shell"] = false;
  command["value"] = argv.front();
  // The Docker containerizer puts `value` in front of `arguments`; Mesos's own wants argv[0] among them.
  const bool under_docker = launch.container && launch.container->docker;
  command["arguments"] = std::vector(argv.begin() + (under_docker ? 1 : 0), argv.end());
  return command;
}

Json health_check_info(const LaunchCheck& check, const LaunchCommand& launch) {
  // Mesos would otherwise wait 15 s before the first check.
  Json info{{"delay_seconds", 0},
            {"interval_seconds", to_seconds(check.interval)},
            {"timeout_seconds", to_seconds(check.timeout)},
            {"grace_period_seconds", to_seconds(check.grace)},
            {"consecutive_failures", check.failures}};
  switch (check.kind) {
    case HealthCheck::Kind::kHttp:
      info["type"] = "HTTP";
      info["http"] = {{"port", check.port_number}, {"path", check.path}};
      break;
    case HealthCheck::Kind::kTcp:
      info["type"] = "TCP";
      info["tcp"]["port"] = check.port_number;
      break;
    case HealthCheck::Kind::kCommand:
      info["type"] = "COMMAND";
      info["command"] = program_info(check.argv, launch);
      break;
  }
  return info;
}

Json command_info(const TaskLaunch& task, const LaunchCommand& launch) {
  Json command = program_info(launch.argv, launch);
  if (!task.spec->user.empty()) command["user"] = task.spec->user;
  for (const auto& [name, value] : launch.env) {
    Json& variable = command["environment"]["variables"].emplace_back();
    variable["name"] = name;
    variable["value"] = value;
  }
  for (const Uri& uri : launch.uris) {
    Json item{
        {"value", uri.value}, {"executable", uri.executable}, {"extract", uri.extract}, {"cache", uri.cache}};
    if (!uri.output_file.empty()) item["output_file"] = uri.output_file;
    command["uris"].push_back(std::move(item));
  }
  return command;
}

Json task_info(const TaskLaunch& task, const LaunchCommand& launch, const std::string& agent_id) {
  Json info = task_ref({task.id(), agent_id});
  info["name"] = launch.task_name.empty() ? task.spec->id : launch.task_name;
  info["resources"] = resources_to_json(task.resources);
  info["command"] = command_info(task, launch);
  info["kill_policy"]["grace_period"]["nanoseconds"] =
      std::chrono::nanoseconds(task.kill_grace.value_or(task.spec->kill_grace)).count();
  if (launch.container) info["container"] = container_info(*launch.container);
  if (launch.check) info["health_check"] = health_check_info(*launch.check, launch);
  for (const auto& [key, value] : task.spec->labels)
    info["labels"]["labels"].push_back({{"key", key}, {"value", value}});
  return info;
}

}  // namespace

std::string encode_subscribe(const FrameworkInfo& info, const std::string& framework_id) {
  Json framework{{"name", info.name},
                 {"user", info.user},
                 {"roles", info.roles},
                 {"checkpoint", true},
                 {"failover_timeout", to_seconds(info.failover_timeout)}};
  for (const char* capability :
       {"MULTI_ROLE", "GPU_RESOURCES", "PARTITION_AWARE", "RESERVATION_REFINEMENT", "TASK_KILLING_STATE"}) {
    framework["capabilities"].push_back({{"type", capability}});
  }
  if (info.region_aware) framework["capabilities"].push_back({{"type", "REGION_AWARE"}});
  if (!info.principal.empty()) framework["principal"] = info.principal;
  if (!info.webui_url.empty()) framework["webui_url"] = info.webui_url;
  Json message{{"type", "SUBSCRIBE"}};
  if (!framework_id.empty()) message["framework_id"] = framework["id"] = id_of(framework_id);
  message["subscribe"] = {{"framework_info", framework}, {"suppressed_roles", info.roles}};
  return dump_json(message);
}

std::string encode_call(const Call& call, const std::string& framework_id, const LaunchSettings& settings) {
  if (std::holds_alternative<call::ReadCapacity>(call)) return R"({"type":"GET_AGENTS"})";
  Json message;
  message["framework_id"] = id_of(framework_id);
  const auto set = [&](const char* type, Json body) {
    message["type"] = type;
    if (!body.is_null()) message[lower(type)] = std::move(body);
  };
  std::visit(Overloaded{
                 [&](const call::Accept& accept) {
                   Json body = answer_to_offers("offer_ids", accept.offer_ids, accept.refuse);
                   Json& launch = body["operations"].emplace_back();
                   launch["type"] = "LAUNCH";
                   for (const TaskLaunch& task : accept.tasks)
                     launch["launch"]["task_infos"].push_back(
                         task_info(task, task.command(settings), accept.agent_id));
                   set("ACCEPT", std::move(body));
                 },
                 [&](const call::Decline& decline) {
                   set("DECLINE", answer_to_offers("offer_ids", decline.offer_ids, decline.refuse));
                 },
                 [&](const call::AcceptInverseOffers& accept) {
                   set("ACCEPT_INVERSE_OFFERS",
                       answer_to_offers("inverse_offer_ids", accept.offer_ids, accept.refuse));
                 },
                 [&](const call::Revive& revive) {
                   set("REVIVE", {{"roles", revive.roles}});
                 },
                 [&](const call::Suppress& suppress) {
                   set("SUPPRESS", {{"roles", suppress.roles}});
                 },
                 [&](const call::Kill& kill) { set("KILL", task_ref(kill.task)); },
                 [&](const call::Acknowledge& acknowledge) {
                   Json body = task_ref(acknowledge.task);
                   body["uuid"] = acknowledge.uuid;
                   set("ACKNOWLEDGE", std::move(body));
                 },
                 [&](const call::Reconcile& reconcile) {
                   Json tasks = Json::array();
                   for (const TaskRef& task : reconcile.tasks) tasks.push_back(task_ref(task));
                   set("RECONCILE", {{"tasks", std::move(tasks)}});
                 },
                 [&](const call::Teardown&) { set("TEARDOWN", nullptr); },
                 [](const call::ReadCapacity&) {},
             },
             call);
  return dump_json(message);
}

}  // namespace offergate::mesos
