#include "offergate/store/leader_lease.h"

#include <gmock/gmock.h>

#include "base/expect_refusal.h"
#include "postgres_server.h"
#include "store/sample_state.h"
#include "support/refusal.h"

namespace offergate {
namespace {

class Leading : public testing::Test {
 protected:
  Leading() {
    a_.join({"a", "http://a", "", "http://a", {{"role", "flink"}}});
    b_.join({"b", "http://b", "", "http://b", {{"role", "flink"}}});
  }
  void end_sessions() const {
    PostgresServer::run_sql(
        url_,
        "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = 'offergate'");
  }
  void let_lease_run_out() const { PostgresServer::run_sql(url_, "UPDATE leadership SET until = 1"); }

  std::string url_ = PostgresServer::shared().new_database();
  LeaderLease a_{url_};
  LeaderLease b_{url_};
};

TEST_F(Leading, OneHoldsTheLeaseUntilItEndsOrIsGivenBack) {
  EXPECT_EQ(a_.take(1h), 1);
  EXPECT_EQ(b_.take(1h), std::nullopt);
  const Leadership seen = b_.watch();
  EXPECT_EQ(std::tuple(seen.epoch, seen.url, seen.is_live), std::tuple(1, "http://a", true));
  EXPECT_EQ(seen.advertised_urls, (std::vector<std::string>{"http://b", "http://a"}));
  let_lease_run_out();
  EXPECT_EQ(b_.take(1h), 2);
  EXPECT_FALSE(a_.renew(1, 1h));
  a_.release(1);
  EXPECT_TRUE(a_.watch().is_live);
  b_.release(2);
  EXPECT_EQ(a_.take(1h), 3);
}

TEST_F(Leading, NoWriteOfAnEarlierTermIsStored) {
  Store first(url_, {a_.take(1h).value_or(0), "a"});
  first.commit(sample_state());
  // Also when the same gateway leads again, as it may after a commit in doubt.
  Store second(url_, {a_.take(1h).value_or(0), "a"});
  EXPECT_THROW(first.commit({.removed_pools = {"train"}}), DatabaseFailure);
  EXPECT_THROW(first.probe(), DatabaseFailure);
  let_lease_run_out();
  Store third(url_, {b_.take(1h).value_or(0), "b"});
  EXPECT_THROW(second.commit({.removed_workers = {"train-1"}}), DatabaseFailure);
  expect_state(third.load());
}

TEST_F(Leading, ACommitWithoutAnAnswerIsInDoubtAndTheNextTermSeesItsOutcome) {
  bool holds = true;
  Store first(url_, {a_.take(1h).value_or(0), "a", [&] { return holds; }});
  PostgresServer::run_sql(
      url_,
      "CREATE FUNCTION slowly() RETURNS trigger AS 'BEGIN PERFORM pg_sleep(1); RETURN NULL; END' "
      "LANGUAGE plpgsql; CREATE TRIGGER slow AFTER INSERT ON cordons EXECUTE FUNCTION slowly()");
  holds = false;
  EXPECT_THROW(first.commit({.cordons = std::vector<std::string>{"late"}}), CommitInDoubt);
  Store second(url_, {a_.take(1h).value_or(0), "a"});
  const std::vector<std::string> loaded = second.load().cordons;
  // This lock comes only once that commit is over, one way or the other.
  PostgresServer::run_sql(url_, "BEGIN; LOCK cordons; COMMIT");
  EXPECT_EQ(second.load().cordons, loaded);
}

// The next session may be with a replica that has the same epoch, but not the last commits.
TEST_F(Leading, ATermEndsWithItsConnection) {
  Store store(url_, {a_.take(1h).value_or(0), "a"});
  EXPECT_TRUE(a_.renew(1, 1h));
  end_sessions();
  EXPECT_THROW(store.commit(sample_state()), DatabaseFailure);
  EXPECT_FALSE(a_.renew(1, 1h));
  EXPECT_TRUE(Store(url_, {a_.take(1h).value_or(0), "a"}).load().pools.empty());
}

TEST_F(Leading, OnlyTheLeaderMigratesAndNobodyTakesANewerFormat) {
  PostgresServer::run_sql(
      url_,
      "DROP TABLE drains, secrets, application_versions; ALTER TABLE events DROP COLUMN "
      "owner; ALTER TABLE framework DROP COLUMN access_key; ALTER TABLE workers DROP COLUMN has_cluster_key; "
      "DROP INDEX long_stints_by_end; UPDATE leadership SET format = 4");
  EXPECT_THROW(Store(url_, {7, "a"}), DatabaseFailure);
  Store store(url_, {a_.take(1h).value_or(0), "a"});
  store.commit(sample_state());
  expect_state(store.load());
  PostgresServer::run_sql(url_, "UPDATE leadership SET format = 99, until = 0");
  EXPECT_EQ(b_.take(1h), std::nullopt);
  EXPECT_REFUSAL("has format 99, newer than", b_.watch());
  EXPECT_REFUSAL("has format 99, newer than", LeaderLease{url_});
}

TEST_F(Leading, OtherSettingsAreRefusedWhileAGatewayIsThere) {
  EXPECT_REFUSAL("role: the other gateways on this database have 'flink', and this one has 'spark'",
                 LeaderLease(url_).join({.id = "c", .settings = {{"role", "spark"}}}));
}

TEST_F(Leading, GatewaysThatAreOnlyCutOffKeepTheirSettings) {
  a_.take(1h);
  end_sessions();
  const Candidate other{.id = "c", .settings = {{"role", "spark"}}};
  EXPECT_REFUSAL("the other gateways", LeaderLease(url_).join(other));
  let_lease_run_out();
  end_sessions();
  LeaderLease(url_).join(other);
  EXPECT_REFUSAL("have 'spark', and this one has 'flink'", a_.watch());
}

TEST_F(Leading, AGatewayDoesNotGoOnWithAnotherDatabasesKey) {
  a_.secret("first");
  PostgresServer::run_sql(url_, "UPDATE secrets SET value = 'second'");
  end_sessions();
  EXPECT_REFUSAL("no longer the one that this gateway started on", a_.watch());
}

TEST_F(Leading, ARefusedCommitLeavesTheTermAndALaterEpochDoesNot) {
  Store store(url_, {a_.take(1h).value_or(0), "a"});
  PostgresServer::run_sql(url_, "ALTER TABLE cordons ADD CONSTRAINT never CHECK (false)");
  const Changes cordon{.cordons = std::vector<std::string>{"host"}};
  EXPECT_THROW(store.commit(cordon), StatementRefused);
  PostgresServer::run_sql(url_, "ALTER TABLE cordons DROP CONSTRAINT never");
  store.commit(cordon);
  a_.take(1h);
  try {
    store.commit(cordon);
    ADD_FAILURE() << "it was stored";
  } catch (const DatabaseFailure& failure) {
    EXPECT_EQ(dynamic_cast<const StatementRefused*>(&failure), nullptr);
  }
}

TEST_F(Leading, ReliefIsOfferedOnlyToTheTermThatHasLostTheMaster) {
  const auto seen = [&] {
    const Leadership now = b_.watch();
    return std::pair(now.has_lost_master, now.has_relief);
  };
  a_.take(1h);
  b_.offer_relief(1, 1h);
  EXPECT_EQ(seen(), std::pair(false, false));
  a_.report_master(1, true);
  EXPECT_EQ(seen(), std::pair(true, false));
  b_.offer_relief(1, 1h);
  EXPECT_EQ(seen(), std::pair(true, true));
  a_.take(1h);
  EXPECT_EQ(seen(), std::pair(false, false));
  // As a standby finds them while an earlier release leads.
  PostgresServer::run_sql(url_, "ALTER TABLE leadership DROP lost_master_in, DROP relief_until");
  EXPECT_EQ(seen(), std::pair(false, false));
}

TEST(DatabaseUrl, AParameterMayHaveAnAtSign) {
  for (const char* url :
       {"postgresql://host/db?user=me@corp", "postgresql://me:hush@host/db?application_name=a@b",
        "postgresql:///db?user=me@corp&host=/run/postgresql", "postgresql://me:hu?sh@host/db"})
    EXPECT_NO_THROW(check_database_url(url)) << url;
  // libpq would connect to the host "corp".
  EXPECT_REFUSAL("write it as %40", check_database_url("postgresql://host?user=me@corp"));
}

TEST(DatabaseUrl, NoRefusalShowsThePassword) {
  for (const char* url :
       {"postgresql://role:hush/db", "postgresql://role:hush@x@host/db", "postgresql://role:hush/x@host/db",
        "postgresql://role:hush%@host/db", "postgresql://role:hush/x?y@host/db", "host=db password=hush"}) {
    const std::string message = refusal_of([&] { check_database_url(url); });
    EXPECT_THAT(message, testing::AllOf(testing::HasSubstr("URL"), testing::Not(testing::HasSubstr("hush"))))
        << url;
  }
}

TEST(SharedDatabase, ATableThatAnotherRoleAddsLaterStopsNobody) {
  const std::string url = PostgresServer::shared().new_database();
  PostgresServer::run_sql(url,
                          "CREATE ROLE plain LOGIN; DO $$ BEGIN EXECUTE 'GRANT ALL ON SCHEMA ' || "
                          "current_schema() || ' TO plain'; END $$");
  const std::string as_plain = url + "&user=plain";
  const LeaderLease first(as_plain);
  PostgresServer::run_sql(url, "CREATE TABLE heartbeat (time int)");
  EXPECT_NO_THROW(LeaderLease{as_plain});
  PostgresServer::run_sql(url, "REVOKE DELETE ON workers FROM plain");
  EXPECT_REFUSAL("role 'plain' lacks a privilege on the table 'workers'", LeaderLease{as_plain});
}

TEST(SharedDatabase, AnotherProgramsTablesAreLeftAlone) {
  const std::string url = PostgresServer::shared().new_database();
  PostgresServer::run_sql(url, "CREATE TABLE songs (title text)");
  EXPECT_REFUSAL("has another program's table 'songs'", LeaderLease{url});
}

}  // namespace
}  // namespace offergate
