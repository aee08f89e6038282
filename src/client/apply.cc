#include <algorithm>

#include "preview.h"
#include "spec_files.h"
#include "terminal.h"
#include "waits.h"

namespace offergate::client {
namespace {

// A spec, and what the gateway says that it would do with it.
struct Step {
  const Spec& spec;
  Target target;
  Reply rehearsal;

  std::string action() const { return text_of(rehearsal.body, "action"); }
};

std::string noun_of(const Spec& spec) { return spec.is_application ? "application" : "pool"; }

Call creation_of(const Spec& spec) { return {"POST", "/v1/" + noun_of(spec) + "s", {}, spec.body}; }

Call update_of(const Spec& spec, const std::string& path, const Arguments& arguments) {
  return as_asked({"PUT", path, {}, spec.body}, arguments);
}

Step rehearse_spec(Gateway& gateway, const Spec& spec, const Arguments& arguments) {
  const Target target{spec.is_application ? Target::Kind::kApplication : Target::Kind::kPool, spec.id};
  const std::string path = within("id", [&] { return target.path(); });
  try {
    return {spec, target, rehearse(gateway, update_of(spec, path, arguments), arguments)};
  } catch (const Refusal& refusal) {
    if (refusal.kind() != Refusal::Kind::kNotFound) throw;
  }
  return {spec, target, rehearse(gateway, creation_of(spec), arguments)};
}

bool is_about_the_spec(const Refusal& refusal) {
  return refusal.kind() == Refusal::Kind::kInvalid || refusal.kind() == Refusal::Kind::kForbidden ||
         refusal.kind() == Refusal::Kind::kConflict;
}

// Shows every refusal, and then returns the exit status for them.
int rehearse_all(Gateway& gateway, const std::vector<Spec>& specs, const Arguments& arguments,
                 std::vector<Step>& steps) {
  int status = 0;
  for (const Spec& spec : specs) {
    try {
      const Step& step = steps.emplace_back(rehearse_spec(gateway, spec, arguments));
      if (!arguments.dry_run && !arguments.force &&
          note_refusal(spec.locate(step.target.name()), step.rehearsal.body))
        status = std::max(status, kFailed);
    } catch (const Refusal& refusal) {
      if (!is_about_the_spec(refusal)) throw;
      for (const std::string& message : refusal.messages()) note("offergate: " + spec.locate(message));
      status = std::max(status, refusal.kind() == Refusal::Kind::kInvalid ? kBadInput : kFailed);
    }
  }
  return status;
}

int show_steps(const std::vector<Step>& steps, const Arguments& arguments) {
  int status = 0;
  for (const Step& step : steps) {
    Json preview = step.rehearsal.body;
    if (const int own = status_of_preview(preview, arguments.force); own != 0 && status != kFailed)
      status = own;
    if (arguments.wants_json()) {
      preview["kind"] = noun_of(step.spec);
      print_json(preview, -1);
    } else {
      say(step.target.name() +
          (step.action() == "none" ? " is unchanged" : " would be " + step.action() + "d"));
      show_preview(preview);
    }
  }
  return status;
}

// Leaves the reply in the step's target. Returns "created", "updated" or "unchanged".
std::string carry_out(Gateway& gateway, Step& step, const Arguments& arguments) {
  const std::string action = step.action();
  if (action == "none" && !arguments.wants_to_wait()) return "unchanged";
  Call call{.path = step.target.path()};
  if (action == "create") call = creation_of(step.spec);
  if (action == "update") {
    call = update_of(step.spec, step.target.path(), arguments);
    call.if_match = step.rehearsal.etag;
  }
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
  if (const int status = rehearse_all(gateway, specs, arguments, steps); status != 0) return status;
  if (arguments.dry_run) return show_steps(steps, arguments);

  std::vector<Watch> watches;
  for (Step& step : steps) {
    std::string result;
    try {
      result = carry_out(gateway, step, arguments);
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
    if (result == "updated") note_consequences(step.target.name(), step.rehearsal.body);
    if (arguments.wants_to_wait())
      watches.push_back(watch_readiness(gateway, step.target, result == "updated"));
  }
  return await(gateway, watches, deadline_after(timeout));
}

}  // namespace offergate::client
