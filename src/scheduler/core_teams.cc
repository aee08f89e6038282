#include "application_change.h"
#include "application_facts.h"
#include "application_lineage.h"
#include "core_parts.h"
#include "foresight.h"
#include "growth_limits.h"

// The commands and queries for teams and owners.
namespace offergate {
namespace {

constexpr const char* kHandOverRemark = "its workers run on, and belong to ";

// A claim rests on its owner's guarantee.
void hand_over(State& state, Applier& applier, const Pool& pool, const std::string& owner) {
  applier.apply({edit(pool, [](PoolState& next) { next.claim = {}; })});
  state.records.hand_over(pool, owner);
}

std::string describe_hand_over(const std::string& from, const std::string& to) {
  return fmt::format("from {} to {}", from.empty() ? "nobody" : from, to);
}

}  // namespace

void Core::Parts::weigh_guarantees() {
  Milli guaranteed = 0;
  for (const auto& [name, team] : state.records.teams()) guaranteed += team.guaranteed_gpus * kUnit;
  Milli total = 0;
  for (auto row = state.book.rows().begin(); guaranteed > 0 && row != state.book.rows().end(); ++row) {
    if (row->second.total && row->second.confirmed) total += row->second.total->scalars().gpus;
  }
  std::string warning;
  if (state.book.is_capacity() && guaranteed > total) {
    warning = fmt::format(
        "the teams are guaranteed {} GPUs, and the cluster has {}; lower a guarantee, or some cannot be met",
        format_milli(guaranteed), format_milli(total));
  }
  if (std::exchange(state.teams_warning, warning) != warning && !warning.empty())
    state.events.add("teams.overcommitted", "", warning);
}

void Core::set_teams(std::shared_ptr<const Teams> teams) {
  State& state = parts_->state;
  if (*teams == state.records.teams()) return;
  state.records.set_teams(std::move(teams));
  state.ledger.waste.clear();
  state.reader.note_viewer();
  parts_->weigh_guarantees();
}

void Core::hand_over_pool(const std::string& id, const std::string& owner, const Intent& intent) {
  State& state = parts_->state;
  const Pool& pool = parts_->pool(id);
  refuse_part_of_application(pool);
  const bool changes = pool.owner != owner;
  if (changes && pool.compiled->gpus() > 0) check_gpus_for(state, owner, intent.actor);
  if (!goes_ahead(intent, changes, kHandOverRemark + owner) || !changes) return;
  state.events.add("pool.handed_over", id, describe_hand_over(pool.owner, owner), intent.actor);
  hand_over(state, parts_->applier, pool, owner);
}

void Core::hand_over_application(const std::string& id, const std::string& owner, const Intent& intent) {
  State& state = parts_->state;
  const Application& application = parts_->application(id);
  const bool changes = application.owner != owner;
  const std::array pools{&jobmanagers_of(state, application), &taskmanagers_of(state, application)};
  if (changes && pools[0]->compiled->gpus() + pools[1]->compiled->gpus() > 0)
    check_gpus_for(state, owner, intent.actor);
  if (!goes_ahead(intent, changes, kHandOverRemark + owner) || !changes) return;
  state.events.add("application.handed_over", id, describe_hand_over(application.owner, owner), intent.actor);
  for (const Pool* pool : pools) hand_over(state, parts_->applier, *pool, owner);
  ApplicationChange change(state, application);
  change.next.owner = owner;
  parts_->carry_out(std::move(change).finish());
}

const std::string& Core::owner_of_pool(const std::string& id) const { return parts_->pool(id).owner; }
const std::string& Core::owner_of_worker(const std::string& id) const { return parts_->worker(id).owner; }
const std::string& Core::owner_of_application(const std::string& id) const {
  return parts_->application(id).owner;
}

std::shared_ptr<const PoolSpec> Core::pool_of_owner(const std::string& id, const std::string& owner) const {
  const Pool* pool = parts_->state.records.find_pool(id);
  return pool != nullptr && pool->owner == owner ? pool->spec : nullptr;
}

std::optional<Versions> Core::versions_of_owner(const std::string& id, const std::string& owner) const {
  const Application* application = parts_->state.applications.find(id);
  if (application == nullptr || application->owner != owner) return std::nullopt;
  return application->versions;
}

std::optional<std::string> Core::owner_of_state(const std::string& uri) const {
  const Application* application = user_of_folder(parts_->state, uri, "");
  return application == nullptr ? std::nullopt : std::optional(application->owner);
}

TeamsView Core::teams() const {
  TeamsView view{parts_->state.records.allowances(), parts_->state.teams_warning};
  auto listed = std::make_shared<Teams>(*view.allowances.teams);
  std::erase_if(*listed, [](const auto& entry) { return !entry.second.is_listed; });
  view.allowances.teams = std::move(listed);
  return view;
}

Time Core::now() const { return parts_->state.now; }

}  // namespace offergate
