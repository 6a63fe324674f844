#include "file/structural/value_encoder.h"

#include <array>

#include "codec/bitpack.h"
#include "codec/booleans.h"
#include "codec/byte_split.h"
#include "codec/rle.h"
#include "file/structural/blocks.h"

namespace pennon::file::structural {
namespace {

/// Lance's readers expect no more in a chunk of runs, and a take decodes a whole chunk.
constexpr int64_t kMaxSlots = 4096;
constexpr int64_t kFlatChunkBytes = 8192;

void AppendBits(const uint8_t* bytes, int64_t count, ByteVector& out) {
  codec::BytesToBits(bytes, count, out.Grow(CeilDiv(count, 8)));
}

/// Calls `end_buffer` after each bitmap, and after the items.
template <typename EndBuffer>
void AppendItems(const Encoding& encoding, const Values& values, Range slots, ByteVector& out,
                 const EndBuffer& end_buffer) {
  for (size_t depth = 0; depth < encoding.dimensions.size(); ++depth) {
    if (!encoding.dimensions[depth].has_validity) continue;
    const auto& [per_value, valid] = values.items[depth];
    AppendBits(&valid[slots.begin * per_value], slots.size() * per_value, out);
    end_buffer();
  }
  const Bytes items = values.Of(slots);
  if (encoding.bits == 1) {
    AppendBits(items.data(), std::ssize(items), out);
  } else {
    out.Append(items);
  }
  end_buffer();
}

template <typename Offset>
void AppendStrings(const Values& values, Range slots, ByteVector& out) {
  const int64_t header = (slots.size() + 1) * int64_t{sizeof(Offset)};
  const int64_t* offsets = &values.offsets[slots.begin];
  std::transform(offsets, offsets + slots.size() + 1, reinterpret_cast<Offset*>(out.Grow(header)),
                 [shift = header - offsets[0]](int64_t offset) { return offset + shift; });
  out.Append(values.Of(slots));
  out.PadTo(RoundUp(out.size(), sizeof(Offset)), 0);
}

void AppendPacked(Bytes words, int width, ByteVector& out) {
  std::array<uint8_t, 8 * codec::kPackGroup> group;  // NOLINT(*-member-init)
  const uint8_t* from = words.data();
  if (std::ssize(words) < width * codec::kPackGroup) {
    std::fill(std::ranges::copy(words, group.begin()).out, group.end(), 0);
    from = group.data();
  }
  const int64_t bits = codec::BitWidth(from, codec::kPackGroup, width);
  out.Append(&bits, width);
  codec::PackGroup(from, width, static_cast<int>(bits),
                   out.Grow(codec::PackedGroupBytes(static_cast<int>(bits))));
}

Status EncodePlainChunk(const Encoding& encoding, const Values& values, Range slots,
                        ByteVector& out, std::vector<int64_t>& sizes) {
  int64_t start = out.size();
  const auto end_buffer = [&] {
    sizes.push_back(out.size() - start);
    out.PadTo(start = RoundUp(out.size(), 8), 0);
  };
  const Bytes bytes = values.Of(slots);
  const auto width = static_cast<int>(values.width);
  switch (encoding.scheme) {
    case Scheme::kFlat:
    case Scheme::kPacked:
      AppendItems(encoding, values, slots, out, end_buffer);
      return Status::OK();
    case Scheme::kVariable:
    case Scheme::kFsst:
      (encoding.bits == 32 ? AppendStrings<uint32_t> : AppendStrings<uint64_t>)(values, slots, out);
      break;
    case Scheme::kInlineBitpacking:
      AppendPacked(bytes, width, out);
      break;
    case Scheme::kByteSplit:
      codec::SplitBytes(bytes.data(), slots.size(), width, out.Grow(std::ssize(bytes)));
      break;
    case Scheme::kRle: {
      std::array<uint8_t, kMaxSlots> lengths;  // NOLINT(*-member-init)
      out.Expect(std::ssize(bytes));
      const int64_t runs =
          codec::EncodeRuns(bytes.data(), slots.size(), width, out.end(), lengths.data());
      out.Grow(runs * width);
      end_buffer();
      out.Append(lengths.data(), runs);
      break;
    }
    default:
      return Status::CapacityError("these values do not fit in chunks");
  }
  end_buffer();
  return Status::OK();
}

}  // namespace

int64_t ChunkSlots(const Encoding& encoding, const Values& values, int64_t first,
                   int64_t string_chunk_bytes) {
  if (encoding.scheme == Scheme::kInlineBitpacking) return codec::kPackGroup;
  if (encoding.scheme == Scheme::kRle || encoding.bits == 1) return kMaxSlots;
  // A compressor needs more to look at.
  const int64_t target =
      values.variable() ? string_chunk_bytes : kFlatChunkBytes * (encoding.general ? 2 : 1);
  int64_t slots = 2;
  for (; slots < kMaxSlots && first + slots < values.count; slots *= 2) {
    const Range doubled{first, std::min(first + 2 * slots, values.count)};
    const int64_t offsets = values.variable() ? doubled.size() * encoding.width() : 0;
    if (std::ssize(values.Of(doubled)) + offsets > target) break;
  }
  return slots;
}

Status EncodeChunk(const Encoding& encoding, const Values& values, Range slots, ByteVector& out,
                   std::vector<int64_t>& sizes) {
  if (!encoding.general) return EncodePlainChunk(encoding, values, slots, out, sizes);
  const size_t first = sizes.size();
  ByteVector plain;
  ARROW_RETURN_NOT_OK(EncodePlainChunk(encoding, values, slots, plain, sizes));
  const int64_t start = out.size();
  const Bytes others = Bytes(plain).subspan(RoundUp(sizes[first], 8));
  ARROW_RETURN_NOT_OK(Deflate(*encoding.general, Bytes(plain).first(sizes[first]), out));
  sizes[first] = out.size() - start;
  out.PadTo(RoundUp(out.size(), 8), 0);
  out.Append(others);
  return Status::OK();
}

Status EncodeValue(const Encoding& encoding, const Values& values, int64_t slot, ByteVector& out) {
  if (encoding.general) return Deflate(*encoding.general, values[slot], out);
  AppendItems(encoding, values, {slot, slot + 1}, out, [] {});
  return Status::OK();
}

}  // namespace pennon::file::structural
