#include "base/proto.h"

#include "support/status.h"

namespace pennon::proto {
namespace {

using std::string_literals::operator""s;
using testing::ElementsAre;

TEST(Proto, WritesTheWireFormat) {
  EXPECT_EQ(Writer().Int(1, 300).Text(2, "hi").Finish(), "\x08\xac\x02\x12\x02hi");
  EXPECT_EQ(Writer().Int(16, -1).Finish(), "\x80\x01" + std::string(9, '\xff') + "\x01");
  EXPECT_EQ(Writer().Ints(4, std::vector{3, 270}).Finish(), "\x22\x03\x03\x8e\x02");
}

TEST(Proto, LeavesOutDefaultsUnlessTheirPresenceCounts) {
  EXPECT_EQ(Writer().Int(1, 0).Text(2, "").Ints(3, std::vector<int>()).Finish(), "");
  EXPECT_EQ(Writer().Optional(1, std::optional(0)).Sub(2, "").Finish(), "\x08\x00\x12\x00"s);
}

TEST(Proto, TakesTheLastScalarAndAllOfARepeatedField) {
  const std::string bytes =
      Writer().Int(1, 5).Int(1, 6).Int(2, 7).Ints(2, std::vector{8, -9}).Finish();
  Parser parser;
  const Message message = parser.Parse(bytes);
  EXPECT_EQ(message.Int(1), 6);
  EXPECT_THAT(message.Ints<int32_t>(2), ElementsAre(7, 8, -9));
  EXPECT_EQ(message.Optional<int>(3), std::nullopt);
  EXPECT_EQ(message.Sub(3).Text(1), "");
  ASSERT_OK(parser.Check("it"));
}

TEST(Proto, PassesUnknownFieldsThrough) {
  const std::string fixed = "\x11zzzzzzzz\x1dzzzz";
  const std::string bytes = Writer().Int(1, 5).Raw(fixed).Text(4, "x").Finish();
  Parser parser;
  EXPECT_EQ(parser.Parse(bytes).Except({1, 4}), fixed);
  ASSERT_OK(parser.Check("it"));
}

TEST(Proto, ACountMustBeBelowItsLimit) {
  for (const int64_t count : {9, 10, -1}) {
    const std::string bytes = Writer().Int(1, count).Finish();
    Parser parser;
    EXPECT_EQ(parser.Parse(bytes).Count(1, 10), count == 9 ? 9 : 0);
    EXPECT_EQ(parser.Check("it").ok(), count == 9) << count;
  }
}

TEST(Proto, DamageAtAnyDepthFailsTheParser) {
  for (const std::string& damaged :
       {"\x08"s, "\x08\x80"s, "\x08" + std::string(10, '\x80') + "\x01", "\x12\x05hi"s, "\x00\x01"s,
        "\x0b"s, "\x11zzzz"s, "\x0a\x01\x80"s, "\x0dzzzz"s}) {
    const std::string bytes = Writer().Sub(1, damaged).Finish();
    Parser parser;
    EXPECT_THAT(parser.Parse(bytes).Sub(1).Ints<int>(1), testing::IsEmpty());
    EXPECT_THAT(parser.Check("it"), FailsWith(ErrorKind::kCorruptData, "it is malformed"))
        << testing::PrintToString(damaged);
  }
}

}  // namespace
}  // namespace pennon::proto
