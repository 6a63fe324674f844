#include "file/structural/blocks.h"

#include <array>

#include "codec/bitpack.h"
#include "codec/booleans.h"
#include "codec/levels.h"
#include "codec/rle.h"

namespace pennon::file::structural {
namespace {

using codec::kPackGroup;

/// Packing to zero bits stores any number of values in no bytes. No writer needs more than this.
constexpr int64_t kMostFreeValues = 1 << 17;

/// Whether `size` bytes, decompressed from `stored` ones, could hold `count` fixed-width values.
bool CouldHold(const Encoding& encoding, int64_t stored, int64_t size, int64_t count) {
  if (encoding.scheme == Scheme::kFlat) return count <= 8 * size / encoding.bits;
  return count <=
         std::max(kMostFreeValues, std::min(256 * size, Allowance::kMostExpansion * stored));
}

void UnpackPart(Bytes packed, int width, int packed_bits, int64_t count, uint8_t* out) {
  if (count == kPackGroup) return codec::UnpackGroup(packed.data(), width, packed_bits, out);
  std::array<uint8_t, kPackGroup * 8> group;  // NOLINT(*-member-init)
  codec::UnpackGroup(packed.data(), width, packed_bits, group.data());
  std::memcpy(out, group.data(), count * width);
}

Status DecodeFixed(const Encoding& encoding, Bytes block, int64_t count, uint8_t* out) {
  const auto width = static_cast<int>(encoding.width());
  Cursor in(block);
  if (encoding.scheme == Scheme::kRle) {
    const Bytes runs = in.Take(in.Read<uint64_t>());
    ARROW_RETURN_NOT_OK(in.Check("a block of runs"));
    return codec::DecodeRuns(runs, in.TakeRest(), width, count, out);
  }
  if (encoding.scheme == Scheme::kFlat) {
    if (encoding.bits == 1) {
      codec::BitsToBytes(block.data(), 0, count, out);
    } else if (count > 0) {
      std::memcpy(out, block.data(), count * width);
    }
    return Status::OK();
  }
  const bool in_line = encoding.scheme == Scheme::kInlineBitpacking;
  if (!in_line && encoding.scheme != Scheme::kOutOfLineBitpacking) {
    return Corrupt("a block has an encoding that is for chunks");
  }
  for (int64_t left = count; left > 0; left -= kPackGroup, out += kPackGroup * width) {
    // A short tail may be stored raw, which only its size tells.
    if (!in_line && left < kPackGroup && static_cast<int64_t>(in.remaining()) == left * width) {
      std::memcpy(out, in.TakeRest().data(), left * width);
      break;
    }
    const uint64_t bits = in_line ? in.ReadUnsigned(width) : encoding.packed_bits;
    if (std::cmp_greater(bits, encoding.bits))
      return Corrupt("values are packed to ", bits, " bits");
    const Bytes packed = in.Take(codec::PackedGroupBytes(static_cast<int>(bits)));
    ARROW_RETURN_NOT_OK(in.Check("a bit-packed block"));
    UnpackPart(packed, width, static_cast<int>(bits), std::min(left, kPackGroup), out);
    if (left <= kPackGroup) break;
  }
  return Status::OK();
}

Status DecodeVariable(const Encoding& encoding, Bytes block, int64_t count, Values& out) {
  const int64_t width = encoding.width();
  Cursor in(block);
  // Early files have a one-byte width and a count, where later ones have a whole word.
  const bool early = block.size() >= 4 && Load<uint32_t>(block.data()) > UINT8_MAX;
  in.Take(early ? 1 + width : width);
  const uint64_t start = in.ReadUnsigned(width);
  const Bytes offsets = in.Take((count + 1) * width);
  if (!in.ok() || start > block.size() || encoding.scheme != Scheme::kVariable) {
    return Corrupt("a dictionary of strings is malformed");
  }
  const Bytes text = block.subspan(start);
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t begin = LoadUnsigned(&offsets[i * width], width);
    const uint64_t end = LoadUnsigned(&offsets[(i + 1) * width], width);
    if (begin > end || end > text.size()) return Corrupt("a dictionary's offsets are out of order");
    out.Push(text.subspan(begin, end - begin));
  }
  return Status::OK();
}

/// The block itself, or its decompressed form in `room`.
Result<Bytes> Open(const Encoding& encoding, Bytes block, ByteVector& room) {
  if (!encoding.general) return block;
  Allowance unlimited(Allowance::kUnlimited);
  ARROW_RETURN_NOT_OK(Inflate(encoding.general->compressor, block, room, unlimited));
  return Bytes(room);
}

}  // namespace

Status CheckLevelEncoding(const std::optional<Encoding>& encoding) {
  return encoding ? encoding->Check(ValueType::Fixed(sizeof(Level))) : Status::OK();
}

Status DecodeLevels(const Encoding& encoding, Bytes block, int64_t count,
                    PoolVector<Level>& levels) {
  const int64_t stored = std::ssize(block);
  ByteVector room;
  ARROW_ASSIGN_OR_RAISE(block, Open(encoding, block, room));
  if (!CouldHold(encoding, stored, std::ssize(block), count))
    return Corrupt("levels are cut short");
  levels.Truncate(0);
  return DecodeFixed(encoding, block, count, reinterpret_cast<uint8_t*>(levels.Grow(count)));
}

Encoding ChooseLevelEncoding(std::span<const Level> levels, int64_t blocks, bool allow_runs) {
  const int64_t count = std::ssize(levels);
  const int bits = std::max<int>(1, std::bit_width(codec::MaxLevel(levels.data(), count)));
  const int64_t flat = 2 * count;
  const int64_t packed =
      std::min(flat, blocks * CeilDiv(count, blocks * kPackGroup) * codec::PackedGroupBytes(bits));
  if (allow_runs) {
    const int64_t runs =
        codec::CountRuns(reinterpret_cast<const uint8_t*>(levels.data()), count, 2);
    if (3 * runs + 16 * blocks < packed) return {.scheme = Scheme::kRle, .bits = 16};
  }
  if (packed == flat) return {.bits = 16};
  return {.scheme = Scheme::kOutOfLineBitpacking, .bits = 16, .packed_bits = bits};
}

void EncodeLevels(const Encoding& encoding, std::span<const Level> levels, ByteVector& out) {
  const auto* from = reinterpret_cast<const uint8_t*>(levels.data());
  int64_t left = std::ssize(levels);
  if (encoding.scheme == Scheme::kRle) {
    const int64_t runs = codec::CountRuns(from, left, 2);
    uint8_t* to = out.Grow(8 + 3 * runs);
    Store<uint64_t>(to, 2 * runs);
    codec::EncodeRuns(from, left, 2, to + 8, to + 8 + 2 * runs);
    return;
  }
  if (encoding.scheme == Scheme::kOutOfLineBitpacking) {
    const int64_t group_bytes = codec::PackedGroupBytes(encoding.packed_bits);
    for (; left >= kPackGroup; left -= kPackGroup, from += 2 * kPackGroup) {
      codec::PackGroup(from, 2, encoding.packed_bits, out.Grow(group_bytes));
    }
    // On a tie the tail must be raw.
    if (group_bytes < 2 * left) {
      std::array<uint8_t, 2 * kPackGroup> group{};
      std::memcpy(group.data(), from, 2 * left);
      return codec::PackGroup(group.data(), 2, encoding.packed_bits, out.Grow(group_bytes));
    }
  }
  out.Append(from, 2 * left);
}

Result<Values> DecodeDictionary(const Encoding& encoding, const ValueType& type, Bytes block,
                                int64_t count) {
  ARROW_RETURN_NOT_OK(encoding.Check(type));
  const int64_t stored = std::ssize(block);
  ByteVector room;
  ARROW_ASSIGN_OR_RAISE(block, Open(encoding, block, room));
  Values items(type);
  if (type.variable()) {
    ARROW_RETURN_NOT_OK(DecodeVariable(encoding, block, count, items));
  } else if (!encoding.dimensions.empty() || encoding.bits == 0 ||
             !CouldHold(encoding, stored, std::ssize(block), count) || !type.scalar()) {
    return Corrupt("a dictionary is malformed");
  } else {
    ARROW_RETURN_NOT_OK(DecodeFixed(encoding, block, count, items.Grow(count)));
  }
  return items;
}

ByteVector EncodeDictionary(const ValueType& type, const Values& items) {
  ByteVector out;
  if (type.boolean) {
    codec::BytesToBits(items.bytes.data(), items.count, out.Grow(CeilDiv(items.count, 8)));
    return out;
  }
  if (type.variable()) {
    const int64_t width = type.offset_width;
    for (const int64_t word : {8 * width, (items.count + 3) * width}) out.Append(&word, width);
    for (const int64_t offset : items.offsets) out.Append(&offset, width);
  }
  out.Append(items.bytes);
  return out;
}

}  // namespace pennon::file::structural
