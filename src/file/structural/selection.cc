#include "file/structural/selection.h"

#include <cmath>

#include "codec/bitpack.h"
#include "codec/fsst.h"
#include "codec/rle.h"
#include "file/structural/blocks.h"

namespace pennon::file::structural {
namespace {

using Choice = Hints::Choice;

/// From this size on, a value is better read alone than with its chunk.
constexpr int64_t kWideValue = 256;
constexpr int64_t kMostDictionaryItems = 100'000;
/// Roughly a chunk's header, padding and word.
constexpr int64_t kChunkOverhead = 16;

struct Estimate {
  Scheme scheme;
  int64_t bytes;
};

Estimate SmallestForWords(const Values& words, const Hints& hints) {
  constexpr double kWorthDecoding = 0.96;
  const Estimate flat{Scheme::kFlat, words.bytes.size()};
  if (hints.plain) return flat;
  const auto width = static_cast<int>(words.width);
  Estimate best{Scheme::kInlineBitpacking, 0};
  for (int64_t first = 0; first < words.count; first += codec::kPackGroup) {
    const int64_t count = std::min(codec::kPackGroup, words.count - first);
    best.bytes += kChunkOverhead +
                  codec::PackedGroupBytes(codec::BitWidth(words[first].data(), count, width));
  }
  const int64_t runs = codec::CountRuns(words.bytes.data(), words.count, width);
  const int64_t run_bytes = runs * (width + 1) + kChunkOverhead * (1 + words.count / 2048);
  if (run_bytes < best.bytes && double(runs) < hints.max_runs * double(words.count)) {
    best = {Scheme::kRle, run_bytes};
  }
  return double(best.bytes) < kWorthDecoding * double(flat.bytes) ? best : flat;
}

/// A dictionary, if it beats `other_bytes` clearly.
std::optional<Selection> TryDictionary(const ValueType& type, const Values& values,
                                       int64_t other_bytes, const Hints& hints) {
  constexpr int64_t kFewestValues = 100;
  if (values.count < kFewestValues || !type.scalar() || hints.full_zip == Choice::kOn) return {};
  const auto count = static_cast<double>(values.count);
  const double budget = hints.dictionary_ratio * double(other_bytes);
  const auto max_items =
      static_cast<int64_t>(std::min({double{kMostDictionaryItems}, count / hints.dictionary_divisor,
                                     std::exp2(std::floor(8 * budget / count))}));
  if (max_items < 2 || !MayHaveFewDistinct(values, max_items)) return {};
  std::optional<Dictionary> dictionary = BuildDictionary(type, values, max_items);
  if (!dictionary) return {};
  const Values& items = dictionary->items;
  const auto bits = std::bit_width(static_cast<uint64_t>(items.count - 1));
  const int64_t item_bytes = items.bytes.size() + (type.variable() ? 4 * items.count : 0);
  if (double(item_bytes) + count * double(bits) / 8 >= budget || item_bytes > INT32_MAX / 2)
    return {};
  return SelectIndices(*std::move(dictionary), bits <= 8 ? 1 : bits <= 16 ? 2 : 4, hints);
}

Selection SelectFixed(const ValueType& type, const Values& values, bool has_levels,
                      const Hints& hints) {
  Selection selection{Encoding::Plain(type)};
  Encoding& encoding = selection.encoding;
  for (size_t depth = 0; depth < values.items.size(); ++depth) {
    encoding.dimensions[depth].has_validity = !values.items[depth].valid.empty();
  }
  const bool zippable = type.parts.empty() && !(type.boolean && !type.scalar());
  if (zippable && (hints.full_zip == Choice::kOn ||
                   (hints.full_zip == Choice::kAuto && type.width >= kWideValue))) {
    if (type.boolean) encoding.bits = 8;
    selection.full_zip = true;
    return selection;
  }
  const bool split =
      hints.general && type.word() && type.width >= 4 &&
      (hints.byte_split == Choice::kOn || (hints.byte_split == Choice::kAuto && type.floating));
  Estimate best{encoding.scheme, values.bytes.size()};
  if (type.word()) best = SmallestForWords(values, hints);
  if (type.width >= 4 && !(split && hints.byte_split == Choice::kOn)) {
    if (auto indices = TryDictionary(type, values, best.bytes, hints)) return *std::move(indices);
  }
  encoding.scheme = split && best.scheme != Scheme::kRle ? Scheme::kByteSplit : best.scheme;
  encoding.general = hints.general;
  // A plain array needs no decoding at all.
  selection.full_zip =
      zippable && hints.full_zip == Choice::kAuto && !has_levels && encoding.verbatim();
  return selection;
}

/// It goes in slices, since room for the worst case of a whole page is four times what text needs.
void EncodeInSlices(const codec::FsstEncoder& fsst, const Values& values, Values& encoded) {
  constexpr int64_t kSliceBytes = 256 << 10;
  const int64_t size = values.bytes.size();
  encoded.bytes.Reserve(std::llround(fsst.ratio() * double(size)) +
                        codec::FsstEncoder::MaxEncodedSize(std::min(size, kSliceBytes)));
  encoded.offsets.Expect(values.count);
  while (encoded.count < values.count) {
    const int64_t* first = &values.offsets[encoded.count];
    const int64_t* last = std::lower_bound(first, &values.offsets.back(), *first + kSliceBytes);
    encoded.bytes.Expect(codec::FsstEncoder::MaxEncodedSize(*last - *first));
    const std::span ends(encoded.offsets.Grow(last - first), last - first);
    fsst.Encode(values.bytes.data(), first, last - first, encoded.bytes.end(), ends.data());
    for (int64_t& end : ends) end += encoded.bytes.size();
    encoded.bytes.Grow(ends.back() - encoded.bytes.size());
    encoded.count += last - first;
  }
}

void TryFsst(const ValueType& type, const Values& values, const Hints& hints,
             Selection& selection) {
  constexpr int64_t kFewestBytes = 16 << 10;
  constexpr double kWorthDecoding = 0.95;
  if (!hints.fsst &&
      (hints.plain || hints.general || !type.text || values.bytes.size() < kFewestBytes)) {
    return;
  }
  const auto fsst =
      codec::FsstEncoder::Train(values.bytes.data(), values.offsets.data(), values.count);
  if (!hints.fsst && fsst.ratio() > kWorthDecoding) return;
  EncodeInSlices(fsst, values, selection.recoded.emplace(type));
  selection.encoding.scheme = Scheme::kFsst;
  selection.encoding.symbols = fsst.table();
}

Bytes LongestOf(const Values& strings) {
  Range longest;
  for (int64_t i = 0; i < strings.count; ++i) {
    const Range bytes{strings.offsets[i], strings.offsets[i + 1]};
    if (bytes.size() > longest.size()) longest = bytes;
  }
  return Bytes(strings.bytes).subspan(longest.begin, longest.size());
}

Result<Selection> SelectVariable(const ValueType& type, const Values& values, const Hints& hints) {
  constexpr int64_t kLongForChunk = 8 << 10;
  constexpr int64_t kLongForZstd = 32 << 10;
  Selection selection{Encoding::Plain(type), true};
  if (!type.parts.empty()) return selection;
  const int64_t plain_bytes = values.bytes.size() + type.offset_width * values.count;
  if (auto indices = TryDictionary(type, values, plain_bytes, hints)) return *std::move(indices);

  const Bytes longest = LongestOf(values);
  const Bytes sample = longest.first(std::min<size_t>(longest.size(), kLongForZstd));
  selection.full_zip =
      hints.full_zip == Choice::kAuto
          ? values.bytes.size() >= kWideValue * values.count || std::ssize(sample) > kLongForChunk
          : hints.full_zip == Choice::kOn;
  selection.encoding.general = hints.general;
  if (selection.full_zip) {
    // Lance's readers fail on LZ4 beside null values.
    const Compression zstd{codec::Compressor::kZstd,
                           hints.general ? hints.general->level : std::nullopt};
    if (hints.general) selection.encoding.general = zstd;
    if (std::ssize(sample) == kLongForZstd && !hints.general && !hints.plain && !hints.fsst) {
      ByteVector compressed;
      ARROW_RETURN_NOT_OK(Deflate(zstd, sample, compressed));
      if (10 * compressed.size() < 9 * kLongForZstd) selection.encoding.general = zstd;
    }
  }
  if (!selection.encoding.general) TryFsst(type, values, hints, selection);
  return selection;
}

}  // namespace

Result<Selection> Select(const ValueType& type, const Values& values, bool has_levels,
                         const Hints& hints) {
  if (type.variable()) return SelectVariable(type, values, hints);
  return SelectFixed(type, values, has_levels, hints);
}

Selection SelectIndices(Dictionary dictionary, int64_t index_width, const Hints& hints) {
  Values indices = FromIndices(dictionary.indices, index_width);
  const Scheme scheme = SmallestForWords(indices, hints).scheme;
  return {.encoding = {.scheme = scheme, .bits = 8 * index_width, .general = hints.general},
          .recoded = std::move(indices),
          .dictionary = std::move(dictionary.items)};
}

bool StoresVectorsPlainly(const ValueType& type, const Hints& hints) {
  return !type.dimensions.empty() && !type.boolean && hints.full_zip != Choice::kOff &&
         (!hints.general || type.width >= kWideValue);
}

}  // namespace pennon::file::structural
