#include <map>
#include <random>
#include <set>

#include "base/expect_refusal.h"
#include "offergate/resources/agent.h"
#include "offergate/resources/aggregate.h"

namespace offergate {
namespace {

using testing::ElementsAre;

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}
  int64_t from(int64_t least, int64_t most) {
    return least + static_cast<int64_t>(random_() % static_cast<uint64_t>(most - least + 1));
  }

 private:
  std::mt19937_64 random_;
};

Resources entries_of(std::string_view terms) {
  Resources entries;
  for (const Term& term : parse_terms(terms))
    entries.push_back({term.name, term.value, std::make_shared<const Origin>(Origin{term.role})});
  return entries;
}

std::string text_of(const Resources& entries) {
  std::vector<std::string> terms;
  for (const Resource& entry : entries)
    terms.push_back(fmt::format("{}({}):{}", entry.name, entry.origin->reserved_for, entry.value.text()));
  return join(terms, ";");
}

std::vector<Cut> cut_all(const Aggregate& offer, const std::vector<Request>& requests) {
  std::vector<const Request*> pointers(requests.size());
  for (size_t i = 0; i < requests.size(); ++i) pointers[i] = &requests[i];
  return offer.cut(pointers);
}

// Every entry has an Origin of its own, by which a piece is traced back to it.
Aggregate random_offer(Dice& dice) {
  const std::vector<std::string> names{"cpus", "mem", "gpus", "network", "ports"};
  const std::vector<std::string> roles{"", "", "eng", "eng/etl"};
  Resources entries;
  for (int64_t i = dice.from(1, 20); i > 0; --i) {
    const std::string& name = names[dice.from(0, 4)];
    Ranges ports;
    ports.add({31000 + i * 10, 31000 + i * 10 + dice.from(0, 9)});
    entries.push_back({name, name == "ports" ? Value::of_ranges(ports) : Value::of_scalar(dice.from(1, 9000)),
                       std::make_shared<const Origin>(Origin{roles[dice.from(0, 3)], dice.from(0, 5) > 0})});
  }
  return Aggregate(entries);
}

// They fit together, and often use up all of something.
std::vector<Request> random_requests(const Aggregate& offer, Dice& dice) {
  std::vector<Request> requests(dice.from(1, 5));
  Amounts left = offer.scalars();
  for (Request& request : requests) {
    for (const auto& [name, amount] : left.list())
      request.scalars.add(name, std::min(amount, dice.from(0, amount * 5 / 4)));
    left -= request.scalars;
  }
  for (const Range& range : offer.ports().list()) {
    for (int64_t port = range.begin; port <= range.end; ++port) {
      const int64_t kind = dice.from(0, 4);
      if (kind > 0)
        requests[dice.from(0, std::ssize(requests) - 1)].ports.push_back(kind == 1 ? static_cast<int>(port)
                                                                                   : 0);
    }
  }
  return requests;
}

void check_cut(const Request& request, const Cut& cut, std::map<const Origin*, Resource>& left) {
  Amounts sum;
  Ranges ports;
  for (const Resource& piece : cut.pieces) {
    Resource& entry = left.at(piece.origin.get());
    ASSERT_TRUE(piece.origin->plain && piece.name == entry.name && !piece.value.empty());
    entry.value.scalar -= piece.value.scalar;
    ASSERT_GE(entry.value.scalar, 0) << "more than the entry holds";
    for (const Range& range : piece.value.ranges.list())
      ASSERT_TRUE(entry.value.ranges.contains(range)) << "a port that is not offered, or given twice";
    entry.value.ranges.remove(piece.value.ranges);
    sum.add(piece.name, piece.value.scalar);
    ports.add(piece.value.ranges);
  }
  ASSERT_EQ(sum, request.scalars);
  ASSERT_EQ(ports.count(), std::ssize(request.ports));
  ASSERT_EQ(std::set(cut.ports.begin(), cut.ports.end()).size(), request.ports.size());
  for (size_t i = 0; i < request.ports.size(); ++i)
    ASSERT_TRUE(ports.contains(cut.ports[i]) && (request.ports[i] == 0 || request.ports[i] == cut.ports[i]));
}

// Nothing was taken while an entry with a more refined reservation had some left.
void check_reserved_first(const Cut& cut, const std::map<const Origin*, Resource>& left) {
  for (const Resource& piece : cut.pieces) {
    for (const auto& [origin, entry] : left) {
      if (entry.name != piece.name || !origin->plain || entry.value.scalar == 0) continue;
      ASSERT_LE(origin->reserved_for.size(), piece.origin->reserved_for.size());
    }
  }
}

TEST(Cutting, KeepsItsPromisesOnRandomOffers) {
  for (unsigned seed = 1; seed <= 2000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    Dice dice(seed);
    const Aggregate offer = random_offer(dice);
    const std::vector<Request> requests = random_requests(offer, dice);
    const std::vector<Cut> cuts = cut_all(offer, requests);
    ASSERT_EQ(cuts.size(), requests.size());
    std::map<const Origin*, Resource> left;
    for (const Resource& entry : offer.entries()) left[entry.origin.get()] = entry;
    for (size_t i = 0; i < cuts.size(); ++i) {
      check_cut(requests[i], cuts[i], left);
      check_reserved_first(cuts[i], left);
      const Aggregate restored = offer.minus(cuts[i].pieces).plus(cuts[i].pieces);
      EXPECT_EQ(restored.scalars(), offer.scalars());
      EXPECT_EQ(restored.ports(), offer.ports());
    }
  }
}

TEST(Cutting, TakesReservedScalarsAndPortsFirst) {
  const Aggregate offer(entries_of("cpus:4;cpus(flink):2.5;ports:[31000-31009];ports(flink):[32000-32000]"));
  const Cut cut = cut_all(offer, {{{.cpus = 3000}, {0, 0}}}).at(0);
  EXPECT_EQ(text_of(cut.pieces),
            "cpus(flink):2.5;cpus():0.5;ports(flink):[32000-32000];ports():[31000-31000]");
  EXPECT_THAT(cut.ports, ElementsAre(32000, 31000));
}

TEST(Cutting, GivesAPortOnceThoughSeveralEntriesListIt) {
  const Aggregate offer(entries_of("ports(flink):[80-80];ports:[80-81]"));
  EXPECT_THAT(cut_all(offer, {{{}, {0, 0}}}).at(0).ports, ElementsAre(80, 81));
  EXPECT_THROW(cut_all(offer, {{{}, {80}}, {{}, {80}}}), std::logic_error);
}

TEST(Cutting, ThrowsRatherThanOverspend) {
  const Aggregate offer(entries_of("cpus:1;ports:[80-81]"));
  EXPECT_THROW(cut_all(offer, {{{.cpus = 500}}, {{.cpus = 501}}}), std::logic_error);
  EXPECT_THROW(cut_all(offer, {{{}, {0, 0, 0}}}), std::logic_error);
  EXPECT_THROW(cut_all(offer, {{{}, {80}}, {{}, {80}}}), std::logic_error);
}

TEST(Aggregates, OpenAReservationToItsRoleAndItsChildren) {
  const Aggregate agent(entries_of("cpus:1;cpus(eng):2;cpus(eng/etl):4;cpus(english):8"));
  const auto cpus_for = [&](const std::vector<std::string>& roles) {
    return agent.open_to(roles).scalars().cpus;
  };
  EXPECT_EQ(cpus_for({"*"}), 1000);
  EXPECT_EQ(cpus_for({"eng"}), 3000);
  EXPECT_EQ(cpus_for({"eng/etl"}), 7000);
  EXPECT_EQ(cpus_for({"english"}), 9000);
  EXPECT_EQ(cpus_for({"english", "eng"}), 11000);
}

TEST(Aggregates, NeverGoBelowZero) {
  EXPECT_EQ(text_of(Aggregate(entries_of("cpus:1;cpus(a):2")).minus(entries_of("cpus:5;mem:1")).entries()),
            "cpus(a):2");
}

TEST(RangeSets, AgreeWithAPlainSet) {
  for (unsigned seed = 1; seed <= 200; ++seed) {
    Dice dice(seed);
    Ranges ranges;
    std::set<int64_t> plain;
    for (int step = 0; step < 30; ++step) {
      const int64_t begin = dice.from(0, 40);
      const Range range{begin, begin + dice.from(-3, 8)};  // Some are backwards, and so empty.
      const bool adds = dice.from(0, 1) == 0;
      adds ? ranges.add(range) : ranges.remove(range);
      for (int64_t n = range.begin; n <= range.end; ++n) adds ? void(plain.insert(n)) : void(plain.erase(n));
      size_t runs = 0;
      for (int64_t n = 0; n < 50; ++n) {
        ASSERT_EQ(ranges.contains(n), plain.contains(n)) << "seed " << seed;
        runs += plain.contains(n) && !plain.contains(n - 1) ? 1 : 0;
      }
      ASSERT_EQ(ranges.count(), std::ssize(plain)) << "seed " << seed;
      ASSERT_EQ(ranges.list().size(), runs) << "seed " << seed;
    }
  }
}

TEST(Scalars, RoundOffersToTheNearestAndRequestsUp) {
  EXPECT_EQ(to_milli(0.1 + 0.2), 300);
  EXPECT_EQ(to_milli(1.0004), 1000);
  EXPECT_EQ(to_milli_up(1.0004), 1001);
  EXPECT_EQ(to_milli_up(1e-9), 1);
  for (Milli exact = 0; exact < 20'000; ++exact) ASSERT_EQ(to_milli_up(from_milli(exact)), exact);
}

TEST(Scalars, CoverOnlyWhenEveryOneDoes) {
  const Amounts have = Aggregate(entries_of("cpus:2;network:100")).scalars();
  EXPECT_TRUE(have.covers(have));
  for (const char* wanted : {"cpus:2.001", "gpus:1", "mem:1", "disk:1", "network:101", "fpga:1"})
    EXPECT_FALSE(have.covers(Aggregate(entries_of(wanted)).scalars())) << wanted;
}

TEST(Terms, AreReadInMesosNotation) {
  EXPECT_EQ(
      text_of(entries_of("cpus:6; cpus (flink) : 0.80;mem(*):1;ports:[5-9, 1-4,20-20];z:{a, b};rack:r:1;")),
      "cpus():6;cpus(flink):0.8;mem():1;ports():[1-9, 20-20];z():{a,b};rack():r:1");
}

TEST(Terms, ThatAreMalformedAreRefused) {
  for (const char* text : {"cpus", "cpus:", ":4"})
    EXPECT_REFUSAL("is not name:value", parse_terms(text)) << text;
  for (const char* text : {"cpus(a:4", "(a):4"})
    EXPECT_REFUSAL("name(role):value", parse_terms(text)) << text;
  for (const char* text : {"p:[9-1]", "p:[80]", "p:[a-b]", "p:[1-2,]", "p:[0-9223372036854775807]"})
    EXPECT_REFUSAL("write it like [31000-31099]", parse_terms(text)) << text;
  EXPECT_REFUSAL("lacks its closing bracket", parse_terms("ports:[31000-31099"));
}

TEST(Agents, GiveTheFieldsThatConstraintsName) {
  const AgentInfo agent{
      .hostname = "gpu-1", .region = "eu", .attributes = {{"slots", Value::of_scalar(800)}}};
  EXPECT_EQ(agent.field("@hostname"), Value::of_text("gpu-1"));
  EXPECT_EQ(agent.field("@region"), Value::of_text("eu"));
  EXPECT_EQ(agent.field("@zone"), std::nullopt);
  EXPECT_EQ(agent.field("rack"), std::nullopt);
  EXPECT_EQ(agent.attribute_text("slots"), "0.8");
}

}  // namespace
}  // namespace offergate
