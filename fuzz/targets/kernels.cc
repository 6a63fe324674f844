// The codecs that are plain loops, each against its inverse or a simple model. An input is a
// kernel, an instruction set, a width, a parameter, and the data. Buffers have exactly the promised
// size, so that a sanitizer sees any access outside them.
#include <array>

#include <arrow/util/bit_util.h>
#include <arrow/util/utf8.h>

#include "codec/bitpack.h"
#include "codec/booleans.h"
#include "codec/byte_split.h"
#include "codec/compare.h"
#include "codec/gather.h"
#include "codec/levels.h"
#include "codec/rle.h"
#include "codec/simd.h"
#include "codec/utf8.h"
#include "target.h"

namespace pennon::fuzz {
namespace {

using arrow::bit_util::GetBit;
using Buffer = std::vector<uint8_t>;

struct Input {
  /// 1, 2, 4 or 8 bytes.
  int width;
  int parameter;
  Bytes data;
};

void Bitpack(const Input& in) {
  const int bits = in.parameter % (8 * in.width + 1);
  Buffer packed(codec::PackedGroupBytes(bits));
  std::copy_n(in.data.begin(), std::min(in.data.size(), packed.size()), packed.begin());
  Buffer values(codec::kPackGroup * in.width);
  codec::UnpackGroup(packed.data(), in.width, bits, values.data());
  Require(codec::BitWidth(values.data(), codec::kPackGroup, in.width) <= bits, "too wide a value");
  for (int64_t i = in.parameter % 31; i < codec::kPackGroup; i += 31) {
    Require(codec::UnpackOne(packed.data(), in.width, bits, i) ==
                LoadUnsigned(&values[i * in.width], in.width),
            "one value differs from that of its group");
  }
  Buffer again(packed.size());
  codec::PackGroup(values.data(), in.width, bits, again.data());
  Require(again == packed, "packing does not undo unpacking");
}

void Booleans(const Input& in) {
  const int64_t offset = std::min<int64_t>(in.parameter, 8 * std::ssize(in.data));
  const int64_t count = std::max<int64_t>(8 * std::ssize(in.data) - offset - in.width, 0);
  Buffer bytes(count);
  Buffer bitmap(CeilDiv(count, 8));
  std::vector<uint16_t> levels(count);
  codec::BitsToBytes(in.data.data(), offset, count, bytes.data());
  codec::BytesToBits(bytes.data(), count, bitmap.data());
  codec::LevelsFromBitmap(in.data.data(), offset, count, 3, 7, levels.data());
  for (int64_t i = 0; i < count; ++i) {
    const bool bit = GetBit(in.data.data(), offset + i);
    Require(bytes[i] == int{bit} && GetBit(bitmap.data(), i) == bit && levels[i] == (bit ? 3 : 7),
            "a bit changed");
  }
}

void ByteSplit(const Input& in) {
  const int width = std::max(in.width, 4);
  const int64_t count = std::ssize(in.data) / width;
  Buffer values(count * width);
  Buffer streams(values.size());
  codec::JoinBytes(in.data.last(values.size()).data(), count, width, values.data());
  codec::SplitBytes(values.data(), count, width, streams.data());
  Require(AsText(streams) == AsText(in.data.last(values.size())),
          "splitting does not undo joining");
}

void Runs(const Input& in) {
  const size_t stored = in.data.size() / (in.width + 1);
  const Bytes lengths = in.data.last(stored);
  Buffer expected;
  for (size_t run = 0; run < stored; ++run) {
    const Bytes value = in.data.subspan(run * in.width, in.width);
    for (int i = 0; i < lengths[run]; ++i)
      expected.insert(expected.end(), value.begin(), value.end());
  }
  // Around the true count, on either side.
  const int64_t count = std::max<int64_t>(std::ssize(expected) / in.width + 8 - in.parameter, 0);
  Buffer values(count * in.width);
  if (!Accepted(codec::DecodeRuns(in.data.first(in.data.size() - stored), lengths, in.width, count,
                                  values.data()))) {
    return;
  }
  Require(AsText(expected).starts_with(AsText(values)), "runs decode to other values");
  const int64_t runs = codec::CountRuns(values.data(), count, in.width);
  Buffer run_values(runs * in.width);
  Buffer run_lengths(runs);
  Require(runs == codec::EncodeRuns(values.data(), count, in.width, run_values.data(),
                                    run_lengths.data()),
          "runs were miscounted");
  Buffer again(values.size());
  Require(codec::DecodeRuns(run_values, run_lengths, in.width, count, again.data()));
  Require(again == values, "decoding does not undo encoding");
}

void Levels(const Input& in) {
  const std::vector<uint16_t> levels(in.data.begin(), in.data.end());
  const int64_t count = std::ssize(levels);
  const auto low = static_cast<uint16_t>(in.width);
  const auto high = static_cast<uint16_t>(in.parameter);
  std::vector<uint64_t> starts(codec::MaskWords(count));
  std::vector<uint64_t> items(starts.size());
  codec::MaskLevels(levels.data(), count, low, high, starts.data());
  codec::MaskLevels(levels.data(), count, 0, 127, items.data());
  std::vector<int32_t> offsets(codec::CountLevels(levels.data(), count, low, high) + 1);
  codec::OffsetsFromMasks(starts.data(), items.data(), count, offsets.data());
  const int64_t kept = codec::CompressMask(items.data(), starts.data(), count, items.data());

  std::vector<int32_t> expected;
  int32_t before = 0;
  uint16_t largest = 0;
  for (const uint16_t level : levels) {
    if (low <= level && level <= high) {
      Require(GetBit(reinterpret_cast<uint8_t*>(items.data()), expected.size()) == (level <= 127),
              "a compressed mask is wrong");
      expected.push_back(before);
    }
    before += int{level <= 127};
    largest = std::max(largest, level);
  }
  Require(kept == std::ssize(expected), "a compressed mask has the wrong length");
  expected.push_back(before);
  Require(offsets == expected, "offsets are wrong");
  Require(codec::MaxLevel(levels.data(), count) == largest, "the largest level is wrong");
}

void Utf8(const Input& in) {
  arrow::util::InitializeUTF8();
  std::vector<int64_t> offsets{0};
  bool valid = true;
  for (Cursor rest(in.data); rest.remaining() > 0;) {
    const Bytes text = rest.Take(std::min<size_t>(rest.remaining(), in.parameter + 1));
    valid = valid && arrow::util::ValidateUTF8(AsText(text));
    offsets.insert(offsets.end(), in.width, static_cast<int64_t>(rest.position()));
  }
  Require(codec::AllValidUtf8(in.data.data(), offsets.data(), std::ssize(offsets) - 1) == valid,
          "Arrow judges the text otherwise");
}

void Gather(const Input& in) {
  const int64_t items = std::min<int64_t>(in.parameter + 1, std::ssize(in.data) / in.width);
  const Bytes first = in.data.first(items * in.width);
  const Buffer dictionary(first.begin(), first.end());
  std::vector<uint32_t> indices(items > 0 ? in.data.size() : 0);
  codec::WidenIndices(in.data.data(), std::ssize(indices), 1, indices.data());
  for (uint32_t& index : indices) index %= items;
  Buffer values(indices.size() * in.width);
  codec::GatherItems(dictionary.data(), items, in.width, indices.data(), std::ssize(indices),
                     values.data());
  for (size_t i = 0; i < indices.size(); ++i) {
    Require(LoadUnsigned(&values[i * in.width], in.width) ==
                LoadUnsigned(&dictionary[in.data[i] % items * in.width], in.width),
            "another item was gathered");
  }
}

void CompareStrings(const Input& in) {
  const std::string_view text = AsText(in.data);
  std::vector<int64_t> offsets{0};
  while (offsets.back() < std::ssize(text)) {
    offsets.push_back(
        std::min(offsets.back() + 1 + in.data[offsets.back()] % 12, std::ssize(text)));
  }
  const int64_t count = std::ssize(offsets) - 1;
  const std::string_view constant = text.substr(0, in.parameter % 13);
  const int sign = in.parameter % 3 - 1;
  std::vector<uint64_t> mask(codec::MaskWords(count));
  codec::MaskStrings(reinterpret_cast<const char*>(in.data.data()), offsets.data(), count,
                     static_cast<codec::Order>(sign + 1), constant, mask.data());
  for (int64_t i = 0; i < count; ++i) {
    const int order = text.substr(offsets[i], offsets[i + 1] - offsets[i]).compare(constant);
    Require(
        GetBit(reinterpret_cast<uint8_t*>(mask.data()), i) == (std::clamp(order, -1, 1) == sign),
        "a string is ordered wrongly");
  }
}

constexpr std::array kKernels = {Bitpack, Booleans, ByteSplit, Runs,
                                 Levels,  Utf8,     Gather,    CompareStrings};

bool RunKernel(Bytes input) {
  Cursor in(input);
  const auto kernel = kKernels[in.Read<uint8_t>() % kKernels.size()];
  const auto level = static_cast<codec::Simd>(in.Read<uint8_t>() % 3);
  const Input rest{1 << in.Read<uint8_t>() % 4, in.Read<uint8_t>(), in.TakeRest()};
  if (!in.ok()) return false;
  codec::ActiveSimd() = std::min(level, codec::DetectSimd());
  kernel(rest);
  codec::ActiveSimd() = codec::DetectSimd();
  return true;
}

std::vector<std::string> Seeds() {
  std::string text;
  for (int i = 0; i < 20; ++i) text += "aaaaaaaaaß€😀";
  std::vector<std::string> seeds;
  for (char kernel = 0; kernel < char{kKernels.size()}; ++kernel) {
    for (char width = 0; width < 4; ++width) {
      for (const char simd : {'\0', '\1', '\2'})
        seeds.push_back(std::string{kernel, simd, width, 16} + text);
    }
  }
  return seeds;
}

const Registration kRegistration({"kernels", RunKernel, Seeds});

}  // namespace
}  // namespace pennon::fuzz
