#include <thread>

#include "application_replies.h"
#include "offergate/codec/application_json.h"
#include "offergate/net/secrets.h"
#include "ownership.h"
#include "pool_status.h"
#include "previews.h"
#include "routes.h"

namespace offergate::http {
namespace {

// Proxies and clients commonly give up after 30 s.
constexpr Duration kLongestWaitForDeletion = 20s;
constexpr Duration kDeletionPoll = 50ms;
// In this time a JobManager notices a jar that has just been replaced, and reports it.
constexpr Duration kWaitForChangedJar = 500ms;

net::Response reply_with(const Exchange& exchange, const ApplicationPage& page, int status,
                         Duration wait_for_output = 0s) {
  net::Response response =
      json_response(applications_to_json(exchange, page, wait_for_output).at("applications").at(0), status);
  response.headers["ETag"] = etag_of(page.applications.items.at(0));
  return response;
}

void check_application_etag(const Exchange& exchange, const Core& core) {
  exchange.check_if_match("application", [&] { return etag_of(core.application(exchange.id())); });
}

net::Response change_application(const Exchange& exchange, int status, const Command& change) {
  const Command command = [&](Core& core, const Intent& intent) {
    check_application_etag(exchange, core);
    change(core, intent);
  };
  if (exchange.is_dry_run()) return rehearse(exchange, command);
  const ApplicationPage page = exchange.write([&](Core& core) {
    command(core, exchange.intent());
    return page_of(core, {{core.application(exchange.id())}});
  });
  return reply_with(exchange, page, status);
}

ApplicationCommand command_of(const Exchange& exchange, decltype(ApplicationCommand::what) what) {
  return {exchange.id(), std::move(what), exchange.caller.name, exchange.is_forced()};
}

// Runs in the same job as the change or its preview, so that no other change comes between them.
using Precondition = std::function<void(const Core&)>;

net::Response preview_command(const Exchange& exchange, const ApplicationCommand& command,
                              const Precondition& precondition = {}) {
  const auto [preview, present] = exchange.read([&](Core& core) {
    check_application_etag(exchange, core);
    if (precondition) precondition(core);
    return std::pair(core.preview_application(command), core.application(exchange.id()));
  });
  SpecChange change{application_to_json(present.record.wanted(), Secrets::kStored),
                    application_to_json(*preview.application, Secrets::kStored)};
  if (const Versions& versions = present.record.versions;
      !versions.changed_jar.empty() && std::holds_alternative<command::Replace>(command.what)) {
    change.before["jar_digest"] = versions.current().jar_digest;
    change.after["jar_digest"] = versions.changed_jar;
  }
  net::Response response = preview_response(exchange, preview, change, describe_effect(present, preview));
  response.headers["ETag"] = etag_of(present);
  return response;
}

net::Response run_command(const Exchange& exchange, int status, decltype(ApplicationCommand::what) what,
                          const Precondition& precondition = {}) {
  const ApplicationCommand command = command_of(exchange, std::move(what));
  if (exchange.is_dry_run()) return preview_command(exchange, command, precondition);
  return change_application(exchange, status, [&](Core& core, const Intent&) {
    if (precondition) precondition(core);
    core.change_application(command);
  });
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

// A job may do without state, but only by its user's choice. `present` is null for a new application.
void check_choice_of_state(const Json& body, const ApplicationSpec& spec, const ApplicationSpec* present) {
  if (spec.is_session() || spec.keeps_state() || !body.value("upgrade", Json()).is_null()) return;
  if (present == nullptr)
    reject(
        R"(state_dir: without it, each crash or change starts the job from empty state; add it, or add "upgrade": "stateless")");
  if (present->keeps_state())
    reject(R"(state_dir: without it the job would lose its state; keep it, or add "upgrade": "stateless")");
}

// `cp job.jar ... && offergate apply` must not come out as unchanged.
void await_news_of_jar(const Exchange& exchange, const ApplicationView& present,
                       const ApplicationSpec& spec) {
  const Versions& versions = present.record.versions;
  if (present.phase != Phase::kRunning || spec != present.record.wanted() ||
      versions.current().jar_digest.empty() || !versions.changed_jar.empty())
    return;
  if (const Turns::Turn turn = exchange.services.waits.take_if_free(exchange.party()))
    std::this_thread::sleep_for(kWaitForChangedJar);
}

// "" for empty state.
std::string read_origin(const Field& field) {
  const std::string text = field.name(4096);
  return trim(text) == "empty" ? "" : within(field.path(), [&] { return state_uri(text); });
}

Deletion await_deletion(const Exchange& exchange, const std::string& identity, Deletion deletion) {
  const Turns::Turn turn = exchange.services.waits.take_if_free(exchange.party());
  // The application is about to vanish, and its owner has been checked.
  Exchange unconfined = exchange;
  unconfined.subject = Subject::kNone;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitForDeletion;
  while (turn && deletion.progress == Deletion::Progress::kUnderWay &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(kDeletionPoll);
    deletion = unconfined.read([&](Core& core) { return core.deletion(exchange.id(), identity); });
  }
  return deletion;
}

}  // namespace

net::Response list_applications(const Exchange& exchange) {
  const PageQuery query = exchange.page();
  return json_response(applications_to_json(
      exchange, exchange.read([&](Core& core) { return page_of(core, core.applications(query)); }), 0s));
}

net::Response get_application(const Exchange& exchange) {
  return reply_with(
      exchange, exchange.read([&](Core& core) { return page_of(core, {{core.application(exchange.id())}}); }),
      200, kWaitForOutput);
}

net::Response list_versions(const Exchange& exchange) {
  return json_response(versions_to_json(
      exchange, exchange.read([&](Core& core) { return core.application(exchange.id()).record; })));
}

net::Response create_application(const Exchange& exchange) {
  const Json body = exchange.body();
  const Field whole(body, "");
  const Ownership ownership(exchange, whole);
  ApplicationSpec spec = read_application(whole);
  if (spec.id.empty()) spec.id = "application-" + net::random_hex(5);
  const CompiledApplication compiled = admit_for_launch(exchange, std::move(spec), ownership);
  const auto check_choice = [&](const Core& core) {
    if (core.spec_of_application(compiled.spec->id) == nullptr)
      check_choice_of_state(body, *compiled.spec, nullptr);
  };
  if (exchange.is_dry_run()) {
    const Preview preview = exchange.read([&](Core& core) {
      check_choice(core);
      return core.preview_new_application(compiled, exchange.caller.name, ownership.demanded());
    });
    return preview_response(exchange, preview, {.after = {{"id", compiled.spec->id}}},
                            describe_turnover(preview));
  }
  const std::string files_key = net::random_hex(16);
  bool created = false;
  const ApplicationPage page = exchange.write([&](Core& core) {
    check_choice(core);
    created = core.create_application(compiled, files_key, exchange.caller.name, ownership.demanded());
    return page_of(core, {{core.application(compiled.spec->id)}});
  });
  net::Response response = reply_with(exchange, page, created ? 201 : 200);
  response.headers["Location"] = "applications/" + compiled.spec->id;
  return response;
}

net::Response replace_application(const Exchange& exchange) {
  Json body = exchange.body();
  const ApplicationView present = exchange.read([&](Core& core) { return core.application(exchange.id()); });
  if (exchange.has_mask())
    unmask_file_conf(body, application_to_json(present.record.wanted(), Secrets::kStored));
  const Field whole(body, "");
  ApplicationSpec spec = read_application(whole);
  exchange.take_id(spec.id);
  const CompiledApplication compiled =
      admit_for_launch(exchange, std::move(spec), Ownership(exchange, whole, present.record.owner));
  await_news_of_jar(exchange, present, *compiled.spec);
  return run_command(exchange, 200, command::Replace{compiled}, [&](const Core& core) {
    check_choice_of_state(body, *compiled.spec, core.spec_of_application(exchange.id()).get());
  });
}

net::Response patch_application(const Exchange& exchange) {
  const Json body = exchange.body();
  const Field whole(body, "");
  if (const std::optional<std::string> owner = read_next_owner(exchange, whole)) {
    return change_application(exchange, 200, [&](Core& core, const Intent& intent) {
      core.hand_over_application(exchange.id(), *owner, intent);
    });
  }
  command::Patch patch;
  Fields(whole)
      .on("parallelism",
          [&](const Field& field) {
            patch.parallelism = static_cast<int>(field.integer(1, kLargestParallelism));
          })
      .on("suspended", [&](const Field& field) { patch.suspended = field.boolean(); })
      .finish();
  if (!patch.parallelism && !patch.suspended)
    reject("parallelism: there is nothing to change; send parallelism, suspended or both");
  return run_command(exchange, 200, patch);
}

net::Response delete_application(const Exchange& exchange) {
  const ApplicationCommand command = command_of(exchange, command::Delete{});
  if (exchange.is_dry_run()) return preview_command(exchange, command);
  std::string identity;
  const Deletion begun = exchange.write([&](Core& core) {
    check_application_etag(exchange, core);
    identity = core.application(exchange.id()).record.identity;
    core.change_application(command);
    return core.deletion(exchange.id(), identity);
  });
  const Deletion deletion = await_deletion(exchange, identity, begun);
  if (deletion.progress == Deletion::Progress::kCalledOff)
    refuse(Refusal::Kind::kConflict,
           "force: the job runs on, because its savepoint failed: {}; to delete it without one, add --force "
           "or ?force=true",
           deletion.error);
  const bool is_done = deletion.progress == Deletion::Progress::kDone;
  Json reply{{"id", exchange.id()}, {"deleted", is_done}};
  if (!deletion.savepoint.empty()) reply["savepoint"] = deletion.savepoint;
  return json_response(reply, is_done ? 200 : 202);
}

net::Response take_savepoint(const Exchange& exchange) {
  const Json body = exchange.body();
  const Field whole(body, "");
  Fields(whole).finish();
  return change_application(
      exchange, 202, [&](Core& core, const Intent& intent) { core.take_savepoint(exchange.id(), intent); });
}

net::Response restart_application(const Exchange& exchange) {
  const Json body = exchange.body();
  const Field whole(body, "");
  command::Restart restart;
  Fields(whole).on("from", [&](const Field& field) { restart.from = read_origin(field); }).finish();
  const std::string owner =
      exchange.read([&](Core& core) { return core.owner_of_application(exchange.id()); });
  Ownership(exchange, whole, owner).check_origin("from", restart.from.value_or(""));
  // It cannot wait for room, so it must know of it.
  if (restart.from) exchange.offer_view();
  return run_command(exchange, 202, restart);
}

net::Response roll_back_application(const Exchange& exchange) {
  const Json body = exchange.body();
  const Field whole(body, "");
  std::optional<int> number;
  std::optional<std::string> from;
  bool is_from_its_savepoint = false;
  Fields(whole)
      .on("version", [&](const Field& field) { number = static_cast<int>(field.integer(1, 1'000'000'000)); })
      .on("from",
          [&](const Field& field) {
            is_from_its_savepoint = field.json() == "savepoint";
            if (!is_from_its_savepoint) from = read_origin(field);
          })
      .finish();
  const auto [target, owner] = exchange.read([&](Core& core) {
    return std::pair(core.rollback_target(exchange.id(), number), core.owner_of_application(exchange.id()));
  });
  if (is_from_its_savepoint && target.savepoint.empty())
    refuse(Refusal::Kind::kConflict,
           "from: version {} was stopped without a savepoint, or that is no longer kept; name a path, or "
           "leave this out",
           target.number);
  const Ownership ownership(exchange, whole, owner);
  ownership.check_origin("from", from.value_or(""));
  if (is_from_its_savepoint) from = target.savepoint;
  return run_command(
      exchange, 202,
      command::RollBack{target.number, admit_for_launch(exchange, *target.spec, ownership), from});
}

}  // namespace offergate::http
