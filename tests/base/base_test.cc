#include "base/expect_refusal.h"
#include "offergate/base/units.h"
#include "support/temporary_folder.h"

namespace offergate {
namespace {

using testing::ElementsAre;

TEST(Sizes, AreReadAsPeopleTypeThem) {
  for (const char* text : {"4g", "4G", "4 GB", "4GiB", "4Gi", " 4gb\r\n", "4096m", "4.0g", "4294967296b"})
    EXPECT_EQ(parse_size(text), 4096 * kMiB) << text;
  EXPECT_EQ(parse_size("1.5g"), 1536 * kMiB);
  EXPECT_EQ(parse_size(".5k"), 512);
  EXPECT_EQ(parse_size("1024t"), int64_t{1} << 50);
}

TEST(Sizes, AreRefusedWithTheCauseAndAnExample) {
  EXPECT_REFUSAL("'4096' has no unit; write it like 2g", parse_size("4096"));
  EXPECT_REFUSAL("is negative", parse_size("-1g"));
  EXPECT_REFUSAL("is too large", parse_size("1025t"));
  EXPECT_REFUSAL("is too large", parse_size("99999999999999999999999g"));
  for (const char* text : {"", "g", "1.2.3g", "1,5g", "1e3m", "4 gigs", "4g4", "nan", "0x10m"})
    EXPECT_REFUSAL("not a number with a known unit", parse_size(text)) << text;
}

TEST(Sizes, PrintInTheShortestExactForm) {
  EXPECT_EQ(format_size(0), "0b");
  EXPECT_EQ(format_size(1536 * kMiB), "1536m");
  EXPECT_EQ(format_size(4096 * kMiB), "4g");
  for (const int64_t bytes : {int64_t{1}, int64_t{1025}, kMiB - 1, (int64_t{1} << 50) - 1})
    EXPECT_EQ(parse_size(format_size(bytes)), bytes);
}

TEST(Durations, AreReadAndPrinted) {
  EXPECT_EQ(parse_duration("250ms"), 250ms);
  EXPECT_EQ(parse_duration("1.5m"), 90s);
  EXPECT_EQ(parse_duration("2 Hours"), 2h);
  EXPECT_EQ(parse_duration("7d"), 168h);
  EXPECT_EQ(parse_duration("0"), 0s);
  EXPECT_EQ(format_duration(0s), "0s");
  EXPECT_EQ(format_duration(90s), "90s");
  EXPECT_EQ(format_duration(120s), "2m");
  EXPECT_EQ(format_duration(1001ms), "1001ms");
  EXPECT_REFUSAL("'30' has no unit; write it like 30s", parse_duration("30"));
  EXPECT_REFUSAL("is too large", parse_duration("4000d"));
  EXPECT_REFUSAL("is negative", parse_duration("-1s"));
}

TEST(Times, PrintAsRfc3339) {
  EXPECT_EQ(format_time(Time(951'782'400'007ms)), "2000-02-29T00:00:00.007Z");
  EXPECT_EQ(format_time(Time(-1ms)), "1969-12-31T23:59:59.999Z");
}

TEST(Text, SplitsTrimsAndKeepsEmptyParts) {
  EXPECT_THAT(split(" a, b\r\n,,c,", ','), ElementsAre("a", "b", "", "c", ""));
  EXPECT_THAT(split(" \t", ','), ElementsAre());
  EXPECT_EQ(join({"a", "", "b"}, ", "), "a, , b");
}

TEST(Text, IsANumberOnlyAsAWhole) {
  EXPECT_EQ(to_integer(" +12 "), 12);
  EXPECT_EQ(to_integer("-9223372036854775808"), INT64_MIN);
  EXPECT_EQ(to_number("1e-3"), 0.001);
  for (const char* text : {"", "+", "+-1", "1.0", "12a", "9223372036854775808"})
    EXPECT_FALSE(to_integer(text)) << text;
  for (const char* text : {"", "nan", "inf", "1e999", "1,5", "1 2"}) EXPECT_FALSE(to_number(text)) << text;
}

TEST(Text, FromElsewhereCannotForgeALogLine) {
  EXPECT_EQ(printable("a\nb\x1b[0m\x7f é"), "a\\x0ab\\x1b[0m\\x7f é");
  EXPECT_EQ(quote(std::string(500, 'x')), "'" + std::string(80, 'x') + "...'");
}

TEST(Text, IsNotCutInsideACharacter) {
  EXPECT_EQ(quote(std::string(79, 'x') + "é"), "'" + std::string(79, 'x') + "...'");
}

TEST(Suggestions, NameTheNearestOrListAll) {
  const std::vector<std::string> known{"cpus", "gpus", "memory"};
  EXPECT_EQ(suggest("gpu", known), "did you mean 'gpus'?");
  EXPECT_EQ(suggest("mem", known), "did you mean 'memory'?");
  EXPECT_EQ(suggest("Memroy", known), "did you mean 'memory'?");
  EXPECT_EQ(suggest("replicas", known), "use one of: cpus, gpus, memory");
}

TEST(Files, ReadTheSameAsPeopleSaveThem) {
  const TemporaryFolder folder;
  for (const char* saved : {"one\ntwo\n", "one\ntwo", "one\r\ntwo\r\n", "\xEF\xBB\xBFone\r\ntwo"})
    EXPECT_THAT(split(trim(read_text_file(folder.write("file", saved))), '\n'), ElementsAre("one", "two"));
  EXPECT_EQ(read_text_file(folder.write("empty", "")), "");
  EXPECT_EQ(read_text_file(folder.write("blocks", std::string(128 << 10, 'x'))).size(), 128U << 10U);
}

TEST(Files, ThatCannotBeReadAreNamedWithTheCause) {
  const TemporaryFolder folder;
  EXPECT_REFUSAL("absent: cannot be read: No such file", read_text_file(folder.path() / "absent"));
  EXPECT_REFUSAL("cannot be read: Is a directory", read_text_file(folder.path()));
  EXPECT_REFUSAL("save it as UTF-8", read_text_file(folder.write("wide", std::string("\xFF\xFEo\0", 4))));
}

TEST(Refusals, GainThePlaceInEveryMessage) {
  EXPECT_EQ(refusal_of([] { within("pool", [] {
                              throw Refusal(std::vector<std::string>{"a", "b"});
                            }); }),
            "pool: a\npool: b");
}

TEST(Times, AreReadAsDaysOrWithAZone) {
  for (const char* text :
       {"2026-03-01", " 2026-03-01T00:00:00Z", "2026-03-01T02:00:00+02:00", "2026-02-28T23:30:00.000-00:30"})
    EXPECT_EQ(format_time(parse_time(text)), "2026-03-01T00:00:00.000Z") << text;
  EXPECT_EQ(format_time(parse_time("2026-03-01T12:00:01.25Z")), "2026-03-01T12:00:01.250Z");
  for (const char* text : {"2026-02-30", "2026-03-01T12:00:00", "01-03-2026", "2026-03", "2026-03-01Z", ""})
    EXPECT_REFUSAL("is not a time", parse_time(text));
}

}  // namespace
}  // namespace offergate
