#include <SQLiteCpp/Database.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "base/expect_refusal.h"
#include "offergate/store/store.h"
#include "store/sample_state.h"
#include "support/temporary_folder.h"

namespace offergate {
namespace {

namespace fs = std::filesystem;

// While it lives, no write to a file succeeds.
class FullDisk {
 public:
  FullDisk() : on_signal_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit none{0, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &none);
  }
  ~FullDisk() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, on_signal_);
  }
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;

 private:
  void (*on_signal_)(int);
  rlimit before_{};
};

class Storing : public testing::Test {
 protected:
  void run_sql(const char* sql) const {
    SQLite::Database(file_.string(), SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE).exec(sql);
  }
  std::string bytes() const {
    std::ifstream file(file_, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }
  void store_sample() const { Store(data_).commit(sample_state()); }

  void expect_refused_and_untouched(const char* words) const {
    const std::string before = bytes();
    EXPECT_REFUSAL(words, Store(data_).load());
    EXPECT_TRUE(bytes() == before);
  }

  // The files as a kill would leave them, with the commits still in the log.
  void leave_as_after_a_kill() const {
    Store store(folder_.path() / "killed");
    store.commit(sample_state());
    fs::copy(folder_.path() / "killed", data_);
  }

  void expect_private_files() const {
    for (const auto& entry : fs::directory_iterator(data_))
      EXPECT_EQ(entry.status().permissions(), fs::perms::owner_read | fs::perms::owner_write) << entry.path();
  }

  TemporaryFolder folder_;
  fs::path data_ = folder_.path() / "a folder?";
  fs::path file_ = data_ / "offergate.db";
};

TEST_F(Storing, OpensTheFixtureOfEverySchemaVersion) {
  for (int version = 1; version <= Store::kSchemaVersion; ++version) {
    SCOPED_TRACE(version);
    fs::remove_all(data_);
    fs::create_directory(data_);
    fs::copy(OFFERGATE_TEST_DATA "/store-v" + std::to_string(version) + ".db", file_);
    expect_state(Store(data_).load(), sample_state(version));
    expect_state(Store(data_).load(), sample_state(version));
  }
}

TEST_F(Storing, AnApplicationOfAnEarlierFormatIsWrittenBackWhole) {
  fs::create_directory(data_);
  fs::copy(OFFERGATE_TEST_DATA "/store-v6.db", file_);
  {
    Store store(data_);
    store.commit({.applications = store.load().applications});
  }
  expect_state(Store(data_).load(), sample_state(6));
}

TEST_F(Storing, AnEarlierFormatTellsItsLineOfDescent) {
  const auto opened_with = [&](const std::string& changes) {
    fs::remove_all(data_);
    fs::create_directory(data_);
    fs::copy(OFFERGATE_TEST_DATA "/store-v6.db", file_);
    run_sql(("UPDATE applications SET progress = json_set(progress, " + changes + ")").c_str());
    return Store(data_).load().applications.at(0);
  };
  Lineage expected{.dir = "s3://state/old",
                   .run = 6,
                   .origin = "s3://state/a",
                   .is_unrecorded = true,
                   .newest = {"s3://state/b", 7, 8, true}};
  EXPECT_EQ(opened_with("'$.asked', NULL, '$.latest_dir_run', 6").lineage, expected);
  // Run 6 was told to start from other state, which did not fit.
  std::tie(expected.run, expected.origin) = std::tuple(5, "s3://state/b");
  EXPECT_EQ(opened_with("'$.asked', NULL, '$.latest_dir_run', 5").lineage, expected);
  expected.request = {"s3://named", 6};
  EXPECT_EQ(opened_with("'$.asked', 's3://named', '$.asked_run', 0, '$.latest_dir_run', 5").lineage,
            expected);
  EXPECT_EQ(opened_with("'$.asked', NULL, '$.stage', 'finished', '$.run', 7").stage, Stage::kStopped);
  EXPECT_EQ(opened_with("'$.asked', NULL, '$.stage', 'finished', '$.run', 8").stage, Stage::kFinished);
}

TEST_F(Storing, AMemberThatIsNotStoredKeepsItsDefault) {
  store_sample();
  run_sql("UPDATE applications SET progress = json_remove(progress, '$.room', '$.lineage.fit')");
  Changes expected = sample_state();
  expected.applications[0].room = {};
  expected.applications[0].lineage.fit = Fit::kReport;
  expect_state(Store(data_).load(), expected);
}

TEST_F(Storing, ASpecThatARequestCouldNotBringStillOpens) {
  Changes state = sample_state();
  PoolSpec pool = *state.pools[0].spec;
  std::tie(pool.id, pool.priority) = std::tuple("Not An Id", 2'000'000);
  pool.flink->jobmanager = "jm:0";
  pool.env["A=B"] = "x";
  state.pools[0].spec = std::make_shared<const PoolSpec>(pool);
  ApplicationSpec application = state.applications[0].wanted();
  std::tie(application.parallelism, application.state_dir) = std::tuple(1'000'000, "no path");
  application.taskmanager.placement.gang = true;
  state.applications[0].versions.wanted.spec = std::make_shared<const ApplicationSpec>(application);
  Store(data_).commit(state);
  run_sql("UPDATE specs SET spec = json_set(spec, '$.no_longer_known', 1)");
  expect_state(Store(data_).load(), state);
}

TEST_F(Storing, AnApplicationThatIsMadeAgainInheritsNoVersions) {
  Changes state = sample_state();
  Store store(data_);
  store.commit(state);
  ApplicationRecord& application = state.applications[0];
  application.identity = "job-another";
  Versions& versions = application.versions;
  versions.wanted = versions.deployed = versions.good;
  versions.history.resize(1);
  store.commit({.applications = state.applications});
  expect_state(store.load(), state);
}

TEST_F(Storing, AnEmptiedFileIsNoFirstStart) {
  store_sample();
  fs::resize_file(file_, 0);
  expect_refused_and_untouched("is empty");
  fs::remove(file_);
  std::ofstream(file_.string() + ".new") << "left by a crash";
  EXPECT_TRUE(Store(data_).load().pools.empty());
}

TEST_F(Storing, AChangeOfCountLeavesTheSpecsRowAlone) {
  Changes state = sample_state();
  Store store(data_);
  store.commit(state);
  run_sql("CREATE TRIGGER guard BEFORE INSERT ON specs BEGIN SELECT RAISE(ABORT, 'rewritten'); END");
  ++state.pools[0].count;
  store.commit({.pools = {state.pools[0]}});
  expect_state(store.load(), state);
  state.pools[0].spec = sample_spec();
  EXPECT_ANY_THROW(store.commit({.pools = {state.pools[0]}}));
}

TEST_F(Storing, AnApplicationsProgressLeavesItsSpecsAloneUntilItIsRemoved) {
  Changes state = sample_state();
  Store store(data_);
  store.commit(state);
  run_sql(
      "CREATE TRIGGER guard BEFORE INSERT ON application_specs BEGIN SELECT RAISE(ABORT, 'rewritten'); END;"
      "CREATE TRIGGER guard2 BEFORE INSERT ON application_versions BEGIN SELECT RAISE(ABORT, 'rewritten'); "
      "END");
  state.applications[0].lineage.request.reset();
  store.commit({.applications = state.applications});
  expect_state(store.load(), state);
  store.commit({.removed_applications = {"job"}});
  EXPECT_TRUE(store.load().applications.empty());
}

TEST_F(Storing, NoFileKeepsASpecThatWasReplacedOrDeleted) {
  const auto is_on_disk = [&](const char* text) {
    return std::ranges::any_of(fs::directory_iterator(data_), [&](const fs::directory_entry& entry) {
      std::ifstream file(entry.path(), std::ios::binary);
      return std::string(std::istreambuf_iterator<char>(file), {}).find(text) != std::string::npos;
    });
  };
  const auto with_secret = [](const char* secret) {
    PoolSpec spec{{.role = "*", .memory = kMiB, .argv = {"true"}}, "p"};
    // It takes pages of its own.
    spec.env["KEY"] = std::string(20'000, 'x') + secret;
    return Changes{.pools = {{std::make_shared<const PoolSpec>(spec), 1}}};
  };
  Store store(data_);
  store.commit(with_secret("hush-1"));
  store.scrub();
  EXPECT_TRUE(is_on_disk("hush-1"));
  store.commit(with_secret("hush-2"));
  store.scrub();
  EXPECT_FALSE(is_on_disk("hush-1"));
  {
    SQLite::Database reader(file_.string());
    reader.exec("BEGIN; SELECT * FROM specs");
    store.commit({.removed_pools = {"p"}});
    store.scrub();
  }
  EXPECT_TRUE(is_on_disk("hush-2"));
  store.scrub();
  EXPECT_FALSE(is_on_disk("hush-2"));
}

TEST_F(Storing, HasEveryCommitAfterAKill) {
  leave_as_after_a_kill();
  ASSERT_GT(fs::file_size(data_ / "offergate.db-wal"), 0U);
  expect_state(Store(data_).load());
}

TEST_F(Storing, KeepsASecondGatewayOut) {
  Store first(data_);
  EXPECT_REFUSAL("another gateway is using the data folder", Store{data_});
  first.commit(sample_state());
  expect_state(first.load());
}

TEST_F(Storing, NamesAFolderThatCannotBeMade) {
  EXPECT_REFUSAL("cannot create the data folder", Store(folder_.write("file", "") / "data"));
}

TEST_F(Storing, RefusesAFileThatIsNoDatabase) {
  folder_.write("a folder?/offergate.db", "These are my notes.\n");
  expect_refused_and_untouched("is damaged");
}

TEST_F(Storing, RefusesADatabaseThatIsCutShortOrOverwritten) {
  store_sample();
  const std::string whole = bytes();
  for (const std::string& damaged :
       {whole.substr(0, whole.size() / 2), std::string(whole).replace(8192, 4096, 4096, 'x')}) {
    folder_.write("a folder?/offergate.db", damaged);
    expect_refused_and_untouched("was left as it is; restore a backup");
  }
}

TEST_F(Storing, RefusesADatabaseThatLacksATable) {
  store_sample();
  run_sql("DROP TABLE events");
  expect_refused_and_untouched("is damaged");
}

TEST_F(Storing, TakesOverTheKeyOfAnEarlierReleaseAlsoIntoABackup) {
  folder_.write("a folder?/files.key", "earlier");
  fs::copy(OFFERGATE_TEST_DATA "/store-v1.db", file_);
  Store::back_up(data_, folder_.path() / "backup.db");
  EXPECT_EQ(
      SQLite::Database((folder_.path() / "backup.db").string()).execAndGet("PRAGMA user_version").getInt(),
      1);
  Store::restore(folder_.path() / "backup.db", folder_.path() / "restored");
  EXPECT_EQ(Store(folder_.path() / "restored").secret("fresh"), "earlier");
  EXPECT_EQ(Store(data_).secret("fresh"), "earlier");
}

TEST_F(Storing, RefusesAnotherProgramsDatabase) {
  fs::create_directory(data_);
  run_sql("CREATE TABLE songs (title); PRAGMA user_version = 1");
  expect_refused_and_untouched("is not an offergate database");
}

TEST_F(Storing, RefusesANewerSchemaAlsoWhenOnlyTheLogSaysSo) {
  const fs::path newer = folder_.path() / "newer";
  Store(newer).commit(sample_state());
  SQLite::Database database((newer / "offergate.db").string(), SQLite::OPEN_READWRITE);
  database.exec("PRAGMA user_version = 99");
  fs::copy(newer, data_);
  expect_refused_and_untouched("has schema version 99, newer than");
}

TEST_F(Storing, AFailedCommitLeavesNothingAndCanBeRepeated) {
  Store store(data_);
  int failures = 0;
  {
    // The test's own output may be a file too, so nothing is reported from in here.
    const FullDisk full;
    for (const auto& write :
         std::vector<std::function<void()>>{[&] { store.commit(sample_state()); }, [&] { store.probe(); }}) {
      try {
        write();
      } catch (const std::exception&) {
        ++failures;
      }
    }
  }
  EXPECT_EQ(failures, 2);
  store.probe();
  EXPECT_TRUE(store.load().pools.empty());
  store.commit(sample_state());
  expect_state(store.load());
}

TEST_F(Storing, IsBackedUpWhileOpen) {
  const fs::path running = folder_.path() / "running";
  Store store(running);
  store.commit(sample_state());
  fs::create_directory(data_);
  Store::back_up(running, file_);
  expect_private_files();
  store.commit({.removed_pools = {"train"}});
  EXPECT_REFUSAL("exists; name a new file", Store::back_up(running, file_));
  expect_state(Store(data_).load());
}

TEST_F(Storing, LeavesNoFileWhenABackupFails) {
  EXPECT_REFUSAL("cannot back up", Store::back_up(data_, folder_.path() / "backup.db"));
  EXPECT_TRUE(fs::is_empty(folder_.path()));
}

TEST_F(Storing, DoesNotReplayAKilledGatewaysLogIntoARestoredBackup) {
  const fs::path earlier = folder_.path() / "earlier";
  Store(earlier).commit({.framework = FrameworkRecord{"earlier"}});
  leave_as_after_a_kill();
  Store::back_up(earlier, folder_.path() / "backup.db");
  fs::copy(folder_.path() / "backup.db", file_, fs::copy_options::overwrite_existing);
  expect_refused_and_untouched("remove the log too");
  fs::remove(data_ / "offergate.db-wal");
  EXPECT_EQ(Store(data_).load().framework.id, "earlier");
}

TEST_F(Storing, IsReadableByItsOwnerOnlyEvenAfterACarelessRestore) {
  for (int start = 0; start < 2; ++start) {
    Store store(data_);
    store.commit(sample_state());
    expect_private_files();
    fs::permissions(file_, fs::perms::all);
  }
}

TEST_F(Storing, StaysBoundedWhileWorkersAgentsAndEventsComeAndGo) {
  uint64_t serial = 0;
  std::vector<std::string> previous;
  const auto size_after_churn = [&](int rounds) {
    {
      Store store(data_);
      for (int round = 0; round < rounds; ++round) {
        Changes changes{.removed_workers = std::exchange(previous, {})};
        for (size_t back = 0; back < changes.removed_workers.size(); ++back)
          changes.removed_events.push_back(serial - back);
        for (int i = 0; i < 250; ++i) {
          const std::string& id = previous.emplace_back(std::to_string(++serial + 100'000));
          changes.workers.push_back(
              {.id = id,
               .serial = serial,
               .agent = std::make_shared<const AgentInfo>(AgentInfo{id, std::string(100, 'h')})});
          changes.events.push_back({.number = serial, .message = std::string(100, 'm')});
        }
        store.commit(changes);
        store.probe();
      }
      EXPECT_EQ(store.load().workers.size(), 250U);
    }
    return fs::file_size(file_);
  };
  const uintmax_t settled = size_after_churn(10);
  EXPECT_LE(size_after_churn(50), settled * 3 / 2);
}

TEST_F(Storing, StaysBoundedAcrossFrequentRestarts) {
  for (int start = 0; start < 5; ++start) {
    const auto agent = std::make_shared<const AgentInfo>(AgentInfo{std::to_string(start)});
    Store store(data_);
    store.commit({.workers = {{.id = "worker", .agent = agent}}});
    store.commit({.removed_workers = {"worker"}});
  }
  EXPECT_LE(SQLite::Database(file_.string()).execAndGet("SELECT count(*) FROM agents").getInt(), 1);
}

}  // namespace
}  // namespace offergate
