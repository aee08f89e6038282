#include <SQLiteCpp/Database.h>

#include <cmath>

#include "base/expect_refusal.h"
#include "offergate/store/leader_lease.h"
#include "postgres_server.h"
#include "store/sample_state.h"

// What holds for SQLite and PostgreSQL alike. The parameter is true for PostgreSQL.
namespace offergate {
namespace {

class EitherStore : public testing::TestWithParam<bool> {
 protected:
  EitherStore() { start_afresh(); }

  void start_afresh() {
    close();
    std::filesystem::remove_all(data_);
    if (GetParam()) url_ = PostgresServer::shared().new_database();
  }
  void close() {
    store_.reset();
    if (lease_) lease_->release(epoch_);
    lease_.reset();
  }
  // As a gateway does when it starts.
  Store& open() {
    close();
    if (!GetParam()) return store_.emplace(data_);
    lease_.emplace(url_).join({.id = "gateway"});
    epoch_ = lease_->take(1h).value_or(0);
    return store_.emplace(url_, LeaderTerm{epoch_, "gateway"});
  }
  void run_sql(const char* sql) const {
    if (GetParam()) return PostgresServer::run_sql(url_, sql);
    SQLite::Database((data_ / "offergate.db").string(), SQLite::OPEN_READWRITE).exec(sql);
  }
  void back_up(const std::filesystem::path& file) const {
    GetParam() ? Store::back_up_shared(url_, file) : Store::back_up(data_, file);
  }
  void restore(const std::filesystem::path& file) const {
    GetParam() ? Store::restore_shared(file, url_) : Store::restore(file, data_);
  }
  static std::string fixture_of(int version) {
    return fmt::format("{}/store-v{}.db", OFFERGATE_TEST_DATA, version);
  }

  TemporaryFolder folder_;
  std::filesystem::path data_ = folder_.path() / "data";
  std::string url_;
  std::optional<LeaderLease> lease_;
  int64_t epoch_ = 0;
  std::optional<Store> store_;
};

INSTANTIATE_TEST_SUITE_P(, EitherStore, testing::Bool(),
                         [](const auto& kind) { return kind.param ? "PostgreSQL" : "SQLite"; });

TEST_P(EitherStore, StartsEmptyAndKeepsEveryField) {
  expect_state(open().load(), {.framework = FrameworkRecord{}, .cordons = std::vector<std::string>{}});
  open().commit(sample_state());
  expect_state(open().load());
}

TEST_P(EitherStore, TheEndedWorkersOfEveryFormatCountAsUsage) {
  const Time launch(1'700'000'003'000ms);
  for (int version = 1; version <= Store::kSchemaVersion; ++version) {
    start_afresh();
    restore(fixture_of(version));
    double gpu_seconds = 0;
    for (const auto& [key, hours] : open().usage({launch - 1h, launch + 10s, "ci"}))
      gpu_seconds += hours.gpus * 3600;
    // Four that ran for a second, and four that still do.
    EXPECT_NEAR(gpu_seconds, 4 + 4 * (version < 4 ? 10 : 9.5), 1e-6) << version;
  }
}

TEST_P(EitherStore, UsageIsClippedToItsPeriodAndOutlivesTheWorkers) {
  const Time start(1'700'000'000'000ms);
  Changes changes = sample_state();
  changes.workers.resize(3);
  changes.workers[1].launched_at = changes.workers[2].launched_at = start + 3h;
  changes.workers[2].gpus = 0;
  changes.stints = {{"ci", "old", "A100", start, start + 2h, 1000, 1'024'000, 8000},
                    {"lab", "old", "", start, start + 1h, 4000}};
  Store& store = open();
  store.commit(changes);
  const auto report = [&](UsageQuery query) {
    query.gpu_model_attribute = "gpu_model";
    std::vector<std::string> rows;
    for (const auto& [key, hours] : store.usage(query))
      rows.push_back(fmt::format("{}/{}/{} {:.2f} {:.2f} {:.2f}", key.owner, key.pool, key.gpu_model,
                                 hours.gpus, hours.cpus, hours.memory_gib));
    return join(rows, ", ");
  };
  EXPECT_EQ(report({start + 30min, start + 5h}),
            "ci// 0.00 3.00 4.00, ci//A100 12.00 1.50 1.50, ci//T4 2.00 3.00 4.00, lab// 0.00 2.00 0.00");
  EXPECT_EQ(report({start, start + 1h, "ci", true}), "ci/old/A100 8.00 1.00 1.00");
  EXPECT_EQ(report({start + 2h, start + 3h}), "");

  store.commit({.workers = {changes.workers[0]},
                .stints = {{"lab", "new", "", start + 2h, start + 3h, 1000}},
                .oldest_stint = start + 90min});
  EXPECT_EQ(report({start, start + 3h}), "ci//A100 16.00 2.00 2.00, lab// 0.00 1.00 0.00");
}

// The query looks for stints that end over a day after the period in an index of their own.
TEST_P(EitherStore, AnOldPeriodCountsEachStintOnceHoweverLateItEnded) {
  const Time since(1'700'000'000'000ms);
  const Time until = since + 2h;
  // Stints come only with a change of workers.
  Changes changes{.removed_workers = {"gone"}};
  for (const Time began : {since - 48h, since, until - 1ms, until, until + 1ms}) {
    for (const Time ended :
         {since, since + 1ms, until, until + 24h - 1ms, until + 24h, until + 24h + 1ms, until + 900h}) {
      if (began < ended)
        changes.stints.push_back({"ci", std::to_string(changes.stints.size()), "", began, ended, kUnit});
    }
  }
  Store& store = open();
  store.commit(changes);
  std::map<std::string, int64_t> expected;
  for (const Stint& stint : changes.stints) {
    const Duration inside = std::min(stint.ended, until) - std::max(stint.began, since);
    if (inside > 0ms) expected[stint.pool] = inside / 1ms;
  }
  std::map<std::string, int64_t> reported;
  for (const auto& [key, hours] : store.usage({since, until, "ci", true}))
    reported[key.pool] = std::llround(hours.cpus * 3'600'000);
  EXPECT_EQ(reported, expected);
}

TEST_P(EitherStore, ReplacesAndRemovesRows) {
  open().commit(sample_state());
  Changes expected = sample_state();
  expected.framework->tearing_down = true;
  expected.pools.pop_back();
  expected.pools[0].count = 7;
  expected.workers.pop_back();
  expected.workers[0].agent = expected.workers[1].agent;
  expected.events = {expected.events[1], {43}};
  expected.events[0].message.clear();
  expected.cordons->clear();
  // The pool "train" is removed and made again in one transaction.
  open().commit({expected.framework,
                 expected.pools,
                 {"sleep", "train"},
                 {expected.workers[0]},
                 {"train-8"},
                 {{43}},
                 {expected.events[0]},
                 {41},
                 expected.cordons});
  expect_state(open().load(), expected);
}

TEST_P(EitherStore, RefusesRowsThatMakeNoSense) {
  for (const char* sql :
       {"UPDATE specs SET spec = '{'", "UPDATE workers SET state = 'asleep'", "DELETE FROM agents"}) {
    open().commit(sample_state());
    run_sql(sql);
    EXPECT_REFUSAL("is damaged", open().load());
    start_afresh();
  }
}

TEST_P(EitherStore, ACommitThatFailsHalfwayIsUndone) {
  Store& store = open();
  Changes broken = sample_state();
  broken.cordons = {"twice", "twice"};
  EXPECT_THROW(store.commit(broken), std::exception);
  EXPECT_TRUE(store.load().workers.empty());
  broken.cordons = sample_state().cordons;
  store.commit(broken);
  expect_state(store.load());
}

TEST_P(EitherStore, RestoresTheBackupOfEveryFormat) {
  for (int version = 1; version <= Store::kSchemaVersion; ++version) {
    SCOPED_TRACE(version);
    start_afresh();
    restore(fixture_of(version));
    expect_state(open().load(), sample_state(version));
    EXPECT_EQ(open().secret("fresh"), version < 6 ? "fresh" : "0123456789abcdef");
  }
}

TEST_P(EitherStore, ItsBackupGoesIntoEither) {
  const std::filesystem::path backup = folder_.path() / "backup.db";
  Store& store = open();
  store.commit(sample_state());
  EXPECT_EQ(store.secret("first"), "first");
  back_up(backup);
  EXPECT_EQ(std::filesystem::status(backup).permissions(),
            std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
  EXPECT_REFUSAL("exists; name a new file", back_up(backup));
  Store::restore(backup, folder_.path() / "other");
  expect_state(Store(folder_.path() / "other").load());
  start_afresh();
  restore(backup);
  expect_state(open().load());
  EXPECT_EQ(open().secret("second"), "first");
}

TEST_P(EitherStore, ARestoreReplacesNothing) {
  open().commit({.cordons = std::vector<std::string>{"kept"}});
  EXPECT_REFUSAL("gateway is using", restore(fixture_of(1)));
  start_afresh();
  restore(fixture_of(2));
  EXPECT_REFUSAL("is not empty", restore(fixture_of(1)));
  EXPECT_REFUSAL("notes cannot be restored", restore(folder_.write("notes", "These are my notes.")));
  expect_state(open().load(), sample_state(2));
}

TEST_P(EitherStore, TakesOneAgentInTwoDescriptionsAndTextThatLooksLikeSql) {
  Changes state = sample_state();
  state.workers[1].agent = std::make_shared<const AgentInfo>(*state.workers[2].agent);
  state.workers[1].message = R"('); DROP TABLE workers; -- ? $$ \\x {"a",NULL})";
  state.removed_workers = {"'", "?"};
  open().commit(state);
  expect_state(open().load(), state);
}

}  // namespace
}  // namespace offergate
