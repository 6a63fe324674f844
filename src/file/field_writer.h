#pragma once

#include "file/field_reader.h"
#include "file/page_sink.h"

namespace pennon::file {

/// What the rows that are not written hold.
struct Base {
  /// The loaded columns whose values they keep. A field that has none is null there.
  ColumnMap columns;
  /// The number of rows in those columns.
  int64_t rows = 0;
  /// Rows that nobody will read, which may hold any valid value.
  RowSet deleted;
};

/// Writes the columns of one top-level field. Not thread-safe. The sink and the base must outlive
/// it, and the sink's tasks must end before it does.
class FieldWriter {
 public:
  virtual ~FieldWriter() = default;

  /// `values` holds exactly one value of the field's type for each of `rows`, which come after all
  /// earlier ones. Its buffers are not used after the call, unless the options say that they stay.
  virtual Status Write(const RowSet& rows, const std::shared_ptr<arrow::Array>& values) = 0;

  /// Appends `rows` of another file's loaded `columns`, which have `source_rows` rows, as the rows
  /// from `first`. Returns false, having done nothing, unless that beats reading and writing them.
  virtual Result<bool> Carry(const ColumnMap& /*columns*/, int64_t /*source_rows*/,
                             const RowSet& /*rows*/, int64_t /*first*/) {
    return false;
  }

  /// Fills up to `rows` rows from the base, and submits what is left.
  virtual Status Finish(int64_t rows) = 0;
};

struct RereadingHooks {
  /// The first rows of a gap that the writer fills by itself; empty if there are none.
  std::function<Range(Range gap)> own;
  /// Changes what was read for these rows of the base.
  std::function<Result<std::shared_ptr<arrow::Array>>(const RowSet& rows,
                                                      const std::shared_ptr<arrow::Array>& values)>
      revise;
};

/// Fills the gaps by reading the base as Arrow arrays, so that `dense` is given every row but its
/// own, with wide keys in dictionaries. Without `hooks.own`, its own rows are the deleted ones.
/// This works for any base, and is the way wherever encoded bytes cannot be kept.
Result<std::unique_ptr<FieldWriter>> FillByRereading(std::unique_ptr<FieldWriter> dense,
                                                     const Field& field, const Base& base,
                                                     const PageSink& sink,
                                                     RereadingHooks hooks = {});

}  // namespace pennon::file
