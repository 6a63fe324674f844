#pragma once

#include "file/field_reader.h"
#include "table/read/fragment_files.h"
#include "table/read/projection.h"
#include "table/snapshot.h"

namespace pennon::table {

/// How many live rows of a version come before each of its fragments, by the fragment's id.
using FirstOffsets = std::map<int64_t, int64_t>;

/// Checks that the version has these row numbers. Gives its offsets if they are among them.
Result<FirstOffsets> PrepareRowNumbers(const Snapshot& snapshot,
                                       const std::set<RowNumber>& numbers);

/// Reads one projection of one fragment, by physical row. Thread-safe.
class FragmentReader {
 public:
  /// `projection` must outlive the reader. `offsets` is needed only for `_rowoffset`.
  static Result<FragmentReader> Open(const Storage& storage, const Fragment& fragment,
                                     const Projection& projection,
                                     const FirstOffsets& offsets = {});

  /// Reads as many of `rows`, from the first, as fit in `max_bytes`; and at least one.
  Result<std::shared_ptr<arrow::RecordBatch>> Read(const RowSet& rows, int64_t max_bytes) const;

  /// The same, but gives a flag for each row: 1 if `condition` is true, and else 0.
  Result<ByteVector> Test(const sql::Expression& condition, const RowSet& rows,
                          int64_t max_bytes) const;

  /// A guess at the memory that reading one row takes.
  int64_t row_bytes() const { return columns_.row_bytes() + 8 * std::ssize(numbers_); }

 private:
  const Projection* projection_ = nullptr;
  file::BatchReader columns_;
  /// One for each of the projection's row numbers.
  std::vector<RowSequence> numbers_;
};

}  // namespace pennon::table
