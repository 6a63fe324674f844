#include "file/structural/encoding.h"

#include "file/logical_type.h"

namespace pennon::file::structural {
namespace {

using proto::Message;
using proto::Writer;

constexpr uint32_t kGeneral = 10;
constexpr uint32_t kVector = 11;
constexpr int64_t kMaxBits = 8 * kMaxValueBytes + 1;

Writer Flat(int64_t bits) { return Writer().Sub(1, Writer().Int(1, bits)); }
Writer Variable(int64_t bits) { return Writer().Sub(2, Writer().Sub(1, Flat(bits))); }

/// 0 unless `encoding` is Flat.
int64_t FlatBits(const Message& encoding) { return encoding.Sub(1).Count(1, kMaxBits); }

bool IsWord(int64_t bits) { return bits == 8 || bits == 16 || bits == 32 || bits == 64; }

Status ParseInto(const Message& message, int depth, Encoding& out);

Status ParseScheme(const proto::Field& choice, int depth, Encoding& out) {
  const Message body = choice.Sub();
  out.scheme = static_cast<Scheme>(std::min<uint32_t>(choice.number(), UINT8_MAX));
  switch (out.scheme) {
    case Scheme::kFlat:
    case Scheme::kInlineBitpacking:
      out.bits = body.Count(1, kMaxBits);
      if (body.Has(2)) break;  // Compression of the buffer, which no release writes.
      return Status::OK();
    case Scheme::kVariable:
    case Scheme::kByteSplit:
      out.bits = FlatBits(body.Sub(1));
      if (body.Has(2)) break;
      return Status::OK();
    case Scheme::kNullItems:
      if (body.Has(1)) break;
      return Status::OK();
    case Scheme::kOutOfLineBitpacking:
      out.bits = body.Count(1, kMaxBits);
      out.packed_bits = static_cast<int>(FlatBits(body.Sub(3)));
      return Status::OK();
    case Scheme::kFsst:
      out.symbols = body.Text(1);
      out.bits = FlatBits(body.Sub(2).Sub(2).Sub(1));
      return Status::OK();
    case Scheme::kRle:
      out.bits = FlatBits(body.Sub(1));
      if (FlatBits(body.Sub(2)) != 8) break;
      return Status::OK();
    case Scheme::kPacked:
      out.bits = FlatBits(body.Sub(2));
      for (const int64_t bits : body.Ints<int64_t>(1)) out.parts.push_back({.bits = bits});
      return Status::OK();
    case Scheme::kVariablePacked:
      for (const Message& part : body.Subs(1)) {
        ARROW_RETURN_NOT_OK(ParseInto(part.Sub(1), depth + 1, out.parts.emplace_back()));
        if (out.parts.back().variable()) out.parts.back().bits = part.Count(3, kMaxBits);
      }
      return Status::OK();
  }
  return Corrupt("a page has encoding ", choice.number(), " in a form that no known writer uses");
}

Status ParseInto(const Message& message, int depth, Encoding& out) {
  const Message::Iterator first = message.begin();
  if (first == Message::end() || depth > 2 * kMaxSchemaDepth) {
    return Corrupt("a page's encoding is malformed");
  }
  const proto::Field& choice = *first;
  if (choice.number() == kVector) {
    out.dimensions.push_back({choice.Sub().Count(1, kMaxBits), choice.Sub().Int(3) != 0});
    return ParseInto(choice.Sub().Sub(2), depth + 1, out);
  }
  if (choice.number() != kGeneral || out.general || !out.dimensions.empty()) {
    return ParseScheme(choice, depth, out);
  }
  const Message codec = choice.Sub().Sub(1);
  const uint64_t number = codec.Int(1);
  if (number != 1 && number != 2) return Corrupt("a page has the unknown compressor ", number);
  out.general = {static_cast<codec::Compressor>(number), codec.Optional<int>(2)};
  return ParseInto(choice.Sub().Sub(3), depth + 1, out);
}

Writer SerializeScheme(const Encoding& encoding) {
  Writer body;
  switch (encoding.scheme) {
    case Scheme::kFlat:
    case Scheme::kInlineBitpacking:
    case Scheme::kNullItems:
      return body.Int(1, encoding.bits);
    case Scheme::kVariable:
    case Scheme::kByteSplit:
      return body.Sub(1, Flat(encoding.bits));
    case Scheme::kOutOfLineBitpacking:
      return body.Int(1, encoding.bits).Sub(3, Flat(encoding.packed_bits));
    case Scheme::kFsst:
      return body.Text(1, encoding.symbols).Sub(2, Variable(encoding.bits));
    case Scheme::kRle:
      return body.Sub(1, Flat(encoding.bits)).Sub(2, Flat(8));
    case Scheme::kPacked: {
      std::vector<int64_t> bits;
      for (const Encoding& part : encoding.parts) bits.push_back(part.bits);
      return body.Ints(1, bits).Sub(2, Flat(encoding.bits));
    }
    case Scheme::kVariablePacked:
      for (const Encoding& part : encoding.parts) {
        int64_t bits = part.bits;
        for (const auto& dimension : part.dimensions) bits *= dimension.size;
        body.Sub(1, Writer().Sub(1, part.Serialize()).Int(part.variable() ? 3 : 2, bits));
      }
  }
  return body;
}

bool Fits(const Encoding& encoding, const ValueType& type) {
  const auto same_parts = [&] {
    return std::ranges::equal(encoding.parts, type.parts, [](const auto& part, const auto& wanted) {
      return Fits(part, wanted) && (part.variable() || part.verbatim());
    });
  };
  const bool same_dimensions =
      std::ranges::equal(encoding.dimensions, type.dimensions, {}, &Encoding::Dimension::size);
  const bool word = type.fixed() && !type.boolean && encoding.dimensions.empty() &&
                    IsWord(encoding.bits) && encoding.width() == type.width;
  switch (encoding.scheme) {
    case Scheme::kFlat:
      if (!type.fixed()) return false;
      if (encoding.dimensions.empty() && encoding.bits == 8 * type.width) return true;
      return same_dimensions && encoding.bits == type.item_bits();
    case Scheme::kNullItems:
      // The items may be vectors themselves.
      return !type.dimensions.empty() && encoding.dimensions.size() <= type.dimensions.size() &&
             std::ranges::equal(encoding.dimensions,
                                std::span(type.dimensions).first(encoding.dimensions.size()), {},
                                &Encoding::Dimension::size);
    case Scheme::kVariable:
    case Scheme::kFsst:
      return type.variable() && type.scalar() && same_dimensions &&
             (encoding.bits == 32 || encoding.bits == 64);
    case Scheme::kOutOfLineBitpacking:
      return word && encoding.packed_bits <= encoding.bits;
    case Scheme::kInlineBitpacking:
    case Scheme::kRle:
      return word;
    case Scheme::kByteSplit:
      return word && encoding.bits >= 32;
    case Scheme::kPacked:
      return type.fixed() && same_dimensions && type.dimensions.empty() &&
             encoding.bits == 8 * type.width && same_parts();
    case Scheme::kVariablePacked:
      return type.variable() && same_dimensions && !type.parts.empty() && same_parts();
  }
  return false;
}

}  // namespace

Result<Encoding> Encoding::Parse(const Message& message) {
  Encoding encoding;
  ARROW_RETURN_NOT_OK(ParseInto(message, 0, encoding));
  return encoding;
}

std::string Encoding::Serialize() const {
  Writer out = Writer().Sub(static_cast<uint32_t>(scheme), SerializeScheme(*this));
  for (auto dimension = dimensions.rbegin(); dimension != dimensions.rend(); ++dimension) {
    out = Writer().Sub(
        kVector, Writer().Int(1, dimension->size).Sub(2, out).Int(3, dimension->has_validity));
  }
  if (!general) return out.Finish();
  const Writer codec = Writer().Int(1, general->compressor).Optional(2, general->level);
  return Writer().Sub(kGeneral, Writer().Sub(1, codec).Sub(3, out)).Finish();
}

std::string Encoding::Describe() const {
  static const std::map<Scheme, std::string> kNames = {
      {Scheme::kFlat, "flat"},
      {Scheme::kVariable, "variable"},
      {Scheme::kNullItems, "null-items"},
      {Scheme::kOutOfLineBitpacking, "bit-packed"},
      {Scheme::kInlineBitpacking, "bit-packed"},
      {Scheme::kFsst, "fsst"},
      {Scheme::kRle, "rle"},
      {Scheme::kByteSplit, "byte-split"},
      {Scheme::kPacked, "packed"},
      {Scheme::kVariablePacked, "packed"},
  };
  if (!general) return kNames.at(scheme);
  return kNames.at(scheme) + (general->compressor == codec::Compressor::kLz4 ? " lz4" : " zstd");
}

Encoding Encoding::Plain(const ValueType& type) {
  Encoding plain{.scheme = type.variable() ? Scheme::kVariable : Scheme::kFlat,
                 .bits = type.variable() ? int64_t{8} * type.offset_width : type.item_bits()};
  for (const int64_t size : type.dimensions) plain.dimensions.push_back({size, false});
  for (const ValueType& part : type.parts) {
    plain.scheme = type.variable() ? Scheme::kVariablePacked : Scheme::kPacked;
    plain.parts.push_back(type.variable() ? Plain(part) : Encoding{.bits = 8 * part.width});
  }
  return plain;
}

Status Encoding::Check(const ValueType& type) const {
  if (Fits(*this, type)) return Status::OK();
  return Corrupt("a page's encoding (", Describe(), ", ", bits,
                 " bits) does not suit the column's type");
}

int64_t Encoding::bitmaps() const {
  return std::ranges::count_if(dimensions, &Dimension::has_validity);
}

int64_t Encoding::buffers() const {
  return bitmaps() + (scheme == Scheme::kRle ? 2 : scheme == Scheme::kNullItems ? 0 : 1);
}

int64_t Encoding::ZippedWidth() const {
  int64_t width = 0;
  int64_t items = 1;
  for (const auto& [size, has_validity] : dimensions) {
    items *= size;
    if (has_validity) width += CeilDiv(items, 8);
  }
  return width + CeilDiv(items * bits, 8);
}

bool Encoding::verbatim() const {
  return (scheme == Scheme::kFlat || scheme == Scheme::kPacked) && bits % 8 == 0 && !general &&
         bitmaps() == 0;
}

}  // namespace pennon::file::structural
