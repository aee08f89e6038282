#include "framework_claim.h"

#include <algorithm>

#include "offergate/base/error.h"

namespace offergate::app {
namespace {

void check_same(const char* setting, const std::string& stored, const std::string& given) {
  if (stored == given) return;
  reject(
      "{}: this data folder's framework registered with {}, not {}, and Mesos lets no framework change that; "
      "set it back, or tear the framework down and use a new data folder",
      setting, quote(stored), quote(given));
}

}  // namespace

void claim_framework(Store& store, const Settings& settings) {
  const StoredState stored = store.load();
  const mesos::FrameworkInfo& info = settings.link.framework;
  FrameworkRecord record = stored.framework;
  if (record.in_process != settings.has_built_in_master()) {
    const auto runs = [](const WorkerRecord& worker) { return worker.agent && !is_final(worker.state); };
    if (!record.in_process && std::any_of(stored.workers.begin(), stored.workers.end(), runs)) {
      reject(
          "master: this data folder has workers on a separate master, and the built-in one would start them "
          "again; "
          "name that master with --master, or use another data folder");
    }
    record = {};
  }
  if (!record.id.empty()) {
    check_same("mesos.user", record.user, info.user);
    check_same("mesos.principal", record.principal, info.principal);
    if (!settings.framework_id.empty() && settings.framework_id != record.id) {
      reject(
          "mesos.framework_id: this data folder belongs to framework {}; remove the setting, or use an empty "
          "folder",
          quote(record.id));
    }
  } else {
    record.id = settings.framework_id;
  }
  record.user = info.user;
  record.principal = info.principal;
  record.in_process = settings.has_built_in_master();
  if (record != stored.framework) store.commit({.framework = record});
}

}  // namespace offergate::app
