// An input is a byte of switches, a stride, and then either a symbol table and damaged codes, or
// plain text to be trained on, encoded and decoded. The stride cuts either into strings.
#include "codec/fsst.h"

#include <algorithm>

#include "codec/simd.h"
#include "target.h"

namespace pennon::fuzz {
namespace {

using codec::FsstDecoder;
using codec::FsstEncoder;

enum Switch : uint8_t { kPortable = 1, kPlainText = 2, kAtMostAvx2 = 4 };

struct Strings {
  int64_t count() const { return std::ssize(offsets) - 1; }
  bool operator==(const Strings&) const = default;

  std::vector<uint8_t> bytes;
  std::vector<int64_t> offsets;
};

/// Into lengths that vary from 0 to `stride + 1`.
Strings Cut(Bytes bytes, int64_t stride) {
  Strings strings{{bytes.begin(), bytes.end()}, {0}};
  for (int64_t end = 0, i = 0; end < std::ssize(bytes); ++i) {
    end = std::min(end + stride + 1 - i % (stride + 2), std::ssize(bytes));
    strings.offsets.push_back(end);
  }
  return strings;
}

Result<Strings> Decode(Bytes table, const Strings& codes) {
  ARROW_ASSIGN_OR_RAISE(const FsstDecoder decoder, FsstDecoder::Make(table));
  Strings text{std::vector<uint8_t>(FsstDecoder::MaxDecodedSize(std::ssize(codes.bytes))),
               std::vector<int64_t>(codes.offsets.size())};
  ARROW_RETURN_NOT_OK(decoder.Decode(codes.bytes.data(), codes.offsets.data(), codes.count(),
                                     text.bytes.data(), 0, text.offsets.data() + 1));
  Require(std::ranges::is_sorted(text.offsets) && text.offsets.back() <= std::ssize(text.bytes),
          "decoded strings are out of order");
  text.bytes.resize(text.offsets.back());
  return text;
}

/// The table and the codes.
std::pair<std::string, Strings> Encode(const Strings& text) {
  const auto encoder = FsstEncoder::Train(text.bytes.data(), text.offsets.data(), text.count());
  Strings codes{std::vector<uint8_t>(FsstEncoder::MaxEncodedSize(std::ssize(text.bytes))),
                std::vector<int64_t>(text.offsets.size())};
  encoder.Encode(text.bytes.data(), text.offsets.data(), text.count(), codes.bytes.data(),
                 codes.offsets.data() + 1);
  codes.bytes = {codes.bytes.begin(), codes.bytes.begin() + codes.offsets.back()};
  return {encoder.table(), std::move(codes)};
}

bool RunFsst(Bytes input) {
  constexpr size_t kTableBytes = 2312;
  Cursor in(input);
  const auto switches = in.Read<uint8_t>();
  const auto stride = in.Read<uint8_t>();
  if ((switches & kAtMostAvx2) != 0)
    codec::ActiveSimd() = std::min(codec::Simd::kAvx2, codec::DetectSimd());
  if ((switches & kPortable) != 0) codec::ActiveSimd() = codec::Simd::kPortable;
  bool accepted = true;
  if ((switches & kPlainText) != 0) {
    const Strings text = Cut(in.TakeRest(), stride);
    const auto [table, codes] = Encode(text);
    Require(Must(Decode(AsBytes(table), codes)) == text, "decoding does not undo encoding");
  } else {
    const Bytes table = in.Take(std::min(kTableBytes, in.remaining()));
    accepted = Accepted(Decode(table, Cut(in.TakeRest(), stride)).status());
  }
  codec::ActiveSimd() = codec::DetectSimd();
  return accepted;
}

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  for (const int lines : {10, 200}) {
    std::string text;
    for (int i = 0; i < lines; ++i) text += "gate " + std::to_string(i * i) + " is open\xff";
    const auto [table, codes] = Encode(Cut(AsBytes(text), 40));
    for (const char simd : {char{0}, char{kPortable}}) {
      seeds.push_back(std::string{static_cast<char>(simd | kPlainText), 40} + text);
      // No more than the first string of a long stride, so that no escape is cut.
      const Bytes first = Bytes(codes.bytes).first(codes.offsets[3]);
      seeds.push_back(std::string{simd, '\xff'} + table + std::string(AsText(first)));
    }
  }
  return seeds;
}

const Registration kRegistration({"fsst", RunFsst, Seeds});

}  // namespace
}  // namespace pennon::fuzz
