#pragma once

#include "file/v2_0/page_reader.h"

namespace pennon::file::v2_0 {

/// One read of one column that is no struct's, in progress. Its failures name the file. Not
/// thread-safe.
class ColumnRead {
 public:
  /// `rows` lie inside the column. The column and the shape must outlive the read.
  ColumnRead(const ColumnSource& source, const Shape& shape, const RowSet& rows);

  /// As `FieldRead::Schedule`. A list is done once its offsets have been read.
  Result<bool> Schedule(ReadContext& context);

  /// For a list that is scheduled: its rows' items in the child column, given `FirstItems`.
  RowSet Items(std::span<const int64_t> first_items) const;

  Result<Slots> Decode(Allowance& allowance);

 private:
  struct Part {
    int64_t page = 0;
    /// Counted within the page.
    RowSet rows;
    uint8_t* place = nullptr;
    /// While the page's buffers are being loaded.
    std::optional<Encoding> encoding;
    std::vector<PageBuffer> buffers;
    std::shared_ptr<const PageReader> reader;
    std::optional<ArrayRead> read;
    bool scheduled = false;
  };

  Result<bool> ScheduleAll(ReadContext& context);
  Status Reserve(Allowance& allowance);
  /// Leaves `part.reader` null if it has planned reads that must run first.
  Status Open(Part& part, io::ReadPlan& plan) const;

  const ColumnSource& source_;
  const Shape& shape_;
  const int64_t rows_;
  std::vector<Part> parts_;
  Slots slots_;
  bool reserved_ = false;
};

/// For each page of a list's column, where its items begin in the child column; then their end.
Result<std::vector<int64_t>> FirstItems(const Column& column);

}  // namespace pennon::file::v2_0
