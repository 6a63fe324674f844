#pragma once

#include "file/v2_0/array_reader.h"

namespace pennon::file::v2_0 {

/// A page whose encoding is checked, and whose compressed buffers and dictionary are decoded.
/// Immutable and thread-safe.
class PageReader {
 public:
  /// The page's buffers. Those that must be whole in memory are filled by running `plan`.
  static Result<std::vector<PageBuffer>> Load(const Encoding& encoding, const Page& page,
                                              io::ReadableFile& file, io::ReadPlan& plan);

  /// `buffers` come from `Load`.
  static Result<std::shared_ptr<const PageReader>> Make(const Shape& shape, Encoding encoding,
                                                        int64_t rows,
                                                        std::vector<PageBuffer> buffers);

  /// `place` is as in `ArrayRequest`. The read must not outlive this reader.
  ArrayRead Start(io::ReadableFile& file, RowSet rows, uint8_t* place) const;

  /// Appends the rows of a read that is scheduled.
  Status Decode(ArrayRead& read, Slots& out, Allowance& allowance) const;

  int64_t memory() const;

 private:
  Status LoadDictionary(const ValueType& type, Array array, int64_t count);
  /// Checks the indices, and marks as null those whose item is.
  Result<PoolVector<uint32_t>> Resolve(Slots& indices) const;

  std::vector<PageBuffer> buffers_;
  CheckedArray rows_;
  /// For plain strings it starts with a null item that is not stored.
  std::optional<Slots> dictionary_;
  /// Whether the rows are wanted as indices.
  bool keeps_indices_ = false;
};

}  // namespace pennon::file::v2_0
