#include <algorithm>

#include "offergate/codec/application_json.h"
#include "offergate/net/secrets.h"
#include "offergate/scheduler/insight.h"
#include "offergate/spec/flink_conf.h"
#include "ownership.h"
#include "pool_status.h"
#include "previews.h"
#include "routes.h"
#include "view_json.h"

namespace offergate::http {
namespace {

struct ApplicationPage {
  Page<ApplicationView> applications;
  ClusterView cluster;
  std::string framework_id;
};

// The offer view is copied only when some worker waits.
ApplicationPage page_of(const Core& core, Page<ApplicationView> applications) {
  const bool any_waits = std::any_of(
      applications.items.begin(), applications.items.end(),
      [](const ApplicationView& one) { return waits(one.jobmanagers) || waits(one.taskmanagers); });
  return {std::move(applications), any_waits ? core.cluster() : ClusterView(), core.link().framework_id};
}

std::string rest_url_of(const ApplicationView& application) {
  if (application.rest_address.empty()) return "";
  const TextMap conf = merged_conf(application.jobmanagers.record.spec->flink.value());
  const bool uses_tls =
      lower(value_of(conf, conf.contains("security.ssl.rest.enabled") ? "security.ssl.rest.enabled"
                                                                      : "security.ssl.enabled")) == "true";
  return (uses_tls ? "https://" : "http://") + application.rest_address;
}

Json savepoint_to_json(const Savepoint& savepoint) {
  Json object{{"number", savepoint.number},
              {"cause", name_of(savepoint.cause)},
              {"time", format_time(savepoint.time)}};
  if (!savepoint.path.empty()) object["path"] = savepoint.path;
  return object;
}

Json status_to_json(const ApplicationView& application, const std::string& message) {
  const ApplicationRecord& record = application.record;
  Json status{{"phase", kPhaseNames.at(static_cast<size_t>(application.phase))},
              {"message", message},
              {"job_id", record.job_id},
              {"rest_url", rest_url_of(application)},
              {"jobmanager", record.jobmanager},
              {"restored_from", record.restored_from},
              {"rolled_back", record.rolled_back},
              {"preempted", !record.preempted.empty()},
              {"version", record.deployed.number},
              {"stable", record.good.number == record.deployed.number},
              {"run", record.run},
              {"failures", record.failures},
              {"latest_state", record.latest.path},
              {"savepoints", Json::array()},
              {"savepoint_error", record.savepoint_error},
              {"taskmanager_pool", application.taskmanagers.record.spec->id},
              {"taskmanagers", state_counts_to_json(application.taskmanagers.workers)},
              {"owner", record.owner}};
  status["taskmanagers"]["ready"] = application.taskmanagers.ready;
  for (const Savepoint& savepoint : record.savepoints)
    status["savepoints"].push_back(savepoint_to_json(savepoint));
  if (record.taking) status["savepoint_in_progress"] = savepoint_to_json(*record.taking);
  put_time(status, "created_at", record.created_at);
  put_time(status, "reported_at", application.reported_at);
  return status;
}

Json render(const Exchange& exchange, const ApplicationPage& page, Duration wait_for_output) {
  WaitExplainer explainer(page.cluster, exchange.services.settings.placement);
  return page_to_json("applications", page.applications, [&](const ApplicationView& application) {
    Json object =
        application_to_json(*application.record.wanted.spec, exchange.secrets(application.record.owner));
    Json& status = object["status"] = status_to_json(application, explainer.message_of(application));
    const PoolView& failing =
        application.taskmanagers.record.failures > 0 ? application.taskmanagers : application.jobmanagers;
    if (failing.record.failures > 0)
      add_last_output(exchange, failing, page.framework_id, wait_for_output, status);
    return object;
  });
}

std::string etag_of(const ApplicationView& application) {
  return fmt::format(R"("{:x}-{}-{}")", application.record.created_at.time_since_epoch().count(),
                     application.jobmanagers.record.serial, application.record.spec_changes);
}

net::Response reply_with(const Exchange& exchange, const ApplicationPage& page, int status,
                         Duration wait_for_output = 0s) {
  net::Response response =
      json_response(render(exchange, page, wait_for_output).at("applications").at(0), status);
  response.headers["ETag"] = etag_of(page.applications.items.at(0));
  return response;
}

void check_application_etag(const Exchange& exchange, const Core& core) {
  exchange.check_if_match("application", [&] { return etag_of(core.application(exchange.id())); });
}

template <typename Change>
net::Response change_application(const Exchange& exchange, int status, const Change& change) {
  const ApplicationPage page = exchange.write([&](Core& core) {
    check_application_etag(exchange, core);
    change(core);
    return page_of(core, {{core.application(exchange.id())}});
  });
  return reply_with(exchange, page, status);
}

CompiledApplication admit_for_launch(const Exchange& exchange, ApplicationSpec spec,
                                     const Ownership& ownership) {
  ownership.apply_to(spec);
  const SchedulerSettings& settings = exchange.services.settings;
  CompiledApplication compiled = admit(std::move(spec), settings.admission);
  if (!settings.launch.driver)
    refuse(Refusal::Kind::kConflict,
           "the gateway has no offergate-flink.jar to give a JobManager; ask the operator to set "
           "artifacts.driver");
  return compiled;
}

std::string describe_change(const ApplicationView& present, const ApplicationSpec& spec,
                            const Preview& preview) {
  std::string turnover = describe_turnover(preview);
  if (present.record.stage != Stage::kStarted || preview.restarts + preview.stops == 0) return turnover;
  if (spec.is_session()) return "the cluster stops, with its jobs; " + turnover;
  if (!present.record.deployed->keeps_state() || spec.upgrade == Upgrade::kStateless)
    return "the job stops, and its next start is from empty state; " + turnover;
  return fmt::format(
      "the job stops, and its next start is from {}; {}",
      spec.upgrade == Upgrade::kSavepoint ? "a savepoint that is taken first" : "its latest checkpoint",
      turnover);
}

}  // namespace

net::Response list_applications(const Exchange& exchange) {
  const PageQuery query = exchange.page();
  return json_response(render(
      exchange, exchange.read([&](Core& core) { return page_of(core, core.applications(query)); }), 0s));
}

net::Response get_application(const Exchange& exchange) {
  return reply_with(
      exchange, exchange.read([&](Core& core) { return page_of(core, {{core.application(exchange.id())}}); }),
      200, kWaitForOutput);
}

net::Response create_application(const Exchange& exchange) {
  const Json body = exchange.body();
  const Field whole(body, "");
  const Ownership ownership(exchange, whole);
  ApplicationSpec spec = read_application(whole);
  if (spec.id.empty()) spec.id = "application-" + net::random_hex(5);
  const CompiledApplication compiled = admit_for_launch(exchange, std::move(spec), ownership);
  if (exchange.dry_run() != DryRun::kNo) {
    const Preview preview = exchange.read([&](Core& core) {
      return core.preview_new_application(compiled, exchange.caller.name, ownership.demanded());
    });
    return preview_response(exchange, preview, {.after = {{"id", compiled.spec->id}}},
                            describe_turnover(preview));
  }
  const std::string files_key = net::random_hex(16);
  bool created = false;
  const ApplicationPage page = exchange.write([&](Core& core) {
    created = core.create_application(compiled, files_key, exchange.caller.name, ownership.demanded());
    return page_of(core, {{core.application(compiled.spec->id)}});
  });
  net::Response response = reply_with(exchange, page, created ? 201 : 200);
  response.headers["Location"] = "applications/" + compiled.spec->id;
  return response;
}

net::Response replace_application(const Exchange& exchange) {
  Json body = exchange.body();
  const auto stored = [&] {
    return exchange.read([&](Core& core) { return core.application(exchange.id()).record; });
  };
  if (exchange.has_mask())
    unmask_file_conf(body, application_to_json(*stored().wanted.spec, Secrets::kStored));
  const Field whole(body, "");
  ApplicationSpec spec = read_application(whole);
  exchange.take_id(spec.id);
  const Ownership ownership(exchange, whole, stored().owner);
  const bool is_stateless_unasked =
      spec.state_dir.empty() && !spec.is_session() && body.value("upgrade", Json()).is_null();
  const CompiledApplication compiled = admit_for_launch(exchange, std::move(spec), ownership);
  const auto check_state_is_kept = [&](const Core& core) {
    if (is_stateless_unasked && core.application(exchange.id()).record.wanted->keeps_state())
      reject(R"(state_dir: without it the job would lose its state; keep it, or add "upgrade": "stateless")");
  };
  if (exchange.dry_run() == DryRun::kNo) {
    return change_application(exchange, 200, [&](Core& core) {
      check_state_is_kept(core);
      core.replace_application(compiled, exchange.caller.name);
    });
  }
  const auto [preview, present] = exchange.read([&](Core& core) {
    check_application_etag(exchange, core);
    check_state_is_kept(core);
    return std::pair(core.preview_application(compiled, exchange.caller.name),
                     core.application(exchange.id()));
  });
  const SpecChange change{application_to_json(*present.record.wanted.spec, Secrets::kStored),
                          application_to_json(*compiled.spec, Secrets::kStored)};
  net::Response response =
      preview_response(exchange, preview, change, describe_change(present, *compiled.spec, preview));
  response.headers["ETag"] = etag_of(present);
  return response;
}

net::Response patch_application(const Exchange& exchange) {
  const Json body = exchange.body();
  const Field whole(body, "");
  if (const std::optional<std::string> owner = read_next_owner(exchange, whole))
    return change_application(exchange, 200, [&](Core& core) {
      core.hand_over_application(exchange.id(), *owner, exchange.caller.name);
    });
  std::optional<int> parallelism;
  std::optional<bool> suspended;
  Fields(whole)
      .on("parallelism",
          [&](const Field& field) { parallelism = static_cast<int>(field.integer(1, kLargestParallelism)); })
      .on("suspended", [&](const Field& field) { suspended = field.boolean(); })
      .finish();
  if (!parallelism && !suspended)
    reject("parallelism: there is nothing to change; send parallelism, suspended or both");
  return change_application(exchange, 200, [&](Core& core) {
    core.patch_application(exchange.id(), parallelism, suspended, exchange.caller.name);
  });
}

net::Response delete_application(const Exchange& exchange) {
  exchange.write([&](Core& core) {
    check_application_etag(exchange, core);
    core.delete_application(exchange.id(), exchange.caller.name);
  });
  return json_response({{"id", exchange.id()}, {"deleted", true}});
}

net::Response take_savepoint(const Exchange& exchange) {
  const Json body = exchange.body();
  const Field whole(body, "");
  Fields(whole).finish();
  return change_application(exchange, 202,
                            [&](Core& core) { core.take_savepoint(exchange.id(), exchange.caller.name); });
}

net::Response restart_application(const Exchange& exchange) {
  const Json body = exchange.body();
  const Field whole(body, "");
  std::optional<std::string> from;
  Fields(whole)
      .on("from",
          [&](const Field& field) {
            const std::string text = field.name(4096);
            from = trim(text) == "empty" ? "" : within(field.path(), [&] { return state_uri(text); });
          })
      .finish();
  return change_application(exchange, 202, [&](Core& core) {
    core.restart_application(exchange.id(), from, exchange.caller.name);
  });
}

}  // namespace offergate::http
