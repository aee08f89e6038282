#include "setting_effects.h"

#include "offergate/scheduler/compiled_spec.h"
#include "offergate/store/store.h"

namespace offergate::app {
namespace {

using Lines = std::vector<std::string>;

void add_effects_on_teams(const Settings& settings, const std::vector<std::string>& names,
                          const StoredState& stored, Lines& lines) {
  const Teams& teams = settings.scheduler.teams;
  const auto attempt = [&](const std::string& owner, const std::string& subject, const auto& check) {
    try {
      if (contains(names, owner))
        check(TeamRules(teams, names, owner, settings.scheduler.admission.shared_users));
    } catch (const Refusal& refusal) {
      lines.push_back(fmt::format("{} is refused: {}", subject, refusal.what()));
    }
  };
  for (const std::string& name : names) {
    const Team* team = find_team(teams, name);
    const std::string user = team != nullptr && team->users ? team->users->at(0) : "";
    attempt(name, "New work of " + quote(name),
            [&](const TeamRules& rules) { rules.check_user("user", user); });
  }
  const auto with_defaults = [&](const std::string& owner, const std::string& id, PoolSpec spec) {
    const std::string user = spec.user;
    if (const Team* team = find_team(teams, owner)) team->fill_defaults(spec);
    const std::string line = fmt::format(
        "{} would restart as the Unix user {} when it is next applied: give that user its files first",
        quote(id), quote(spec.user));
    if (spec.user != user && !contains(lines, line)) lines.push_back(line);
    return spec;
  };
  const auto try_stored = [&](const std::string& owner, const auto& spec) {
    attempt(owner, fmt::format("{} runs on, but its present spec", quote(spec.id)),
            [&](const TeamRules& rules) { rules.check(spec); });
  };
  for (const PoolRecord& pool : stored.pools) {
    if (pool.spec->application.empty())
      try_stored(pool.owner, with_defaults(pool.owner, pool.spec->id, *pool.spec));
  }
  for (const ApplicationRecord& application : stored.applications) {
    ApplicationSpec spec = application.wanted();
    spec.jobmanager = with_defaults(application.owner, spec.id, spec.jobmanager);
    spec.taskmanager = with_defaults(application.owner, spec.id, spec.taskmanager);
    try_stored(application.owner, spec);
  }
}

void add_effects_on_admission(const Admission& admission, const StoredState& stored, Lines& lines) {
  const auto try_stored = [&](const auto& spec) {
    try {
      admit(spec, admission);
    } catch (const Refusal& refusal) {
      lines.push_back(
          fmt::format("{} runs on, but its present spec is refused: {}", quote(spec.id), refusal.what()));
    }
  };
  for (const PoolRecord& pool : stored.pools) {
    if (pool.spec->application.empty()) try_stored(*pool.spec);
  }
  for (const ApplicationRecord& application : stored.applications) try_stored(application.wanted());
}

void add_effects_on_launches(const Settings& settings, const StoredState& stored, Lines& lines) {
  const LaunchSettings& launch = settings.scheduler.launch;
  const bool advertises_loopback =
      settings.guard.listens_on_loopback || contains({"0.0.0.0", "::"}, settings.server.host);
  const bool is_out_of_reach =
      !settings.has_built_in_master() && settings.advertise_url.empty() && advertises_loopback;
  for (const PoolRecord& pool : stored.pools) {
    const PoolSpec& spec = *pool.spec;
    if (launch.variables_in_tasks || !spec.application.empty() || !fetches_from_gateway(spec, launch))
      continue;
    if (is_out_of_reach)
      lines.push_back(
          fmt::format("{} runs on, but its next workers fetch from the gateway, which only agents on this "
                      "machine reach: set listen and advertise_url, or allow.variables_in_tasks",
                      quote(spec.id)));
    if (!spec.flink && !spec.env.empty() && spec.container && !spec.container->docker &&
        !spec.container->image.empty())
      lines.push_back(fmt::format(
          "{} runs on, but its next workers need /bin/sh in their image, to read their env", quote(spec.id)));
  }
}

void add_effects_on_ports(const StoredState& stored, Lines& lines) {
  for (const ApplicationRecord& application : stored.applications) {
    if (application.stage == Stage::kStarted && !application.run.guards_rest)
      lines.push_back(fmt::format(
          "{} has open ports until its next start, after which its REST clients need `offergate access {}`",
          quote(application.id()), application.id()));
  }
}

}  // namespace

std::vector<std::string> effects_on_stored_work(const Settings& settings, const http::Guard& guard) {
  Lines lines;
  StoredState stored;
  try {
    stored = Store::peek(settings.data_dir, settings.database);
  } catch (const std::exception& error) {
    lines.push_back(fmt::format("Stored work was not checked: {}", error.what()));
  }
  add_effects_on_teams(settings, guard.team_names(), stored, lines);
  add_effects_on_admission(settings.scheduler.admission, stored, lines);
  add_effects_on_launches(settings, stored, lines);
  if (guard.knows_callers() && !settings.opens_flink_ports) add_effects_on_ports(stored, lines);
  return lines;
}

}  // namespace offergate::app
