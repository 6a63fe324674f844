// The CompressiveEncoding message. It looks like a free tree, but only a few nestings are ever
// read, so it is held flat: a scheme, perhaps inside vectors, perhaps inside a general compressor.
#pragma once

#include "base/proto.h"
#include "file/compression.h"
#include "file/values.h"

namespace pennon::file::structural {

/// The numbers are the message's cases.
enum class Scheme : uint8_t {
  kFlat = 1,
  kVariable = 2,
  /// A vector's items are all null, and take no bytes.
  kNullItems = 3,
  kOutOfLineBitpacking = 4,
  kInlineBitpacking = 5,
  kFsst = 6,
  kRle = 8,
  kByteSplit = 9,
  kPacked = 12,
  kVariablePacked = 13,
};

struct Encoding {
  struct Dimension {
    int64_t size;
    bool has_validity;
  };

  Scheme scheme = Scheme::kFlat;
  /// Of a value or a vector's item; of an offset or a length if the values vary in width.
  int64_t bits = 0;
  /// What out-of-line bit-packing makes of them.
  int packed_bits = 0;
  std::optional<Compression> general;
  /// Outermost first.
  std::vector<Dimension> dimensions;
  /// FSST's table.
  std::string symbols;
  /// The fields of a packed struct.
  std::vector<Encoding> parts;

  static Result<Encoding> Parse(const proto::Message& message);
  std::string Serialize() const;
  std::string Describe() const;

  /// The plain way to store `type`. No vector has a validity bitmap.
  static Encoding Plain(const ValueType& type);

  /// Corrupt data unless it decodes to values of `type`.
  Status Check(const ValueType& type) const;

  bool variable() const {
    return scheme == Scheme::kVariable || scheme == Scheme::kFsst ||
           scheme == Scheme::kVariablePacked;
  }
  int64_t width() const { return bits / 8; }
  /// The validity bitmaps of vectors' items.
  int64_t bitmaps() const;
  /// The value buffers of a mini-block chunk.
  int64_t buffers() const;
  /// The size of a full-zip value of fixed width.
  int64_t ZippedWidth() const;
  /// Whether stored values are just the bytes that `Values` holds.
  bool verbatim() const;
};

}  // namespace pennon::file::structural
