#include "offergate/codec/application_json.h"

#include "offergate/base/error.h"
#include "text_maps.h"

namespace offergate {
namespace {

// Leaves room for the rest of a TaskManager's id.
constexpr size_t kLongestId = 80;
// Mesos has waited over a minute by then, and the old JobManager is fenced off.
constexpr const char* kUnreachableGrace = "15s";

// A pool's fields that the application decides, and why.
constexpr std::array<std::pair<const char*, const char*>, 10> kNotForProcess{
    {{"id", "it follows from the application's id"},
     {"count", "Flink asks for as many TaskManagers as the parallelism needs"},
     {"command", "the gateway starts Flink"},
     {"restart", "the gateway restarts the whole application"},
     {"managed_by", "the application manages its workers"},
     {"application", "the gateway sets it"},
     {"owner", "the application has one owner for all its workers"},
     {"lease", "the workers go with the application"},
     {"pending_timeout", "upgrade_timeout limits the wait of a new version"},
     {"rollout_batch", "an upgrade replaces all workers at once"}}};

// What people bring from a FlinkDeployment of Flink's Kubernetes operator, and what takes its place.
constexpr std::array<std::pair<const char*, const char*>, 12> kOperatorFields{
    {{"jarURI", "use jar"},
     {"entryClass", "use class"},
     {"flinkConfiguration", "use conf"},
     {"upgradeMode", "use upgrade, in which last-state is called checkpoint"},
     {"allowNonRestoredState", "put execution.state-recovery.ignore-unclaimed-state: true in conf"},
     {"initialSavepointPath", "put execution.state-recovery.path in conf"},
     {"jobManager", "use jobmanager"},
     {"taskManager", "use taskmanager"},
     {"image", "use container.image, in jobmanager and in taskmanager"},
     {"flinkVersion", "use flink.home, in jobmanager and in taskmanager"},
     {"state", "use suspended"},
     {"job", "put its fields at the top, as jar, class, args, parallelism and upgrade"}}};

// `jobmanager` or `taskmanager`: a pool's worker fields, with `slots` beside them.
PoolSpec read_process(const Field& field, bool is_jobmanager) {
  Json pool = Json::object();
  std::optional<int> slots;
  field.each_member(kMostShortList, [&](const std::string& key, const Field& member) {
    for (const auto& [name, why] : kNotForProcess) {
      if (key == name) member.fail(fmt::format("{}; remove this", why));
    }
    if (key == "slots" && !is_jobmanager) return into_int(slots, 1, 100'000)(member);
    pool[key] = member.json();
  });
  pool.emplace("flink", Json::object());
  pool.emplace("unreachable_grace", kUnreachableGrace);
  PoolSpec spec = read_pool(Field(pool, field.path(), field.source()));
  FlinkSpec& flink = spec.flink.value();
  if (slots && flink.slots.value_or(*slots) != *slots)
    field.fail("slots disagrees with flink.slots; keep one");
  if (slots) flink.slots = slots;
  if (!flink.jobmanager.empty()) field.fail("the gateway sets flink.jobmanager; remove it");
  if (is_jobmanager && (flink.slots || flink.worker))
    field.fail("flink.slots and flink.worker describe a TaskManager; move them to taskmanager");
  if (spec.placement.gang || spec.placement.restart_together)
    field.fail("Flink asks for its workers one by one; remove placement.gang");
  return spec;
}

Json process_to_json(const PoolSpec& spec, Secrets secrets) {
  Json pool = pool_to_json(spec, secrets);
  for (const auto& [name, why] : kNotForProcess) pool.erase(name);
  Json& flink = pool.at("flink");
  if (flink.contains("slots")) pool["slots"] = flink.at("slots");
  flink.erase("slots");
  if (flink.empty()) pool.erase("flink");
  return pool;
}

SavepointPolicy read_savepoints(const Field& object) {
  SavepointPolicy policy;
  Fields(object)
      .on("interval", into_duration(policy.interval, 1s))
      .on("keep", into_int(policy.keep, 1, 100))
      .on("format",
          [&](const Field& field) {
            policy.native = field.choice({"canonical", "native"}) == 1;
          })
      .finish();
  return policy;
}

}  // namespace

ApplicationSpec read_application(const Field& application) {
  ApplicationSpec spec;
  const Json nothing = Json::object();
  spec.jobmanager = spec.taskmanager = read_process(Field(nothing, ""), false);
  std::optional<Upgrade> upgrade;
  std::optional<bool> preemptible;
  Fields fields(application);
  for (const auto& [name, advice] : kOperatorFields) fields.instead_of(name, advice);
  fields.instead_of("count", "use parallelism")
      .instead_of("savepoint",
                  "put execution.state-recovery.path in conf, which counts for the first run alone")
      .on("id",
          [&](const Field& field) {
            spec.id = field.text(kLongestId);
            field.check([&] { check_id(spec.id); });
          })
      .on("jar",
          [&](const Field& field) {
            spec.jar = trim(field.name(kLongestPath));
            if (spec.jar.empty())
              field.fail("is empty; name the job's jar, or leave it out for a session cluster");
          })
      .on("class", [&](const Field& field) { spec.main_class = trim(field.name(kLongestPath)); })
      .on("args",
          [&](const Field& field) {
            field.each_item(kMostEntries, [&](const Field& item) { spec.args.push_back(item.loose_text()); });
          })
      .on("parallelism", into_int(spec.parallelism, 1, kLargestParallelism))
      .on("state_dir",
          [&](const Field& field) {
            const std::string text = field.name(kLongestPath);
            spec.state_dir = text;
            field.check([&] { spec.state_dir = state_uri(text); });
          })
      .on("conf", into_flink_conf(spec.conf))
      .on("jobmanager", [&](const Field& field) { spec.jobmanager = read_process(field, true); })
      .on("taskmanager", [&](const Field& field) { spec.taskmanager = read_process(field, false); })
      .on("upgrade",
          [&](const Field& field) {
            upgrade = static_cast<Upgrade>(field.choice({kUpgradeNames.begin(), kUpgradeNames.end()}));
          })
      .on("suspended", into_bool(spec.suspended))
      .on("stable_after", into_duration(spec.stable_after))
      .on("upgrade_timeout", into_duration(spec.upgrade_timeout, 1s))
      .on("retries", into_int(spec.retries, 0, 1'000'000))
      .on("savepoints", [&](const Field& field) { spec.savepoints = read_savepoints(field); })
      .on("preemptible", [&](const Field& field) { preemptible = field.boolean(); })
      .on("owner", [](const Field&) {})
      .on("status", [](const Field&) {})
      .finish();
  // A job cannot go on with part of its workers, so it is pre-empted whole.
  for (PoolSpec* process : {&spec.jobmanager, &spec.taskmanager})
    spec.preemptible |= std::exchange(process->preemptible, false);
  if (spec.preemptible && preemptible == false)
    Field(nothing, "preemptible", application.source())
        .fail("it is false here and true for some workers; set it here alone");
  spec.preemptible |= preemptible.value_or(false);
  spec.upgrade = upgrade.value_or(spec.keeps_state() ? Upgrade::kSavepoint : Upgrade::kStateless);
  return spec;
}

Json application_to_json(const ApplicationSpec& spec, Secrets secrets) {
  Json object{
      {"id", spec.id},
      {"conf", spec.conf},
      {"jobmanager", process_to_json(spec.jobmanager, secrets)},
      {"taskmanager", process_to_json(spec.taskmanager, secrets)},
      {"upgrade", kUpgradeNames.at(static_cast<size_t>(spec.upgrade))},
      {"suspended", spec.suspended},
      {"stable_after", format_duration(spec.stable_after)},
      {"upgrade_timeout", format_duration(spec.upgrade_timeout)},
      {"savepoints",
       {{"keep", spec.savepoints.keep}, {"format", spec.savepoints.native ? "native" : "canonical"}}}};
  if (spec.preemptible) object["preemptible"] = true;
  if (!spec.jar.empty()) object["jar"] = spec.jar;
  if (!spec.main_class.empty()) object["class"] = spec.main_class;
  if (!spec.args.empty()) object["args"] = spec.args;
  if (spec.parallelism) object["parallelism"] = *spec.parallelism;
  if (spec.retries) object["retries"] = *spec.retries;
  if (!spec.state_dir.empty()) object["state_dir"] = spec.state_dir;
  if (spec.savepoints.interval) object["savepoints"]["interval"] = format_duration(*spec.savepoints.interval);
  return object;
}

}  // namespace offergate
