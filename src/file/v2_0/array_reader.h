// Reading some of the values that one `Array` of a page stores.
#pragma once

#include "codec/fsst.h"
#include "file/field_reader.h"
#include "file/v2_0/encoding.h"
#include "file/v2_0/shape.h"

namespace pennon::file::v2_0 {

/// One of a page's buffers: in the file, or else in memory and no longer compressed.
struct PageBuffer {
  Range stored;
  std::optional<ByteVector> loaded;

  int64_t size() const { return loaded ? loaded->size() : stored.size(); }
};

/// An array that suits its type, and whose buffers are large enough for all its values.
struct CheckedArray {
  /// The compressed ones of `buffers` are loaded.
  static Result<CheckedArray> Make(Array array, ValueType type, int64_t count,
                                   std::span<const PageBuffer> buffers);

  Array array;
  ValueType type;
  std::unique_ptr<const codec::FsstDecoder> fsst;
};

struct ArrayRequest {
  io::ReadableFile* file;
  std::span<const PageBuffer> buffers;
  /// Counted within the array.
  RowSet rows;
  /// Where values of a fixed width will end up, if room has been made and paid for.
  uint8_t* place = nullptr;
};

/// One read, in progress. Not thread-safe.
class ArrayRead {
 public:
  /// The array and the request's buffers must outlive it.
  ArrayRead(const CheckedArray& checked, ArrayRequest request);

  /// As `FieldRead::Schedule`. A list is done once its offsets have been read.
  Result<bool> Schedule(ReadContext& context);

  /// For a list, once it is scheduled: the items of its rows, counted within the page.
  const RowSet& extents() const { return extents_; }

  /// Appends the rows.
  Status Decode(Slots& out, Allowance& allowance);

 private:
  /// The bytes that hold some runs of bits.
  struct Bits {
    ByteVector bytes;
    /// Where each run lies in `bytes`, in bits.
    std::vector<Range> runs;

    /// Writes a byte for each bit.
    void Spread(uint8_t* to) const;
  };

  Status ScheduleFirst(ReadContext& context);
  /// Turns the stored offsets into `ends_`, `valid_` and `extents_`.
  Status ResolveOffsets();
  /// These read `parts` of a buffer, each counted in units of the given size.
  void Fetch(const Flat& flat, const RowSet& parts, int64_t bytes, uint8_t* to,
             io::ReadPlan& plan) const;
  Result<Bits> FetchBits(const Flat& flat, int64_t bits, ReadContext& context) const;

  void DecodeValidity(Slots& out) const;
  Status DecodeBinary(Values& out, Allowance& allowance);

  const CheckedArray& checked_;
  const Array& array_;
  const ArrayRequest request_;
  int rounds_ = 0;
  /// One for each depth.
  std::vector<Bits> validity_;
  Bits booleans_;
  ByteVector data_;
  PoolVector<uint64_t> stored_offsets_;
  /// From 0, without what nulls span.
  PoolVector<int64_t> ends_;
  /// From the offsets. Empty if no row is null.
  ByteVector valid_;
  RowSet extents_;
};

}  // namespace pennon::file::v2_0
