#include "imported_application.h"

#include "offergate/codec/application_json.h"

namespace offergate::app {

Json imported_application(const Json& pool, const TextMap& jobmanager_config) {
  ApplicationSpec application{.id = pool.at("id")};
  application.taskmanager = read_pool(Field(pool, ""));
  application.jobmanager = {{.role = application.taskmanager.role, .flink = FlinkSpec()}};
  FlinkSpec& taskmanager = application.taskmanager.flink.value();
  taskmanager.jobmanager.clear();
  application.jobmanager.flink->java_home = taskmanager.java_home;
  for (const auto& [key, value] : jobmanager_config) {
    const bool names_checkpoints = key == "execution.checkpointing.dir" || key == "state.checkpoints.dir";
    if (names_checkpoints) application.state_dir = value;
    const bool is_set_by_gateway =
        names_checkpoints || key.starts_with("offergate.") || key.starts_with("mesos.") ||
        contains({"execution.checkpointing.savepoint-dir", "state.savepoints.dir", "jobmanager.rpc.address",
                  "jobmanager.rpc.port", "jobmanager.bind-host", "rest.address", "rest.port",
                  "rest.bind-port", "blob.server.port", "execution.savepoint.path",
                  "execution.state-recovery.path", "high-availability.jobmanager.port"},
                 key);
    if (!is_set_by_gateway) application.conf[key] = value;
    taskmanager.conf.erase(key);
  }
  Json object = application_to_json(application, Secrets::kStored);
  // Their defaults then hold, also once the user has added a jar.
  for (const char* field : {"upgrade", "suspended", "stable_after", "upgrade_timeout", "savepoints"})
    object.erase(field);
  for (const char* process : {"jobmanager", "taskmanager"}) object.at(process).erase("unreachable_grace");
  return object;
}

}  // namespace offergate::app
