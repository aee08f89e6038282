#include <algorithm>

#include "spec_files.h"
#include "terminal.h"
#include "waits.h"

namespace offergate::client {
namespace {

constexpr size_t kMostHostsShown = 10;

// A spec, and what the gateway says that it would do with it.
struct Step {
  const Spec& spec;
  Target target;
  Reply rehearsal;

  std::string action() const { return text_of(rehearsal.body, "action"); }
};

std::string noun_of(const Spec& spec) { return spec.is_application ? "application" : "pool"; }

Call creation_of(const Spec& spec, const TextMap& query = {}) {
  return {"POST", "/v1/" + noun_of(spec) + "s", query, spec.body};
}

Step rehearse(Gateway& gateway, const Spec& spec, bool with_placement) {
  const Target target{spec.is_application ? Target::Kind::kApplication : Target::Kind::kPool, spec.id};
  const TextMap query{{"dry_run", with_placement ? "true" : "check"}};
  const std::string path = within("id", [&] { return target.path(); });
  std::optional<Reply> reply = gateway.find({"PUT", path, query, spec.body});
  return {spec, target, reply ? std::move(*reply) : gateway.send(creation_of(spec, query))};
}

bool is_about_the_spec(const Refusal& refusal) {
  return refusal.kind() == Refusal::Kind::kInvalid || refusal.kind() == Refusal::Kind::kForbidden ||
         refusal.kind() == Refusal::Kind::kConflict;
}

// Shows every refusal, and then returns the exit status for them.
int rehearse_all(Gateway& gateway, const std::vector<Spec>& specs, bool with_placement,
                 std::vector<Step>& steps) {
  int status = 0;
  for (const Spec& spec : specs) {
    try {
      steps.push_back(rehearse(gateway, spec, with_placement));
    } catch (const Refusal& refusal) {
      if (!is_about_the_spec(refusal)) throw;
      for (const std::string& message : refusal.messages()) note("offergate: " + spec.locate(message));
      status = std::max(status, refusal.kind() == Refusal::Kind::kInvalid ? kBadInput : kFailed);
    }
  }
  return status;
}

std::string describe_change(const Json& change) {
  const std::string path = text_of(change, "path");
  if (!change.contains("from")) return fmt::format("+ {}: {}", path, dump_json(change.at("to")));
  if (!change.contains("to")) return fmt::format("- {}: {}", path, dump_json(change.at("from")));
  return fmt::format("~ {}: {} -> {}", path, dump_json(change.at("from")), dump_json(change.at("to")));
}

void show_placements(const Json& placements) {
  std::map<std::string, std::map<std::string, int>> counts;
  for (const Json& placement : placements)
    ++counts[text_of(placement, "pool")][text_of(placement, "hostname")];
  for (const auto& [pool, hosts] : counts) {
    std::vector<std::string> parts;
    for (const auto& [host, count] : hosts) {
      if (parts.size() < kMostHostsShown) parts.push_back(fmt::format("{} on {}", count, host));
    }
    if (hosts.size() > parts.size())
      parts.push_back("and more on " + counted(std::ssize(hosts) - std::ssize(parts), "agent"));
    say(fmt::format("  Places {}: {}", pool, join(parts, ", ")));
  }
}

void show_rehearsal(const Step& step) {
  const Json& plan = step.rehearsal.body;
  const std::string action = step.action();
  say(step.target.name() + (action == "none" ? " is unchanged" : " would be " + action + "d"));
  for (const Json& change : plan.at("changes")) say("  " + describe_change(change));
  if (action != "none") say("  Effect: " + text_of(plan, "effect"));
  show_placements(plan.at("placements"));
  for (const Json& waiting : plan.at("waiting")) {
    say(fmt::format("  {} of {} would wait:", counted(waiting.at("count"), "worker"),
                    text_of(waiting, "pool")));
    for (const Json& reason : waiting.at("reasons")) say("    " + text_of(reason, "message"));
  }
  for (const Json& victim : plan.value("victims", Json::array())) {
    say(fmt::format("  Pre-empts {} of {} on {}", text_of(victim, "worker"), text_of(victim, "owner"),
                    text_of(victim, "hostname")));
  }
  for (const Json& doubt : plan.at("doubts")) say("  Doubt: " + doubt.get<std::string>());
}

int show_dry_run(const std::vector<Step>& steps, bool as_json) {
  bool waits = false;
  for (const Step& step : steps) {
    waits = waits || !step.rehearsal.body.at("waiting").empty();
    if (as_json) {
      Json plan = step.rehearsal.body;
      plan["kind"] = noun_of(step.spec);
      print_json(plan, -1);
    } else {
      show_rehearsal(step);
    }
  }
  return waits ? kSomethingWaits : 0;
}

// Leaves the reply in the step's target. Returns "created", "updated" or "unchanged".
std::string carry_out(Gateway& gateway, Step& step, bool will_wait) {
  const std::string action = step.action();
  if (action == "none" && !will_wait) return "unchanged";
  Call call{.path = step.target.path()};
  if (action == "create") call = creation_of(step.spec);
  if (action == "update") call = {"PUT", step.target.path(), {}, step.spec.body, step.rehearsal.etag};
  Reply reply = gateway.send(call);
  step.target.object = std::move(reply.body);
  step.target.etag = action == "none" ? step.rehearsal.etag : reply.etag;
  if (action == "update") return "updated";
  return reply.status == 201 ? "created" : "unchanged";
}

}  // namespace

int apply(const Arguments& arguments) {
  const Duration timeout = timeout_of(arguments);
  const std::vector<Spec> specs = read_specs(arguments.files);
  Gateway gateway(arguments.access);
  std::vector<Step> steps;
  if (const int status = rehearse_all(gateway, specs, arguments.dry_run, steps); status != 0) return status;
  if (arguments.dry_run) return show_dry_run(steps, arguments.wants_json());

  std::vector<Watch> watches;
  for (Step& step : steps) {
    std::string result;
    try {
      result = carry_out(gateway, step, arguments.wants_to_wait());
    } catch (const Refusal& refusal) {
      const auto left = &steps.back() - &step;
      for (const std::string& message : refusal.messages()) note("offergate: " + step.spec.locate(message));
      if (left > 0)
        note(fmt::format("offergate: stopped there, with {} still to apply", counted(left, "more spec")));
      return kFailed;
    }
    if (arguments.wants_json()) {
      print_json({{"kind", noun_of(step.spec)}, {"id", step.spec.id}, {"result", result}}, -1);
    } else {
      say(step.target.name() + " " + result);
    }
    if (arguments.wants_to_wait())
      watches.push_back(watch_readiness(gateway, step.target, result == "updated"));
  }
  return await(gateway, watches, deadline_after(timeout));
}

}  // namespace offergate::client
