#include "offergate/store/leader_lease.h"

#include "base/expect_refusal.h"
#include "postgres_server.h"
#include "store/sample_state.h"

namespace offergate {
namespace {

class Leading : public testing::Test {
 protected:
  Leading() {
    a_.join({"a", "http://a", "", "http://a", {{"role", "flink"}}});
    b_.join({"b", "http://b", "", "http://b", {{"role", "flink"}}});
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

TEST_F(Leading, OnlyTheLeaderMigratesAndNobodyTakesANewerFormat) {
  PostgresServer::run_sql(url_, "DROP TABLE drains, secrets; UPDATE leadership SET format = 4");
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

TEST(SharedDatabase, AnotherProgramsTablesAreLeftAlone) {
  const std::string url = PostgresServer::shared().new_database();
  PostgresServer::run_sql(url, "CREATE TABLE songs (title text)");
  EXPECT_REFUSAL("has another program's table 'songs'", LeaderLease{url});
}

}  // namespace
}  // namespace offergate
