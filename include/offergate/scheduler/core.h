#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "offergate/model/job_report.h"
#include "offergate/model/protocol.h"
#include "offergate/placement/demand_history.h"
#include "offergate/scheduler/host_view.h"
#include "offergate/scheduler/preview.h"
#include "offergate/scheduler/settings.h"
#include "offergate/scheduler/views.h"

namespace offergate {

// What the core wants done, in this order: commit `changes`, then subscribe and send `calls`.
// If the commit fails, the core is ahead of the store and must be built again from it.
struct Output {
  Changes changes;
  std::optional<std::string> subscribe_as;  // A framework id, or "" for a new one.
  std::vector<Call> calls;
  bool has_more = false;  // A round did only part of its work, so settle() should come again without a pause.
};

// The scheduler: pools, workers, held offers and timers. It has no socket, file, thread or clock, and one
// thread must own it. Feed it any number of inputs, then call settle().
//
// A command that cannot be done throws Refusal and changes nothing. `actor` is the name of the token. A
// command that takes an Intent is also its own dry run, whose return value then means nothing.
class Core {
 public:
  // `settings` must outlive the core. `seed` feeds the random part of worker ids.
  Core(const SchedulerSettings& settings, StoredState stored, uint64_t seed, Time now);
  ~Core();
  Core(const Core&) = delete;
  Core& operator=(const Core&) = delete;

  // `now` never goes back. Timers are as exact as calls to this and settle() are frequent.
  void set_time(Time now);
  // The gateway's process has stood still, so the time until now counts against nobody.
  void note_pause();
  // For a core that is only read, because nothing can be stored. Its views then give that as the cause.
  void note_storage_fault(const std::string& problem);
  void handle(Event event);
  Output settle();
  // Throws std::logic_error unless every index agrees with the records. For use after settle().
  void check_invariants() const;

  // Workers that run are left alone, even where they are now past a guarantee or a limit.
  void set_teams(std::shared_ptr<const Teams> teams);

  // False when the same pool already exists. Without `owner` it belongs to `actor`.
  bool create_pool(const CompiledSpecPtr& compiled, const std::string& files_key, const std::string& actor,
                   const std::optional<std::string>& owner = {});
  // Both take the workers along. Their usage so far stays with the earlier owner.
  void hand_over_pool(const std::string& id, const std::string& owner, const Intent& intent);
  void hand_over_application(const std::string& id, const std::string& owner, const Intent& intent);
  // Keeps the current count when the spec names none.
  void replace_pool(const CompiledSpecPtr& compiled, const Intent& intent);
  void scale_pool(const std::string& id, int count, const Intent& intent);
  void delete_pool(const std::string& id, const Intent& intent);
  void renew_lease(const std::string& id, const Intent& intent = "");
  // Also resumes a halted rollout, and lets the pool pre-empt again.
  Cleared clear_backoff(const std::string& id, const Intent& intent);
  // An empty `id` is generated. Returns the id, and false when that worker already exists.
  std::pair<std::string, bool> add_worker(const std::string& pool, const std::string& id,
                                          const Intent& intent);
  // False when it was already stopping, or had ended.
  bool stop_worker(const std::string& id, const Intent& intent);
  // Returns the id of its replacement, which is "" where Flink asks for that. Nothing on a repeat.
  std::optional<std::string> restart_worker(const std::string& id, const Intent& intent);

  // False when the same application already exists.
  bool create_application(const CompiledApplication& compiled, const std::string& files_key,
                          const std::string& actor, const std::optional<std::string>& owner = {});
  // Refuses one that has losses, unless it is forced.
  void change_application(const ApplicationCommand& command);
  void take_savepoint(const std::string& id, const Intent& intent);
  // Both refuse, as gone, a worker that is not the present JobManager of an application. That worker's id is
  // also the one `actor` that may add workers to the application.
  JobOrders report(const std::string& jobmanager, const JobReport& report);
  const std::string& application_of(const std::string& jobmanager) const;
  // For a process that has had SIGTERM. Refuses, as gone, a worker that is no longer wanted.
  bool is_drained_by_mesos(const std::string& worker) const;

  // `agent` is an id or a host name. Both return the host name. Lifting a cordon also ends a drain.
  std::string set_cordon(const std::string& agent, bool cordoned, const Intent& intent);
  std::string clear_avoidance(const std::string& agent, const Intent& intent);
  // Closes the host as a cordon does, and moves its workers as for maintenance. False when it was so already.
  bool set_drain(const std::string& agent, bool drained, const Intent& intent);
  void adopt_orphan(const std::string& id, const std::string& pool, const Intent& intent);
  void kill_orphan(const std::string& id, const Intent& intent);
  // After "removed" it takes a new framework id; after "failed over" it takes the old one back.
  void register_again(const Intent& intent);
  void tear_down(const std::string& framework_id, const Intent& intent);
  // Voids the URLs of files and the credentials of REST ports that were given out so far.
  void rotate_access_key(const std::string& key, const Intent& intent);
  // Someone reads the offer view. True while a view that is too old to show is being refreshed.
  bool note_viewer();
  // For a shutdown: declines what is held, and holds nothing from now on.
  void release_offers();

  // Each refuses as creating or replacing would.
  Preview preview_new_pool(const CompiledSpecPtr& compiled, const std::string& actor,
                           const std::optional<std::string>& owner = {}) const;
  Preview preview_new_application(const CompiledApplication& compiled, const std::string& actor,
                                  const std::optional<std::string>& owner = {}) const;
  Preview preview_application(const ApplicationCommand& command) const;
  // The first `most` of the pools that their owners could not create, one after another.
  std::vector<PoolRefusal> refusals_of(std::span<const CompiledSpecPtr> pools,
                                       std::span<const std::string> owners, size_t most) const;

  // Those that take an id refuse an unknown one.
  PoolView pool(const std::string& id) const;
  Page<PoolView> pools(const PageQuery& query) const;
  std::vector<CompiledSpecPtr> blueprints(bool with_workers_only) const;
  ApplicationView application(const std::string& id) const;
  // What the credential of its REST port is made from.
  std::string access_salt_of(const std::string& application) const;
  Page<ApplicationView> applications(const PageQuery& query) const;
  std::vector<ApplicationFigures> application_figures() const;
  // Null for an unknown id.
  std::shared_ptr<const ApplicationSpec> spec_of_application(const std::string& id) const;
  // That version, or else the last good one.
  Version rollback_target(const std::string& id, std::optional<int> number) const;
  Deletion deletion(const std::string& id, const std::string& identity) const;
  WorkerView worker(const std::string& id) const;
  Page<WorkerView> workers(const WorkerFilter& filter, const PageQuery& query) const;
  // What the agents may still be fetching files for. Both are empty unless such a launch is under way.
  std::optional<TaskLaunch> launch_of(const std::string& worker_id) const;
  LaunchingSpecs launching_specs(const std::string& pool_id) const;
  Page<Orphan> orphans(const PageQuery& query) const;
  // Without `after`, the newest ones. Always oldest first.
  EventPage events(std::optional<uint64_t> after, size_t limit, const EventFilter& filter = {}) const;
  // With the hosts that are drained.
  std::vector<std::string> cordons() const;
  // How many workers are left on each host that is drained.
  std::map<std::string, int> drains() const;
  HostView host(const std::string& agent) const;
  // Also for a name that nothing is known of.
  HostView host_named(const std::string& hostname) const;
  ClusterView cluster() const;
  PlanningView planning_view() const;
  const std::string& owner_of_pool(const std::string& id) const;
  const std::string& owner_of_worker(const std::string& id) const;
  const std::string& owner_of_application(const std::string& id) const;
  // Null unless that owner has one with this id.
  std::shared_ptr<const PoolSpec> pool_of_owner(const std::string& id, const std::string& owner) const;
  std::optional<Versions> versions_of_owner(const std::string& id, const std::string& owner) const;
  // Of the application in whose state_dir that URI lies.
  std::optional<std::string> owner_of_state(const std::string& uri) const;
  TeamsView teams() const;
  Time now() const;
  const LinkView& link() const;
  StatusView status() const;
  const DemandHistory& history() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace offergate
