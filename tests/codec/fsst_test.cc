#include "codec/fsst.h"

#include <array>
#include <optional>

#include "codec/harness.h"
#include "support/status.h"

namespace pennon::codec {
namespace {

using Texts = std::vector<std::string>;

std::string ModelTable(const Texts& symbols, bool on = true) {
  std::string table = {static_cast<char>(symbols.size()), 9, 9, static_cast<char>(on)};
  table += "\x54\x53\x53\x46";
  for (const std::string& symbol : symbols) table += symbol + std::string(8 - symbol.size(), '?');
  for (const std::string& symbol : symbols) table += static_cast<char>(symbol.size());
  table.resize(2312);
  return table;
}

/// The format's definition. Gives nothing for damaged codes.
std::optional<Texts> ModelDecode(const std::string& table, const Texts& encoded) {
  const size_t count = AsBytes(table)[0];
  Texts texts;
  for (const std::string& codes : encoded) {
    std::string& text = texts.emplace_back();
    for (size_t i = 0; i < codes.size(); ++i) {
      const size_t code = AsBytes(codes)[i];
      if (code < count) {
        text += table.substr(8 + 8 * code, table[8 + 8 * count + code]);
      } else if (code == 255 && ++i < codes.size()) {
        text += codes[i];
      } else {
        return std::nullopt;
      }
    }
  }
  return texts;
}

Texts Cut(const Buffer& bytes, int64_t start, const std::vector<int64_t>& ends) {
  Texts texts;
  for (const int64_t end : ends) {
    texts.emplace_back(bytes.begin() + start, bytes.begin() + end);
    start = end;
  }
  return texts;
}

Result<Texts> Decode(const std::string& table, const Texts& encoded) {
  ARROW_ASSIGN_OR_RAISE(const FsstDecoder decoder, FsstDecoder::Make(AsBytes(table)));
  constexpr int64_t kStart = 5;
  const Strings in(encoded, 3);
  Buffer out(kStart + FsstDecoder::MaxDecodedSize(in.size()));
  std::vector<int64_t> ends(in.count);
  ARROW_RETURN_NOT_OK(decoder.Decode(in.bytes.data(), in.offsets.data(), in.count, out.data(),
                                     kStart, ends.data()));
  return Cut(out, kStart, ends);
}

FsstEncoder Train(const Texts& texts) {
  const Strings in(texts, 2);
  return FsstEncoder::Train(in.bytes.data(), in.offsets.data(), in.count);
}

Texts Encode(const FsstEncoder& encoder, const Texts& texts) {
  const Strings in(texts, 7);
  Buffer out(FsstEncoder::MaxEncodedSize(in.size()));
  std::vector<int64_t> ends(in.count);
  encoder.Encode(in.bytes.data(), in.offsets.data(), in.count, out.data(), ends.data());
  return Cut(out, 0, ends);
}

/// Strings of `least` to `most` words each.
Texts Sentences(std::mt19937_64& random, const Texts& words, size_t count, int least, int most) {
  Texts texts(count);
  for (std::string& text : texts) {
    for (auto n = least + random() % (most - least + 1); n > 0; --n) {
      text += words[random() % words.size()];
    }
  }
  return texts;
}

Texts Words() {
  return {"the ",  "table ", "column ", "backfill ", "a ",       "of ",
          "then ", "row ",   "page ",   "fragment ", "written ", "größe "};
}

PENNON_SIMD_SUITE(Fsst);

TEST_P(Fsst, WhatIsEncodedDecodesByTheFormat) {
  Texts all_bytes;
  for (int byte = 0; byte < 256; ++byte) all_bytes.emplace_back(1, static_cast<char>(byte));
  const std::array vocabularies = {Words(), all_bytes, Texts{{'\0'}, {'\0', '\0', '\0'}, "\xFF"},
                                   Texts{"a"}};
  struct Shape {
    size_t count;
    int most_words;
  };
  for (const Texts& words : vocabularies) {
    for (const auto [count, most] :
         {Shape{0, 0}, {9, 0}, {1, 3}, {9000, 2}, {900, 20}, {5, 9000}}) {
      SCOPED_TRACE(testing::Message() << count << " strings of up to " << most << " words");
      const Texts trained = Sentences(random_, words, count, 0, most);
      const FsstEncoder encoder = Train(trained);
      const std::string table = encoder.table();
      for (const Texts& texts : {trained, Sentences(random_, all_bytes, 40, 0, 500),
                                 Sentences(random_, words, 20, 0, 300)}) {
        const Texts encoded = Encode(encoder, texts);
        ASSERT_TRUE(ModelDecode(table, encoded) == texts);
        ASSERT_OK_AND_ASSIGN(const Texts decoded, Decode(table, encoded));
        ASSERT_TRUE(decoded == texts);
      }
    }
  }
}

TEST_P(Fsst, TextShrinksAsMuchAsTheSampleSaid) {
  const Texts texts = Sentences(random_, Words(), 10'000, 7, 7);
  const FsstEncoder encoder = Train(texts);
  const double ratio = static_cast<double>(Strings(Encode(encoder, texts)).size()) /
                       static_cast<double>(Strings(texts).size());
  EXPECT_LT(ratio, 0.22);  // One code a word would give 0.17.
  EXPECT_NEAR(encoder.ratio(), ratio, 0.01);
  EXPECT_EQ(Train(texts).table(), encoder.table());
}

TEST_P(Fsst, TheSampleCoversTheWholeInput) {
  Texts texts(20'000, "early");
  texts.insert(texts.end(), 20'000, "LATE");
  const Texts encoded = Encode(Train(texts), {"early", "LATE"});
  EXPECT_EQ(Strings(encoded).size(), 2);
}

TEST_P(Fsst, RandomCodesDecodeOrAreRefusedAsTheFormatSays) {
  const std::string table = ModelTable({"a", "bc", "12345678"});
  int refused = 0;
  for (int round = 0; round < 400; ++round) {
    Texts encoded = Sentences(random_, {{'\0'}, "\1", "\2", "\xFFx", "\xFF\xFF"}, Below(8), 0,
                              round % 2 == 0 ? 5 : 1500);
    if (!encoded.empty() && Below(2) == 0) {
      std::string& codes = encoded[Below(std::ssize(encoded))];
      codes.insert(Below(std::ssize(codes) + 1), 1, "\3\xFE\xFF"[Below(3)]);
    }
    const Result<Texts> decoded = Decode(table, encoded);
    if (const auto expected = ModelDecode(table, encoded)) {
      ASSERT_OK(decoded);
      ASSERT_TRUE(*decoded == *expected) << round;
    } else {
      ASSERT_THAT(decoded, FailsWith(kCorrupt, "FSST")) << round;
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
}

TEST_P(Fsst, AnEscapeCannotReachIntoTheNextString) {
  EXPECT_THAT(Decode(ModelTable({"a"}), {"\xFF", "x"}), FailsWith(kCorrupt, "inside an escape"));
}

TEST_P(Fsst, ATableThatIsSwitchedOffCopies) {
  const Texts texts = {"", "plain\xFF", "text"};
  EXPECT_EQ(Decode(ModelTable({"a"}, /*on=*/false), texts).ValueOrDie(), texts);
}

TEST_P(Fsst, DamagedTablesAreRefused) {
  const std::string table = ModelTable({"a"});
  const auto with = [&](size_t at, char byte) {
    return std::string(table).replace(at, 1, 1, byte);
  };
  EXPECT_THAT(Decode(table.substr(1), {}), FailsWith(kCorrupt, "2311 bytes"));
  EXPECT_THAT(Decode(with(4, 'x'), {}), FailsWith(kCorrupt, "mark"));
  EXPECT_THAT(Decode(with(16, 0), {}), FailsWith(kCorrupt, "symbol of 0 bytes"));
  EXPECT_THAT(Decode(with(16, 9), {}), FailsWith(kCorrupt, "symbol of 9 bytes"));
}

}  // namespace
}  // namespace pennon::codec
