#pragma once

#include "file/structural/page_reader.h"

namespace pennon::file::structural {

/// One read of one leaf column, in progress. Its failures name the file. Not thread-safe.
class ColumnRead {
 public:
  /// `rows` are the file's. The column and the shape must outlive the read.
  ColumnRead(const ColumnSource& source, const Shape& shape, const RowSet& rows);

  /// As `FieldRead::Schedule`.
  Result<bool> Schedule(ReadContext& context);
  Result<Leaf> Decode(Allowance& allowance);

  /// Whether `Test` may take the place of `Decode`, once the read is scheduled.
  bool repeats_values() const;
  /// As `FieldRead::Test`, for a top-level field of `type`.
  Result<ByteVector> Test(const std::shared_ptr<arrow::DataType>& type, const ValueTest& test,
                          Allowance& allowance);

  /// All the steps, for a read that has no others to be joined with.
  static Result<Leaf> Run(const ColumnSource& source, const Shape& shape, const RowSet& rows,
                          int64_t max_bytes);

 private:
  struct Part {
    const Page* page;
    PageRequest request;
    /// While the page's index buffers are being read.
    std::optional<Layout> layout;
    std::vector<ByteVector> buffers;
    std::shared_ptr<const PageReader> reader;
    std::unique_ptr<PageRead> read;
    bool scheduled = false;
  };

  Result<bool> ScheduleAll(ReadContext& context);
  Status Reserve(Allowance& allowance);
  /// Leaves `part.reader` null if it has planned reads that must run first.
  Status Open(Part& part, io::ReadPlan& plan) const;
  Status DecodeAll(Allowance& allowance);

  const ColumnSource& source_;
  std::vector<Part> parts_;
  Leaf leaf_;
  bool reserved_ = false;
};

/// A guess at the memory that one of a column's rows takes once decoded, from a part of the column.
int64_t GuessRowBytes(const Shape& shape, int64_t stored_bytes, int64_t rows);

}  // namespace pennon::file::structural
