#include "team_effects.h"

#include "offergate/store/store.h"

namespace offergate::app {

std::vector<std::string> effects_on_teams(const Settings& settings, const std::vector<std::string>& names) {
  std::vector<std::string> lines;
  const Teams& teams = settings.scheduler.teams;
  const auto attempt = [&](const std::string& owner, const std::string& subject, const auto& check) {
    try {
      if (contains(names, owner)) check(TeamRules(teams, names, owner, settings.scheduler.admission.shared_users));
    } catch (const Refusal& refusal) {
      lines.push_back(fmt::format("{} is refused: {}", subject, refusal.what()));
    }
  };
  for (const std::string& name : names) {
    const Team* team = find_team(teams, name);
    const std::string user = team != nullptr && team->users ? team->users->at(0) : "";
    attempt(name, "New work of " + quote(name), [&](const TeamRules& rules) { rules.check_user("user", user, true); });
  }
  if (names.empty()) return lines;
  StoredState stored;
  try {
    stored = Store::peek(settings.data_dir, settings.database);
  } catch (const std::exception& error) {
    lines.push_back(fmt::format("Stored work was not checked: {}", error.what()));
  }
  const auto change_to = [](const std::string& id) { return fmt::format("{} runs on, but its present spec", quote(id)); };
  for (const PoolRecord& pool : stored.pools) {
    if (pool.spec->application.empty())
      attempt(pool.owner, change_to(pool.spec->id), [&](const TeamRules& rules) { rules.check(*pool.spec, false); });
  }
  for (const ApplicationRecord& application : stored.applications)
    attempt(application.owner, change_to(application.id()), [&](const TeamRules& rules) { rules.check(application.wanted(), false); });
  return lines;
}

}  // namespace offergate::app
