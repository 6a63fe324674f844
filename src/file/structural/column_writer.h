#pragma once

#include "file/field_writer.h"
#include "file/hints.h"
#include "file/structural/leaf.h"

namespace pennon::file::structural {

/// Writes one leaf column from new values and, in the gaps between them, a base. Long gaps are
/// copied as bytes; short ones are decoded and merged into the pages around them. The contracts of
/// its methods are those of `FieldWriter`.
class ColumnWriter {
 public:
  using DataPtr = std::shared_ptr<arrow::ArrayData>;

  /// Without `old`, gaps are null. With it, the shape has no dictionary and a stride of 1, and its
  /// file has the sink's version.
  ColumnWriter(const Shape& shape, const Hints& hints, const ColumnSource* old,
               const RowSet& deleted, PageSink& sink, std::string name);

  Status Write(const RowSet& rows, const DataPtr& values);
  /// `source` is like `old`, and is not used after the call.
  Status Carry(const ColumnSource& source, const RowSet& rows, int64_t first);
  Status Finish(int64_t rows);

 private:
  struct ArraySlice {
    DataPtr array;
    Range slots;
  };

  /// Consecutive rows that will be encoded together.
  struct Segment {
    Range rows;
    /// The first ones may still lie in the caller's arrays, if those stay. None is kept then.
    std::vector<ArraySlice> borrowed;
    int64_t borrowed_bytes = 0;
    /// Those that come from the old column.
    RowSet kept;
    int64_t kept_bytes = 0;
    /// The others.
    Leaf fresh;
    /// Whether `fresh` has been given room for a whole page.
    bool sized = false;

    int64_t bytes() const { return borrowed_bytes + kept_bytes + fresh.memory(); }
  };

  /// How many of `values` from `first` fit the segment; at least one.
  int64_t CountFitting(const arrow::ArrayData& values, int64_t first) const;
  bool MayBorrow(const arrow::ArrayData& values) const;
  Status WriteRun(Range rows, const DataPtr& values, Range slots);
  Status WriteScattered(const RowSet& rows, const DataPtr& values, Range slots);

  Status CarryDecoded(const ColumnSource& source, const RowSet& rows, int64_t row_bytes);

  /// These bring the segment's end to `row`.
  Status SkipTo(int64_t row);
  Status FillTo(int64_t row, Level level);
  Status KeepTo(int64_t row, const Page& page);

  int64_t room() const;
  /// The memory that reading this many old rows may take.
  int64_t MostToRead(const ColumnSource& source, int64_t rows) const;
  /// Takes in `rows` that have just been added to the segment, and submits it if it is full.
  Status Extend(int64_t rows);
  /// Makes room for a page of rows like those of `model`, which fill `used` bytes of a page.
  void ReservePage(const Leaf& model, int64_t used);
  /// Submits the segment. The next one starts after a further `skipped` rows.
  Status Flush(int64_t skipped = 0);
  Status Submit(int64_t bytes, std::function<Status(const EmitPage&)> make);

  /// Runs on any thread.
  Status Encode(Segment segment, const EmitPage& emit) const;
  Result<Leaf> ShredBorrowed(const Segment& segment) const;
  Result<Leaf> Merge(const Segment& segment, Range rows, Position& from) const;
  /// Kept rows are checked only once merged. If the fresh ones pass alone, the old file is damaged.
  Status BlameValues(const Status& refusal, Leaf fresh) const;

  const Shape& shape_;
  const Hints hints_;
  const ColumnSource* const old_;
  const RowSet& deleted_;
  PageSink& sink_;
  const std::string name_;
  const int32_t index_;
  Segment segment_;
};

}  // namespace pennon::file::structural
