#pragma once

#include <gtest/gtest.h>

#include <tuple>
#include <utility>

#include "offergate/model/records.h"

namespace offergate {

inline std::shared_ptr<const PoolSpec> sample_spec(int version = 4) {
  WorkerSpec worker{
      .role = "flink",
      .cpus = 1.5,
      .gpus = 1,
      .memory = 2048 * kMiB,
      .disk = 10 * kMiB,
      .resources = {{"network", 100.5}},
      .flink = FlinkSpec{"jm.example:6123",
                         2,
                         WorkerSizes{1, 2, 3, 4},
                         {{"s3.secret-key", "a"}},
                         {{"in.file", "b"}},
                         "/srv/flink",
                         "/srv/java"},
      .ports = {{"debug", 31005}},
      .placement = {"pack", {{"gpu_model", "IS", "T4"}}, "rack:r1", true},
      .env = {{"A", "é\n"}},
      .labels = {{"team", "ml"}},
      .user = "etl",
      .uris = {{"https://files.example/x", "x", true, false, true}},
      .files = {"keytab"},
      .container = Container{true, "flink:2.2", true, {{"/data", "/in", true}}, {{"shm-size", "1g"}}},
      .kill_grace = 5s};
  if (version >= 2) worker.health_check = {HealthCheck::Kind::kHttp, "debug", "/ping", {}, 1s, 2s, 3s, 4};
  worker.placement.restart_together = version >= 2;
  return std::make_shared<const PoolSpec>(
      PoolSpec{worker, "train", 2, -5, Restart::kNever, true, 10min, 90s, 1h, 3, "", version >= 4});
}

inline ApplicationRecord sample_application(Time time) {
  const auto version = [](int number) {
    ApplicationSpec spec{
        {"/job.jar", "Job", {"--n", std::to_string(number)}, 4, "s3://state/job", {{"s3.secret-key", "a"}}},
        "job",
        Upgrade::kCheckpoint,
        true,
        1s,
        2s,
        {3s, 4, true}};
    spec.jobmanager = {{.role = "flink", .cpus = 1, .flink = FlinkSpec{.home = "/srv/flink"}}};
    spec.taskmanager = {
        {.role = "gpu", .gpus = 2, .flink = FlinkSpec{.slots = 3, .file_conf = {{"in.file", "b"}}}}};
    return NumberedSpec{number, std::make_shared<const ApplicationSpec>(std::move(spec))};
  };
  const NumberedSpec wanted = version(3);
  const NumberedSpec deployed = version(2);
  const NumberedSpec good = version(1);
  const auto kept = [&](const NumberedSpec& numbered, VersionOutcome outcome,
                        std::string restored_from = "") {
    return std::make_shared<const Version>(Version{numbered.number, numbered.number - 1, numbered.spec, time,
                                                   "", outcome, "", numbered == good,
                                                   std::move(restored_from)});
  };
  return {.identity = "job-18bcfe56800",
          .cluster_name = "job-18bcfe56800",
          .owner = "ci",
          .created_at = time,
          .spec_changes = 5,
          .stage = Stage::kStarted,
          .versions = {wanted,
                       deployed,
                       good,
                       4,
                       "",
                       {kept(good, VersionOutcome::kReplaced),
                        kept(deployed, VersionOutcome::kCurrent, "s3://state/a"),
                        kept(wanted, VersionOutcome::kPending)}},
          .run = {.jobmanager = "job-1",
                  .may_run = true,
                  .number = 6,
                  .restored_from = "s3://state/a",
                  .job_id = "c0ffee",
                  .listens = true,
                  .restarts = 11},
          .lineage = {.dir = "s3://state/job",
                      .run = 6,
                      .origin = "s3://state/a",
                      .is_unrecorded = true,
                      .newest = {"s3://state/a"}},
          .trial = {time + 1s, true, 10, "it failed"},
          .failures = {.in_a_row = 12, .runs_in_a_row = 12, .last = "again", .retry_at = time + 2s},
          .savepoints = {{{13, SavepointCause::kInterval, time + 3s, "s3://state/c"}},
                         Savepoint{14, SavepointCause::kUpgrade, time + 4s},
                         15,
                         time + 5s,
                         "no room",
                         {"s3://state/d"}},
          .interruption = {SavepointCause::kMove, SavepointCause::kUpgrade},
          .room = {.is_held = true,
                   .kept_agents = {"S1", "S2"},
                   .kept_since = time + 6s,
                   .taskmanagers = 16,
                   .taskmanagers_due = true}};
}

inline void add_lineage_fields(ApplicationRecord& application, Time time) {
  application.cluster_name = "job";
  Versions& versions = application.versions;
  ApplicationSpec spec = application.wanted();
  spec.retries = 7;
  versions.wanted.spec = std::make_shared<const ApplicationSpec>(std::move(spec));
  versions.changed_jar = "b0b";
  versions.edit(3, [&](Version& version) {
    version = {3,
               2,
               versions.wanted.spec,
               time + 10s,
               "ops",
               VersionOutcome::kCalledOff,
               "no savepoint",
               true,
               "s3://state/e",
               "s3://state/f",
               "abba",
               {{"0a", "count", true}, {"0b", "print"}}};
  });
  Run& run = application.run;
  std::tie(run.is_batch, run.jobs, run.parallelism) = std::tuple(true, 2, 8);
  run.checkpoints = {20, 21, "expired", true, true};
  run.new_operators = {"print"};
  application.lineage = {"s3://state/old",
                         17,
                         "s3://state/g",
                         true,
                         {"s3://state/b", 7, 8, true},
                         2,
                         time + 11s,
                         {"s3://state/job"},
                         StateRequest{"s3://state/h", 9},
                         Fit::kKeep};
  application.failures = {12,      18,     19,        {time + 12s, time + 13s},
                          "again", "boom", time + 2s, Trouble::kRestarts};
}

inline void add_teams_fields(Changes& state, Time time) {
  PoolRecord& pool = state.pools[0];
  pool.claim = {{{"S1", 2}, {"S2", 1}}, {"victim-1"}, true, 4, time + 6s, time + 7s};
  std::tie(pool.failed_claims, pool.claims_rest_until) = std::tuple(2, time + 8s);
  for (WorkerRecord& worker : state.workers) {
    std::tie(worker.preemptible, worker.grace, worker.owned_since) =
        std::tuple(worker.serial % 2 == 0, 9s, time + 3500ms);
    if (is_final(worker.state))
      state.stints.push_back(
          {"ci", "train", "T4", worker.launched_at, worker.changed_at, worker.cpus, worker.mem, worker.gpus});
  }
  std::tie(state.applications[0].interruption.preempted_at, state.applications[0].interruption.preempted) =
      std::tuple(time + 9s, "for train");
}

// Every field differs from its default and its neighbours. tests/data/store-vN.db opens as exactly this.
inline Changes sample_state(int version = 8) {
  Ranges slots;
  slots.add({1, 4});
  const auto agent =
      std::make_shared<const AgentInfo>(AgentInfo{"S1",
                                                  "gpu-1.example",
                                                  "192.0.2.7",
                                                  "eu",
                                                  "eu-1",
                                                  {{"gpu_model", Value::of_text("T4")},
                                                   {"generation", Value::of_scalar(3500)},
                                                   {"slots", Value::of_ranges(slots)},
                                                   {"licences", {Value::Kind::kSet, 0, {}, {"a", "b"}}}},
                                                  version >= 2 ? 5051 : 0});
  const auto command = std::make_shared<const PoolSpec>(
      PoolSpec{{.role = "*", .memory = kMiB, .argv = {"sleep", "60"}}, "sleep"});
  const Time time(1'700'000'000'000ms);
  Changes state{.framework = FrameworkRecord{"F-0001", "nobody", "flink", true, false},
                .pools = {{sample_spec(version), 1, 2, 3, 4, "ci", "0123abcd", time, 5, time + 1s,
                           "it's \"broken\"", true},
                          {command, 2}},
                .events = {{41, time, "pool_created", "train", "", "created", "ci", "ci"},
                           {42, time + 1ms, "worker_failed", "train", "train-6", "exit 3", "", "ci"}},
                .cordons = std::vector<std::string>{"gpu-2.example", "gpu-3.example"}};
  for (size_t i = 0; i < kWorkerStateNames.size(); ++i) {
    state.workers.push_back({"train-" + std::to_string(i),
                             "train",
                             (uint64_t{1} << 40U) + i,
                             static_cast<WorkerState>(i),
                             4,
                             i == 0 ? nullptr : agent,
                             {{"debug", 31005}, {"", 31006}},
                             1500,
                             2'048'000,
                             1000,
                             std::string("a\0\xFF", 3),
                             time + 2s,
                             time + 3s,
                             time + 4s,
                             i % 3 == 0,
                             i % 3 == 1,
                             i % 3 == 2});
  }
  if (version >= 2)
    std::tie(state.pools[0].last_failed_worker, state.pools[0].timed_out, state.pools[0].spec_version) =
        std::tuple("train-6", 1, 9);
  for (size_t i = 0; i < state.workers.size(); ++i) {
    WorkerRecord& worker = state.workers[i];
    worker.owner = "ci";
    if (worker.state == WorkerState::kRunning) worker.ready_at = worker.changed_at;
    if (worker.state == WorkerState::kFinished) worker.reason = EndReason::kCompleted;
    if (version < 2) continue;
    worker.health = static_cast<Health>(i % kHealthNames.size());
    worker.ready_at = time + 5s;
    worker.proven = i % 2 == 0;
    worker.rank = static_cast<int>(i);
    worker.reason = static_cast<EndReason>(static_cast<size_t>(EndReason::kGang) - i);
  }
  if (version >= 3) state.applications.push_back(sample_application(time));
  if (version >= 4) add_teams_fields(state, time);
  if (version >= 5) state.drains = {{"gpu-3.example", time + 6s}, {"gpu-4.example", time + 7s}};
  if (version >= 7) add_lineage_fields(state.applications[0], time);
  if (version >= 8) {
    state.framework->access_key = "89abcdef";
    state.workers[2].has_cluster_key = state.applications[0].run.guards_rest = true;
  }
  return state;
}

// The bindings stop compiling when a record gains a field, which then needs a column and a migration.
inline auto fields_of(const PoolRecord& pool) {
  const auto& [spec, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q] = pool;
  return std::tuple(*spec, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q);
}
inline auto fields_of(const WorkerRecord& worker) {
  const auto& [a, b, c, d, e, agent, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z,
               unstored_disk] = worker;
  return std::tuple(a, b, c, d, e, agent ? std::optional(*agent) : std::nullopt, f, g, h, i, j, k, l, m, n, o,
                    p, q, r, s, t, u, v, w, x, y, z);
}
inline auto fields_of(const EventRecord& event) {
  const auto& [a, b, c, d, e, f, g, h] = event;
  return std::tuple(a, b, c, d, e, f, g, h);
}

inline auto fields_of(ApplicationRecord application) {
  std::vector<ApplicationSpec> specs;
  Versions& versions = application.versions;
  for (NumberedSpec* numbered : {&versions.wanted, &versions.deployed, &versions.good})
    specs.push_back(*std::exchange(numbered->spec, nullptr));
  std::vector<Version> history;
  for (const auto& version : std::exchange(versions.history, {}))
    specs.push_back(*std::exchange(history.emplace_back(*version).spec, nullptr));
  return std::tuple(application, history, specs);
}

template <typename Record>
void expect_same(const std::vector<Record>& loaded, const std::vector<Record>& expected, const char* what) {
  ASSERT_EQ(loaded.size(), expected.size()) << what;
  for (size_t i = 0; i < loaded.size(); ++i)
    EXPECT_TRUE(fields_of(loaded[i]) == fields_of(expected[i])) << what << " " << i;
}

inline void expect_state(const StoredState& loaded, const Changes& expected = sample_state()) {
  EXPECT_EQ(loaded.framework, expected.framework);
  EXPECT_EQ(loaded.cordons, expected.cordons);
  EXPECT_EQ(loaded.drains, expected.drains.value_or(Drains()));
  expect_same(loaded.pools, expected.pools, "pool");
  expect_same(loaded.workers, expected.workers, "worker");
  expect_same(loaded.applications, expected.applications, "application");
  expect_same(loaded.events, expected.events, "event");
}

}  // namespace offergate
