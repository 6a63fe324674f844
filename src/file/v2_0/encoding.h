// The ArrayEncoding message. It looks like a free tree, but only a few nestings are ever written,
// so it is held flat.
#pragma once

#include "file/compression.h"
#include "file/values.h"

namespace pennon::file::v2_0 {

/// Values of equal size, back to back in one of the page's buffers.
struct Flat {
  int64_t bits = 0;
  int64_t buffer = 0;
  /// Of the whole buffer.
  std::optional<Compression> compression;
};

/// How a run of values is stored.
struct Array {
  enum class Form : uint8_t {
    /// Everything at the last of `depths` is null, and nothing is stored below it.
    kNull,
    kFlat,
    /// `offsets` has the end of each value in `data`, plus `adjustment` if the value is null.
    kBinary,
    /// Strings of `width` bytes each in `data`.
    kFixedBinary,
    /// `offsets` as for binary values, into the `items` that the child column has for this page.
    kList,
    kStruct,
    /// `data` holds rows of the `parts`, and does not say how wide they are.
    kPacked,
  };

  /// The values themselves, or a vector's items.
  struct Depth {
    /// How many there are for each at the depth before.
    int64_t size = 1;
    std::optional<Flat> validity;
  };

  Form form = Form::kNull;
  /// Outermost first, and never none.
  std::vector<Depth> depths{1};
  Flat data;
  Flat offsets;
  uint64_t adjustment = 0;
  int64_t items = 0;
  int64_t width = 0;
  /// FSST's table, if it has compressed the binary values.
  std::optional<std::string> symbols;
  /// Only written; a reader goes by the schema.
  std::vector<Array> parts;

  /// Whether it is one buffer, with the values just as they are wanted in memory.
  bool plain() const;
  /// The buffers that it uses.
  std::vector<Flat> Flats() const;
};

struct Encoding {
  /// The rows, or their indices into the dictionary.
  Array rows;
  std::optional<Array> dictionary;
  int64_t dictionary_size = 0;

  static Result<Encoding> Parse(std::string_view message);
  std::string Serialize() const;
  std::string Describe() const;
};

}  // namespace pennon::file::v2_0
