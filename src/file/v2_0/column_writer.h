#pragma once

#include "file/hints.h"
#include "file/page_sink.h"
#include "file/v2_0/shape.h"

namespace pennon::file::v2_0 {

/// Writes the column of one field, and through its children those of the fields below. Rows are
/// appended without gaps. The shape and the sink must outlive it.
class ColumnWriter {
 public:
  /// `column` names the top-level field in failures.
  static Result<std::unique_ptr<ColumnWriter>> Make(const Shape& shape, PageSink& sink,
                                                    const std::string& column);

  /// The array need only have passed Arrow's cheap validation.
  Status Append(const arrow::ArrayData& array, const RowSet& slots);
  Status AppendNulls(int64_t count);
  /// Adds the cheapest valid rows.
  Status AppendFiller(int64_t count);
  /// Adds a page that is already encoded. Only for a field without columns below it.
  Status AppendPage(NewPage page);

  Status Finish();

 private:
  ColumnWriter(const Shape& shape, const Hints& hints, PageSink& sink, std::string column);

  Status AppendStructs(const arrow::ArrayData& array, const RowSet& slots);
  Status AppendIndices(const arrow::ArrayData& array, const RowSet& slots);
  /// How many of `slots` fit the page; at least one.
  int64_t CountFitting(const arrow::ArrayData& array, Range slots) const;
  /// Adds the items of lists to `items`.
  Status AppendRun(const arrow::ArrayData& array, Range slots, RowSet& items);
  Status AppendLists(const arrow::ArrayData& array, Range slots, RowSet& items);
  /// For the slots from `first` of the page.
  void AppendValidity(const arrow::ArrayData& array, Range slots, int64_t first);
  Status AppendBlank(int64_t count, bool null);

  Status NullStruct() const;
  int64_t room() const;
  Status FlushIfFull() { return room() > 0 ? Status::OK() : Flush(); }
  Status Flush() { return slots_.values.count == 0 ? Status::OK() : Submit(); }
  Status Submit();

  const Shape& shape_;
  const Hints hints_;
  PageSink& sink_;
  const std::string column_;
  const int32_t index_;
  std::vector<std::unique_ptr<ColumnWriter>> children_;
  /// Those that await a page.
  Slots slots_;
  /// All the others.
  int64_t rows_ = 0;
};

}  // namespace pennon::file::v2_0
