#include <array>
#include <charconv>
#include <cmath>

#include <arrow/util/decimal.h>

#include "codec/jsonb.h"

namespace pennon::codec {
namespace {

using namespace jsonb;

uint64_t BigEndian(Bytes bytes) {
  uint64_t value = 0;
  for (const uint8_t byte : bytes) value = value << 8 | byte;
  return value;
}

uint32_t EntryAt(Bytes entries, size_t index) {
  return static_cast<uint32_t>(BigEndian(entries.subspan(4 * index, 4)));
}

/// Calls `visit(key, value)` for the members of an intact container, until that returns true. The
/// keys of an array are empty.
template <typename Visit>
void VisitMembers(const JsonbValue& container, const Visit& visit) {
  if (container.kind != kContainer) return;
  Cursor in(container.payload);
  const size_t count = BigEndian(in.Take(4)) & kCountMask;
  const Bytes keys = in.Take(container.is_object() ? 4 * count : 0);
  const Bytes values = in.Take(4 * count);
  uint64_t key_bytes = 0;
  for (size_t i = 0; i < keys.size() / 4; ++i) key_bytes += EntryAt(keys, i) & kSizeMask;
  Cursor names(in.Take(key_bytes));
  for (size_t i = 0; i < count; ++i) {
    const Bytes key = names.Take(keys.empty() ? 0 : EntryAt(keys, i) & kSizeMask);
    const uint32_t entry = EntryAt(values, i);
    const JsonbValue value{static_cast<Kind>(entry & ~kSizeMask), in.Take(entry & kSizeMask)};
    if (visit(AsText(key), value)) return;
  }
}

/// Its steps return false if the bytes are damaged.
class Printer {
 public:
  explicit Printer(ByteVector& out) : out_(out) {}

  bool Container(Bytes bytes, int depth) {
    Cursor in(bytes);
    const auto word = static_cast<uint32_t>(BigEndian(in.Take(4)));
    const uint32_t header = word & ~kCountMask;
    const size_t count = header == kScalar ? 1 : word & kCountMask;
    const bool known = header == kArray || header == kObject || (word == kScalar && depth == 0);
    const Bytes keys = in.Take(header == kObject ? 4 * count : 0);
    const Bytes values = in.Take(4 * count);
    if (!known || !in.ok() || depth >= kMaxDepth) return false;
    uint64_t key_bytes = 0;
    for (size_t i = 0; i < keys.size() / 4; ++i) key_bytes += EntryAt(keys, i) & kSizeMask;
    Cursor names(in.Take(key_bytes));

    if (header != kScalar) Put(header == kArray ? "[" : "{");
    for (size_t i = 0; i < count && in.ok(); ++i) {
      if (i > 0) Put(",");
      if (header == kObject) {
        const uint32_t key = EntryAt(keys, i);
        if ((key & ~kSizeMask) != kString) return false;
        String(names.Take(key & kSizeMask));
        Put(":");
      }
      const uint32_t entry = EntryAt(values, i);
      if (!Value(entry & ~kSizeMask, in.Take(entry & kSizeMask), depth)) return false;
    }
    if (header != kScalar) Put(header == kArray ? "]" : "}");
    return in.ok() && in.remaining() == 0;
  }

  void Put(std::string_view text) { out_.Append(AsBytes(text)); }

  bool Value(uint32_t kind, Bytes payload, int depth) {
    switch (kind) {
      case kString:
        String(payload);
        return true;
      case kNumber:
        return !payload.empty() && Number(payload[0], payload.subspan(1));
      case kContainer:
        return Container(payload, depth + 1);
      case kNull:
      case kTrue:
      case kFalse:
        Put(kind == kNull ? "null" : kind == kTrue ? "true" : "false");
        return payload.empty();
      default:
        return false;
    }
  }

 private:
  void String(Bytes text) {
    constexpr std::string_view kMeanings = "\"\\\b\f\n\r\t";
    constexpr std::string_view kNames = "\"\\bfnrt";
    constexpr std::string_view kHex = "0123456789abcdef";
    Put("\"");
    while (true) {
      const auto special = std::ranges::find_if(
          text, [](uint8_t byte) { return byte < 0x20 || byte == '"' || byte == '\\'; });
      out_.Append(Bytes(text.begin(), special));
      if (special == text.end()) break;
      if (const size_t named = kMeanings.find(char(*special)); named != std::string_view::npos) {
        Put("\\");
        out_.Push(kNames[named]);
      } else {
        Put("\\u00");
        out_.Push(kHex[*special >> 4]);
        out_.Push(kHex[*special & 15]);
      }
      text = {special + 1, text.end()};
    }
    Put("\"");
  }

  bool Number(uint8_t tag, Bytes bytes) {
    const size_t size = bytes.size();
    switch (tag) {
      case kZero:
      case kNotANumber:
      case kInfinity:
      case kMinusInfinity:
        Put(tag == kZero ? "0" : "null");
        return size == 0;
      case kSigned:
      case kUnsigned: {
        if (size > 8 || !std::has_single_bit(size)) return false;
        const size_t unused = 64 - 8 * size;
        Put(tag == kUnsigned
                ? std::to_string(BigEndian(bytes))
                : std::to_string(static_cast<int64_t>(BigEndian(bytes) << unused) >> unused));
        return true;
      }
      case kDouble:
        if (size == 8) Double(std::bit_cast<double>(BigEndian(bytes)));
        return size == 8;
      case kDecimal:
        return (size == 9 || size == 17 || size == 33) &&
               Decimal(bytes.first(size - 1), bytes.back());
      default:
        return false;
    }
  }

  /// The shortest digits that give the same double, with a point or an exponent.
  void Double(double value) {
    if (!std::isfinite(value)) return Put("null");
    const double size = std::abs(value);
    const bool fixed = size == 0 || (size >= 1e-5 && size < 1e16);
    std::array<char, 32> room{};
    const auto written =
        std::to_chars(room.begin(), room.end(), value,
                      fixed ? std::chars_format::fixed : std::chars_format::scientific);
    const std::string_view text(room.begin(), written.ptr);
    if (const size_t padded = text.find("e-0"); padded != std::string_view::npos) {
      Put(text.substr(0, padded + 2));
      return Put(text.substr(padded + 3));
    }
    Put(text);
    if (fixed && text.find('.') == std::string_view::npos) Put(".0");
  }

  /// Lance gives it as a double.
  bool Decimal(Bytes integer, int scale) {
    const auto digits =
        arrow::Decimal256::FromBigEndian(integer.data(), static_cast<int32_t>(integer.size()));
    if (!digits.ok()) return false;
    const std::string text = digits->ToIntegerString() + "e-" + std::to_string(scale);
    double value = 0;
    std::from_chars(text.data(), text.data() + text.size(), value);
    Double(value);
    return true;
  }

  ByteVector& out_;
};

}  // namespace

JsonbValue JsonbValue::Of(Bytes encoded) {
  if (EntryAt(encoded, 0) != kScalar) return {kContainer, encoded};
  return {static_cast<Kind>(EntryAt(encoded, 1) & ~kSizeMask), encoded.subspan(8)};
}

bool JsonbValue::is_array() const {
  return kind == kContainer && (EntryAt(payload, 0) & ~kCountMask) == kArray;
}

bool JsonbValue::is_object() const { return kind == kContainer && !is_array(); }

void JsonbValue::AppendMembers(std::vector<JsonbValue>& out) const {
  VisitMembers(*this, [&](std::string_view, const JsonbValue& value) {
    out.push_back(value);
    return false;
  });
}

std::optional<JsonbValue> JsonbValue::Find(std::string_view key) const {
  std::optional<JsonbValue> found;
  if (!is_object()) return found;
  VisitMembers(*this, [&](std::string_view name, const JsonbValue& value) {
    if (name == key) found = value;
    return name >= key;
  });
  return found;
}

void JsonbValue::Print(ByteVector& out) const { Printer(out).Value(kind, payload, -1); }

Status DecodeJsonb(Bytes value, ByteVector& out) {
  Printer printer(out);
  if (value.empty()) {
    printer.Put("null");
  } else if (!printer.Container(value, 0)) {
    return Corrupt("a value is not in Lance's binary form of JSON");
  }
  return Status::OK();
}

}  // namespace pennon::codec
