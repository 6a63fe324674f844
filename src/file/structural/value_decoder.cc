#include "file/structural/value_decoder.h"

#include <array>

#include "codec/bitpack.h"
#include "codec/booleans.h"
#include "codec/byte_split.h"
#include "codec/rle.h"
#include "file/structural/blocks.h"

namespace pennon::file::structural {
namespace {

Status CutShort() { return Corrupt("a chunk holds fewer values than it should"); }

bool Holds(Bytes buffer, int64_t count, int64_t bits) {
  return count <= 8 * std::ssize(buffer) / bits;
}

/// Appends the `wanted` values from `words`, which begin with value number `first`.
void Pick(const uint8_t* words, int64_t first, const RowSet& wanted, Values& out) {
  uint8_t* to = out.Grow(wanted.size());
  for (const Range range : wanted.ranges()) {
    to = std::copy_n(words + (range.begin - first) * out.width, range.size() * out.width, to);
  }
}

void PickBits(Bytes bitmap, int64_t per_value, const RowSet& wanted, uint8_t* to) {
  for (const Range range : wanted.ranges()) {
    codec::BitsToBytes(bitmap.data(), range.begin * per_value, range.size() * per_value, to);
    to += range.size() * per_value;
  }
}

Status Unpack(Bytes buffer, int64_t count, const RowSet& wanted, Values& out, ByteVector& words) {
  constexpr int64_t kFewValues = 16;
  const auto width = static_cast<int>(out.width);
  Cursor in(buffer);
  const uint64_t stored_bits = in.ReadUnsigned(width);
  if (std::cmp_greater(stored_bits, 8 * width) || count > codec::kPackGroup) {
    return Corrupt("a bit-packed chunk is malformed");
  }
  const auto bits = static_cast<int>(stored_bits);
  const uint8_t* packed = in.Take(codec::PackedGroupBytes(bits)).data();
  if (!in.ok()) return CutShort();
  if (wanted.size() == codec::kPackGroup) {
    codec::UnpackGroup(packed, width, bits, out.Grow(wanted.size()));
  } else if (wanted.size() > kFewValues) {
    codec::UnpackGroup(packed, width, bits, words.Grow(codec::kPackGroup * width));
    Pick(words.data(), 0, wanted, out);
  } else {
    for (const Range range : wanted.ranges()) {
      for (int64_t i = range.begin; i < range.end; ++i) {
        const uint64_t value = codec::UnpackOne(packed, width, bits, i);
        std::memcpy(out.Grow(1), &value, width);
      }
    }
  }
  return Status::OK();
}

Status ExpandRuns(Bytes runs, Bytes lengths, const RowSet& wanted, Values& out, ByteVector& words) {
  const auto width = static_cast<int>(out.width);
  const Range bounds = wanted.bounds();
  if (bounds.end > UINT8_MAX * std::ssize(lengths) || runs.size() < lengths.size() * width) {
    return CutShort();
  }
  int64_t first = 0;
  size_t skipped = 0;
  while (skipped < lengths.size() && first + lengths[skipped] <= bounds.begin) {
    first += lengths[skipped++];
  }
  const int64_t count = bounds.end - first;
  const bool all = count == wanted.size();
  ARROW_RETURN_NOT_OK(codec::DecodeRuns(runs.subspan(skipped * width), lengths.subspan(skipped),
                                        width, count,
                                        all ? out.Grow(count) : words.Grow(count * width)));
  if (!all) Pick(words.data(), first, wanted, out);
  return Status::OK();
}

/// Loads `count` offsets, and says whether they ascend within `limit`.
template <typename Offset>
bool LoadOffsets(const uint8_t* from, int64_t count, int64_t limit, int64_t* to) {
  for (int64_t i = 0; i < count; ++i) to[i] = Load<Offset>(from + i * sizeof(Offset));
  int descents = 0;
  for (int64_t i = 1; i < count; ++i) descents |= int{to[i] < to[i - 1]};
  return descents == 0 && to[0] >= 0 && to[count - 1] <= limit;
}

}  // namespace

Result<ValueDecoder> ValueDecoder::Make(Encoding encoding, ValueType type) {
  ARROW_RETURN_NOT_OK(encoding.Check(type));
  ValueDecoder decoder;
  if (encoding.scheme == Scheme::kFsst) {
    ARROW_ASSIGN_OR_RAISE(auto fsst, codec::FsstDecoder::Make(AsBytes(encoding.symbols)));
    decoder.fsst_ = std::make_shared<codec::FsstDecoder>(fsst);
  }
  for (size_t i = 0; encoding.scheme == Scheme::kVariablePacked && i < type.parts.size(); ++i) {
    ARROW_ASSIGN_OR_RAISE(decoder.parts_.emplace_back(), Make(encoding.parts[i], type.parts[i]));
  }
  decoder.encoding_ = std::move(encoding);
  decoder.type_ = std::move(type);
  return decoder;
}

Status ValueDecoder::DecodeChunk(std::span<Bytes> buffers, int64_t count, const RowSet& wanted,
                                 Values& out, Workspace& workspace) const {
  ARROW_RETURN_NOT_OK(workspace.allowance.Spend(wanted.size(), out.variable() ? 8 : type_.cost()));
  if (encoding_.general && !buffers.empty()) {
    Allowance reused(Allowance::kUnlimited);
    workspace.inflated.Truncate(0);
    ARROW_RETURN_NOT_OK(
        Inflate(encoding_.general->compressor, buffers[0], workspace.inflated, reused));
    buffers[0] = workspace.inflated;
  }
  ByteVector& words = workspace.words;
  words.Truncate(0);
  switch (encoding_.scheme) {
    case Scheme::kFlat:
    case Scheme::kPacked:
    case Scheme::kNullItems:
      return DecodeItems(buffers, count, wanted, out);
    case Scheme::kVariable:
    case Scheme::kFsst:
      return DecodeStrings(buffers[0], count, wanted, out, workspace);
    case Scheme::kInlineBitpacking:
      return Unpack(buffers[0], count, wanted, out, words);
    case Scheme::kRle:
      return ExpandRuns(buffers[0], buffers[1], wanted, out, words);
    case Scheme::kByteSplit:
      if (!Holds(buffers[0], count, encoding_.bits)) return CutShort();
      codec::JoinBytes(buffers[0].data(), count, static_cast<int>(out.width),
                       words.Grow(count * out.width));
      Pick(words.data(), 0, wanted, out);
      return Status::OK();
    default:
      return Corrupt("a chunk has an encoding that is not for chunks");
  }
}

Status ValueDecoder::DecodeItems(std::span<const Bytes> buffers, int64_t count,
                                 const RowSet& wanted, Values& out) const {
  const bool all_null = encoding_.scheme == Scheme::kNullItems;
  for (size_t depth = 0; depth < out.items.size(); ++depth) {
    const bool stored =
        depth < encoding_.dimensions.size() && encoding_.dimensions[depth].has_validity;
    if (!stored && !(all_null && depth + 1 >= encoding_.dimensions.size())) continue;
    auto& [per_value, valid] = out.items[depth];
    valid.PadTo(out.count * per_value, 1);
    if (!stored) {
      valid.Fill(wanted.size() * per_value, 0);
      continue;
    }
    if (!Holds(buffers[0], count, per_value)) return CutShort();
    PickBits(buffers[0], per_value, wanted, valid.Grow(wanted.size() * per_value));
    buffers = buffers.subspan(1);
  }
  if (all_null) {
    out.AppendBlank(wanted.size());
  } else if (!Holds(buffers[0], count, encoding_.bits == 1 ? out.width : 8 * out.width)) {
    return CutShort();
  } else if (encoding_.bits == 1) {
    PickBits(buffers[0], out.width, wanted, out.Grow(wanted.size()));
  } else {
    Pick(buffers[0].data(), 0, wanted, out);
  }
  return Status::OK();
}

Status ValueDecoder::DecodeStrings(Bytes buffer, int64_t count, const RowSet& wanted, Values& out,
                                   Workspace& workspace) const {
  if (!Holds(buffer, count + 1, encoding_.bits)) return CutShort();
  const auto load = encoding_.bits == 32 ? LoadOffsets<uint32_t> : LoadOffsets<int64_t>;
  for (const Range range : wanted.ranges()) {
    const int64_t strings = range.size();
    workspace.offsets.Truncate(0);
    int64_t* offsets = workspace.offsets.Grow(strings + 1);
    if (!load(&buffer[range.begin * encoding_.width()], strings + 1, std::ssize(buffer), offsets)) {
      return Corrupt("a chunk's offsets are out of order");
    }
    const int64_t stored = offsets[strings] - offsets[0];
    const int64_t start = out.bytes.size();
    int64_t* ends = out.offsets.Grow(strings);
    if (fsst_) {
      out.bytes.Expect(codec::FsstDecoder::MaxDecodedSize(stored));
      ARROW_RETURN_NOT_OK(
          fsst_->Decode(buffer.data(), offsets, strings, out.bytes.data(), start, ends));
      out.bytes.Grow(ends[strings - 1] - start);
    } else {
      std::transform(offsets + 1, offsets + strings + 1, ends,
                     [shift = start - offsets[0]](int64_t offset) { return offset + shift; });
      out.bytes.Append(buffer.data() + offsets[0], stored);
    }
    out.count += strings;
    if (type_.text) out.NoteAscii(start);
    ARROW_RETURN_NOT_OK(workspace.allowance.Spend(out.bytes.size() - start));
  }
  return Status::OK();
}

Status ValueDecoder::DecodeValue(Bytes stored, Values& out, Workspace& workspace) const {
  if (out.variable()) {
    const int64_t start = out.bytes.size();
    ARROW_RETURN_NOT_OK(parts_.empty() ? AppendString(stored, out.bytes, workspace)
                                       : AppendParts(stored, out.bytes, workspace));
    out.EndValue();
    if (type_.text) out.NoteAscii(start);
    return Status::OK();
  }
  ARROW_RETURN_NOT_OK(workspace.allowance.Spend(type_.cost()));
  if (encoding_.verbatim()) {
    out.Push(stored);
    return Status::OK();
  }
  // The value is a chunk of one, with its buffers back to back.
  std::vector<Bytes> buffers;
  Cursor in(stored);
  for (size_t depth = 0; depth < encoding_.dimensions.size(); ++depth) {
    if (!encoding_.dimensions[depth].has_validity) continue;
    buffers.push_back(in.Take(CeilDiv(out.items[depth].per_value, 8)));
  }
  buffers.push_back(in.TakeRest());
  return DecodeItems(buffers, 1, RowSet({0, 1}), out);
}

Status ValueDecoder::AppendString(Bytes stored, ByteVector& out, Workspace& workspace) const {
  if (encoding_.general) {
    workspace.inflated.Truncate(0);
    ARROW_RETURN_NOT_OK(Inflate(encoding_.general->compressor, stored,
                                fsst_ ? workspace.inflated : out, workspace.allowance));
    if (!fsst_) return Status::OK();
    stored = workspace.inflated;
  }
  const int64_t start = out.size();
  if (fsst_) {
    const std::array<int64_t, 2> offsets{0, std::ssize(stored)};
    int64_t end = 0;
    out.Expect(codec::FsstDecoder::MaxDecodedSize(std::ssize(stored)));
    ARROW_RETURN_NOT_OK(fsst_->Decode(stored.data(), offsets.data(), 1, out.data(), start, &end));
    out.Grow(end - start);
  } else {
    out.Append(stored);
  }
  return workspace.allowance.Spend(out.size() - start);
}

Status ValueDecoder::AppendParts(Bytes stored, ByteVector& out, Workspace& workspace) const {
  ByteVector inflated;
  if (encoding_.general) {
    ARROW_RETURN_NOT_OK(
        Inflate(encoding_.general->compressor, stored, inflated, workspace.allowance));
    stored = inflated;
  }
  Cursor in(stored);
  for (const ValueDecoder& part : parts_) {
    if (part.type_.fixed()) {
      out.Append(in.Take(part.type_.width));
      continue;
    }
    const Bytes text = in.Take(in.ReadUnsigned(part.encoding_.width()));
    const int prefix = part.type_.offset_width;
    out.Grow(prefix);
    const int64_t start = out.size();
    ARROW_RETURN_NOT_OK(part.AppendString(text, out, workspace));
    const int64_t size = out.size() - start;
    std::memcpy(out.data() + start - prefix, &size, prefix);
  }
  return in.Check("a packed struct");
}

}  // namespace pennon::file::structural
