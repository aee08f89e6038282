#include "team_effects.h"

#include "offergate/store/store.h"

namespace offergate::app {

std::vector<std::string> effects_on_teams(const Settings& settings, const std::vector<std::string>& names) {
  std::vector<std::string> lines;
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
  if (names.empty()) return lines;
  StoredState stored;
  try {
    stored = Store::peek(settings.data_dir, settings.database);
  } catch (const std::exception& error) {
    lines.push_back(fmt::format("Stored work was not checked: {}", error.what()));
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
  return lines;
}

}  // namespace offergate::app
