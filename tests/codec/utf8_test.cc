#include "codec/utf8.h"

#include <algorithm>
#include <array>

#include <arrow/util/utf8.h>

#include "codec/harness.h"

namespace pennon::codec {
namespace {

void ExpectArrowsVerdict(const std::vector<std::string>& texts) {
  arrow::util::InitializeUTF8();
  const bool expected = std::ranges::all_of(
      texts, [](const std::string& text) { return arrow::util::ValidateUTF8(text); });
  const Strings strings(texts, std::ssize(texts) % 3);
  ASSERT_EQ(AllValidUtf8(strings.bytes.data(), strings.offsets.data(), strings.count), expected)
      << testing::PrintToString(texts);
}

PENNON_SIMD_SUITE(Utf8);

TEST_P(Utf8, AgreesWithArrowOnEveryEdgeOfTheEncoding) {
  constexpr std::string_view kEdges =
      "\x7F\x80\x8F\x90\x9F\xA0\xBF\xC0\xC1\xC2\xDF\xE0\xE1\xED\xEF\xF0\xF1\xF4\xF5\xFF";
  const std::string padding(40, 'a');
  for (const char first : kEdges) {
    for (const char second : kEdges) {
      for (const char* rest : {"", "a", "\x80", "\x80z", "\xBF\xBF", "\x80\x80\x80", "\xC2\x80"}) {
        const std::string text = std::string{first, second} + rest;
        ExpectArrowsVerdict({text});
        ExpectArrowsVerdict({(padding + text).append(padding)});
      }
    }
    ExpectArrowsVerdict({{first}});
  }
}

TEST_P(Utf8, ACharacterIsWholeOrRefusedAtEveryPosition) {
  for (size_t before = 0; before < 1100; ++before) {
    const std::string start = std::string(before, 'a') + "\xF0\x9F\x98";
    ExpectArrowsVerdict({start + "\x80", ""});
    ExpectArrowsVerdict({start});
    ExpectArrowsVerdict({start + std::string(600, 'a')});
    ExpectArrowsVerdict({start, "", "\x80"});
  }
}

TEST_P(Utf8, OneHighByteAnywhereIsNotAscii) {
  for (size_t size = 0; size < 200; ++size) {
    std::vector<uint8_t> text(size, 0x7F);
    ASSERT_TRUE(AllAscii(text));
    for (uint8_t& byte : text) {
      byte = 0x80;
      ASSERT_FALSE(AllAscii(text)) << &byte - text.data() << " of " << size;
      byte = 0;
    }
  }
}

TEST_P(Utf8, AgreesWithArrowOnRandomText) {
  for (int round = 0; round < 2000; ++round) {
    std::vector<std::string> texts(Below(6));
    for (std::string& text : texts) {
      for (int64_t n = Below(3) * Below(100); n > 0; --n) {
        text += std::array{"a", "plain text", "é", "語", "😀"}[Below(round % 5 + 1)];
      }
      if (!text.empty() && Below(6) == 0) text[Below(std::ssize(text))] ^= 1 << Below(8);
    }
    ExpectArrowsVerdict(texts);
  }
}

}  // namespace
}  // namespace pennon::codec
