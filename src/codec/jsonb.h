// Between JSON text and the binary form in which Lance stores it. All numbers are big-endian:
//
//     header     u32   0x80000000 an array or 0x40000000 an object, plus the number of members;
//                      or 0x20000000, around one value that is neither
//     entries    u32   for each value its kind and its size. An object's keys come first, sorted.
//     payloads         in the same order: a string's bytes, a number, or another container
//
// A number is a tag byte and then an integer of 1, 2, 4 or 8 bytes, or a double.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/memory.h"

namespace pennon::codec {

namespace jsonb {

inline constexpr int kMaxDepth = 1000;

enum Header : uint32_t { kScalar = 0x20000000, kObject = 0x40000000, kArray = 0x80000000 };
inline constexpr uint32_t kCountMask = 0x1FFFFFFF;

enum Kind : uint32_t {
  kNull = 0,
  kString = 0x10000000,
  kNumber = 0x20000000,
  kFalse = 0x30000000,
  kTrue = 0x40000000,
  kContainer = 0x50000000,
};
inline constexpr uint32_t kSizeMask = 0x0FFFFFFF;

enum NumberTag : uint8_t {
  kZero = 0x00,
  kNotANumber = 0x10,
  kInfinity = 0x20,
  kMinusInfinity = 0x30,
  kSigned = 0x40,
  kUnsigned = 0x50,
  kDouble = 0x60,
  /// A signed integer of 8, 16 or 32 bytes, and a byte with its scale. It is only read.
  kDecimal = 0x70,
};

}  // namespace jsonb

/// Keeps its working memory from one value to the next. Not thread-safe.
class JsonbEncoder {
 public:
  /// Appends one value. Refuses all that RFC 8259 does, and also a repeated key, half a surrogate
  /// pair and a number beyond a double. An integer beyond 64 bits becomes a double.
  Status Encode(std::string_view text, ByteVector& out);

 private:
  class Parser;

  /// A value whose payload has been written.
  struct Entry {
    jsonb::Kind kind;
    int64_t begin;
    int64_t size;
  };

  /// Those of the containers that are open.
  std::vector<Entry> entries_;
  std::vector<size_t> order_;
  ByteVector scratch_;
};

/// A value within the bytes that `JsonbEncoder` wrote. It does not check them, nor own them.
struct JsonbValue {
  /// The value that `encoded` holds as a whole.
  static JsonbValue Of(Bytes encoded);

  bool is_array() const;
  bool is_object() const;

  /// Appends the items of an array, or the values of an object in the order of their keys.
  void AppendMembers(std::vector<JsonbValue>& out) const;

  /// The value of an object's key.
  std::optional<JsonbValue> Find(std::string_view key) const;

  /// Appends the text that Lance gives.
  void Print(ByteVector& out) const;

  jsonb::Kind kind;
  Bytes payload;
};

/// Appends the text that Lance gives, or reports corrupt data. No bytes at all stand for `null`.
/// The caller checks that the text is UTF-8.
Status DecodeJsonb(Bytes value, ByteVector& out);

}  // namespace pennon::codec
