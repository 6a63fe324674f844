#include "codec/fsst_wide_encoder.h"

#include <set>

#include "codec/fsst.h"
#include "codec/harness.h"

namespace pennon::codec::fsst {
namespace {

std::string SpellingOf(const Symbol& symbol) {
  return {reinterpret_cast<const char*>(&symbol.text), static_cast<size_t>(symbol.size)};
}

/// Takes the longest symbol at each step.
std::string EncodeGreedily(std::span<const Symbol> symbols, std::string_view text) {
  std::string codes;
  while (!text.empty()) {
    size_t best = kEscape;
    int longest = 0;
    for (size_t code = 0; code < symbols.size(); ++code) {
      if (symbols[code].size <= longest || !text.starts_with(SpellingOf(symbols[code]))) continue;
      best = code;
      longest = symbols[code].size;
    }
    codes += static_cast<char>(best);
    if (best == kEscape) codes += text[0];
    text.remove_prefix(std::max(longest, 1));
  }
  return codes;
}

class WideEncoding : public SimdTest {
 protected:
  /// Their first three bytes differ, as in a `Matcher`.
  void AddSymbols(int count, int shortest, int longest) {
    while (count > 0) {
      Symbol symbol{.size = shortest + static_cast<int>(Below(longest - shortest + 1))};
      // A few letters with a null and a high one among them, so that symbols overlap.
      for (int i = 0; i < symbol.size; ++i) symbol.text |= Below(20) * uint64_t{13} << 8 * i;
      if (!starts_.insert(SpellingOf(symbol).substr(0, 3)).second) continue;
      symbols_.push_back(symbol);
      --count;
    }
  }

  /// Symbols, some of them cut short, and stray bytes.
  std::string Text(int64_t parts) {
    std::string text;
    for (; parts > 0; --parts) {
      if (symbols_.empty() || Below(10) == 0) {
        text += static_cast<char>(Below(256));
      } else {
        text += SpellingOf(symbols_[Below(std::ssize(symbols_))]).substr(0, 1 + Below(16));
      }
    }
    return text;
  }

  std::vector<Symbol> symbols_;
  std::set<std::string> starts_;
};

INSTANTIATE_TEST_SUITE_P(, WideEncoding, testing::Values(Simd::kAvx512));

TEST_P(WideEncoding, TakesTheLongestSymbolThatFitsItsString) {
  struct Mix {
    int singles;
    int pairs;
    int longer;
  };
  for (const auto [singles, pairs, longer] : {Mix{0, 0, 0},
                                              {20, 0, 0},
                                              {0, 1, 0},
                                              {0, 0, 1},
                                              {15, 100, 100},
                                              {15, 200, 40},
                                              {5, 20, 230}}) {
    SCOPED_TRACE(testing::Message() << singles << ", " << pairs << " and " << longer << " symbols");
    symbols_.clear();
    starts_.clear();
    AddSymbols(singles, 1, 1);
    AddSymbols(pairs, 2, 2);
    AddSymbols(longer, 3, kLongestSymbol);
    const auto encoder = WideEncoder::Make(symbols_);
    ASSERT_NE(encoder, nullptr);

    // Strings end inside symbols, since they are cut from one text.
    for (const int64_t most : {1, 4, 70, 5000}) {
      std::vector<std::string> texts;
      std::string expected;
      std::vector<int64_t> expected_ends;
      for (std::string rest = Text(1500); !rest.empty(); rest.erase(0, texts.back().size())) {
        expected += EncodeGreedily(symbols_, texts.emplace_back(rest, 0, Below(most + 1)));
        expected_ends.push_back(std::ssize(expected));
      }
      const Strings in(texts, 3);
      Buffer out(FsstEncoder::MaxEncodedSize(in.size()));
      std::vector<int64_t> ends(in.count);
      encoder->Encode(in.bytes.data(), in.offsets.data(), in.count, out.data(), ends.data());
      ASSERT_EQ(ends, expected_ends);
      ASSERT_TRUE(AsText(out).starts_with(expected));
    }
  }
}

TEST_P(WideEncoding, TakesTextOfEverySizeAroundItsBlocks) {
  symbols_ = {{'a', 1}, {0x6161616161616161, 8}};
  const auto encoder = WideEncoder::Make(symbols_);
  ASSERT_NE(encoder, nullptr);
  for (const int64_t round : {64, 256, 2048, 4096}) {
    for (int64_t size = round - 9; size <= round + 9; ++size) {
      for (const std::string& text : {"b" + std::string(size - 1, 'a'), std::string(size, 'b')}) {
        const Strings in({"", text, ""});
        Buffer out(FsstEncoder::MaxEncodedSize(size));
        std::vector<int64_t> ends(in.count);
        encoder->Encode(in.bytes.data(), in.offsets.data(), in.count, out.data(), ends.data());
        const std::string expected = EncodeGreedily(symbols_, text);
        ASSERT_EQ(ends, (std::vector<int64_t>{0, std::ssize(expected), std::ssize(expected)}));
        ASSERT_TRUE(AsText(out).starts_with(expected)) << size;
      }
    }
  }
}

}  // namespace
}  // namespace pennon::codec::fsst
