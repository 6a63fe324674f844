#include "codec/jsonb.h"

#include <gmock/gmock.h>

#include "codec/harness.h"

namespace pennon::codec {
namespace {

using testing::HasSubstr;

Result<Buffer> ToJsonb(std::string_view text) {
  const Buffer exact(text.begin(), text.end());
  ByteVector out;
  ARROW_RETURN_NOT_OK(JsonbEncoder().Encode(AsText(exact), out));
  return Buffer(out.begin(), out.end());
}

Result<std::string> ToText(const Buffer& value) {
  ByteVector out;
  ARROW_RETURN_NOT_OK(DecodeJsonb(value, out));
  return std::string(AsText(out));
}

Buffer FromHex(const std::string& hex) {
  Buffer bytes;
  for (size_t i = 0; i < hex.size(); i += 2)
    bytes.push_back(std::stoi(hex.substr(i, 2), nullptr, 16));
  return bytes;
}

constexpr std::string_view kDocument =
    R"({"b": [1, -300, 2.5e-9, null, {}], "a": {"k": "x\n\u00e9", "": [[true], false]}})";

TEST(Jsonb, MatchesWhatPylanceStoresAndGives) {
  struct Case {
    std::string text;
    std::string stored;
    std::string read;
  };
  for (const auto& [text, stored, read] : std::vector<Case>{
           {" null ", "2000000000000000", "null"},
           {"-0", "200000002000000100", "0"},
           {"256", "2000000020000003500100", "256"},
           {"-129", "200000002000000340ff7f", "-129"},
           {"1e3", "200000002000000960408f400000000000", "1000.0"},
           {"1E-7", "2000000020000009603e7ad7f29abcaf48", "1e-7"},
           {"18446744073709551616", "20000000200000096043f0000000000000", "1.8446744073709552e+19"},
           {R"("\u0000")", "200000001000000100", R"("\u0000")"},
           {"[]", "80000000", "[]"},
           {R"({"b":1,"a":"x","aa":[true]})",
            "4000000310000001100000021000000110000001500000082000000261616162788000000140000000500"
            "1",
            R"({"a":"x","aa":[true],"b":1})"}}) {
    EXPECT_EQ(ToJsonb(text).ValueOr({}), FromHex(stored)) << text;
    EXPECT_EQ(ToText(FromHex(stored)).ValueOr(""), read);
  }
}

TEST(Jsonb, AppendsAndServesAgainAfterAFailure) {
  JsonbEncoder encoder;
  ByteVector out;
  EXPECT_FALSE(encoder.Encode("[[1, 2", out).ok());
  const int64_t start = out.size();
  ASSERT_TRUE(encoder.Encode(kDocument, out).ok());
  EXPECT_EQ(ToText(Buffer(out.begin() + start, out.end())).ValueOr(""),
            R"({"a":{"":[[true],false],"k":"x\né"},"b":[1,-300,2.5e-9,null,{}]})");
}

TEST(Jsonb, SaysWhyTextIsNotJson) {
  for (const auto& [text, why] :
       std::vector<std::pair<std::string, std::string>>{{"", "no value at byte 0"},
                                                        {"[1,]", "no value at byte 3"},
                                                        {"[,1]", "no value"},
                                                        {"[1 2]", "no comma"},
                                                        {"01", "more text"},
                                                        {"1.", "bad number"},
                                                        {"1e+", "bad number"},
                                                        {"-", "no value"},
                                                        {"NaN", "no value"},
                                                        {"1e999", "range of a double"},
                                                        {"{a:1}", "no quoted key"},
                                                        {R"({"a":1,})", "no quoted key"},
                                                        {R"({"a" 1})", "no colon"},
                                                        {R"({"a":1,"\u0061":2})", "repeated key"},
                                                        {"\"a\nb\"", "control character"},
                                                        {R"("\x")", "bad escape"},
                                                        {R"("\u12")", "bad escape"},
                                                        {R"("\ud83d")", "surrogate"},
                                                        {R"("\ude00\ud83d")", "surrogate"},
                                                        {"\"\xff\"", "UTF-8"},
                                                        {std::string(100000, '['), "too deep"}}) {
    const Status status = ToJsonb(text).status();
    EXPECT_TRUE(status.IsInvalid()) << text;
    EXPECT_THAT(status.message(), HasSubstr(why));
  }
  for (size_t size = 0; size < kDocument.size(); ++size) {
    EXPECT_FALSE(ToJsonb(kDocument.substr(0, size)).ok()) << size;
  }
}

TEST(Jsonb, ReadsAsDeepAsItWritesAndNoDeeper) {
  const std::string text = std::string(jsonb::kMaxDepth, '[') + std::string(jsonb::kMaxDepth, ']');
  const Buffer deepest = ToJsonb(text).ValueOrDie();
  EXPECT_EQ(ToText(deepest).ValueOr(""), text);
  Buffer deeper = FromHex("8000000150000000");
  deeper[6] = deepest.size() >> 8;
  deeper[7] = deepest.size() & 255;
  deeper.insert(deeper.end(), deepest.begin(), deepest.end());
  EXPECT_EQ(KindOf(ToText(deeper).status()), ErrorKind::kCorruptData);
}

TEST(Jsonb, DamageGivesAnErrorOrWellFormedText) {
  const Buffer whole = ToJsonb(kDocument).ValueOrDie();
  for (size_t size = 1; size < whole.size(); ++size) {
    const Buffer cut(whole.begin(), whole.begin() + size);
    EXPECT_EQ(KindOf(ToText(cut).status()), ErrorKind::kCorruptData) << size;
  }
  for (size_t bit = 0; bit < 8 * whole.size(); ++bit) {
    Buffer damaged = whole;
    damaged[bit / 8] ^= 1 << bit % 8;
    const Result<std::string> text = ToText(damaged);
    if (!text.ok()) {
      EXPECT_EQ(KindOf(text.status()), ErrorKind::kCorruptData);
    } else if (const Status again = ToJsonb(*text).status(); !again.ok()) {
      EXPECT_THAT(again.message(), HasSubstr("UTF-8")) << bit;
    }
  }
}

}  // namespace
}  // namespace pennon::codec
