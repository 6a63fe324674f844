// FSST string compression, with Lance's symbol table.
//
// Strings come and go in Arrow's manner: `count + 1` ascending offsets into a run of bytes.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "base/bytes.h"
#include "codec/fsst_wide_decoder.h"

namespace pennon::codec {

namespace fsst {
class Matcher;
class WideEncoder;
}  // namespace fsst

/// Immutable and thread-safe.
class FsstDecoder {
 public:
  /// Checks a stored symbol table. One that is switched off gives a decoder that copies.
  static Result<FsstDecoder> Make(Bytes table);

  /// The room that `Decode` needs for `size` compressed bytes.
  static constexpr int64_t MaxDecodedSize(int64_t size) { return 8 * size + 64; }

  /// Decodes `count` neighbouring strings to `out + start`, and stores where each ends, counted
  /// from `out`, in `ends`. The caller has checked `offsets`; the bytes may be damaged.
  Status Decode(const uint8_t* bytes, const int64_t* offsets, int64_t count, uint8_t* out,
                int64_t start, int64_t* ends) const;

 private:
  // What each code emits, and then each literal byte. An escape emits nothing.
  std::array<uint64_t, 512> texts_{};
  std::array<uint8_t, 512> sizes_{};
  fsst::Planes planes_;
  int symbol_count_ = 0;
  bool copies_ = false;
};

/// Immutable and thread-safe.
class FsstEncoder {
 public:
  /// Builds a table from a sample of the strings. The same strings give the same table.
  static FsstEncoder Train(const uint8_t* bytes, const int64_t* offsets, int64_t count);

  /// The room that `Encode` needs for `size` bytes of text.
  static constexpr int64_t MaxEncodedSize(int64_t size) { return 2 * size + 64; }

  /// The stored form of the symbol table.
  std::string table() const;

  /// Encoded size over plain size, as measured on the sample.
  double ratio() const;

  /// Encodes `count` strings to `out`, and stores where each ends in `ends`. Reads no byte
  /// outside the strings.
  void Encode(const uint8_t* bytes, const int64_t* offsets, int64_t count, uint8_t* out,
              int64_t* ends) const;

 private:
  std::shared_ptr<const fsst::Matcher> matcher_;
  /// Set if it can do the work of the matcher.
  std::shared_ptr<const fsst::WideEncoder> wide_;
  double ratio_ = 1;
};

}  // namespace pennon::codec
