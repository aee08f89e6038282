#include "framework_claim.h"

#include <algorithm>

#include "offergate/base/error.h"

namespace offergate::app {
namespace {

const char* store_of(const Settings& settings) {
  return settings.database.empty() ? "data folder" : "database";
}

void check_same(const Settings& settings, const char* setting, const std::string& stored,
                const std::string& given) {
  if (stored == given) return;
  reject(
      "{0}: this {1}'s framework registered with {2}, not {3}, and Mesos lets no framework change that; "
      "set it back, or tear the framework down and use a new {1}",
      setting, store_of(settings), quote(stored), quote(given));
}

bool has_launched_workers(const StoredState& stored) {
  return std::any_of(stored.workers.begin(), stored.workers.end(),
                     [](const WorkerRecord& worker) { return worker.agent && !is_final(worker.state); });
}

}  // namespace

void check_claim(const FrameworkRecord& stored, const Settings& settings) {
  if (stored.id.empty() || stored.in_process != settings.has_built_in_master()) return;
  const mesos::FrameworkInfo& info = settings.link.framework;
  check_same(settings, "mesos.user", stored.user, info.user);
  check_same(settings, "mesos.principal", stored.principal, info.principal);
  if (!settings.framework_id.empty() && settings.framework_id != stored.id) {
    reject("mesos.framework_id: this {0} belongs to framework {1}; remove the setting, or use an empty {0}",
           store_of(settings), quote(stored.id));
  }
}

void claim_framework(Store& store, const Settings& settings) {
  const FrameworkRecord stored = store.framework();
  check_claim(stored, settings);
  const mesos::FrameworkInfo& info = settings.link.framework;
  FrameworkRecord record = stored;
  if (record.in_process != settings.has_built_in_master()) {
    if (!record.in_process && has_launched_workers(store.load())) {
      reject(
          "master: this {0} has workers on a separate master, and the built-in one would start them again; "
          "name that master with --master, or use another {0}",
          store_of(settings));
    }
    record = {};
  }
  if (record.id.empty()) record.id = settings.framework_id;
  record.user = info.user;
  record.principal = info.principal;
  record.in_process = settings.has_built_in_master();
  if (record != stored) store.commit({.framework = record});
}

}  // namespace offergate::app
