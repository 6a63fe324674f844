#pragma once

#include "file/field_reader.h"
#include "table/storage.h"

namespace pennon::table {

/// One data file that no version names, read in the form that writers take. Thread-safe.
class StoredRows {
 public:
  /// The file has `rows` rows, and lists `fields` by their ids.
  static Result<StoredRows> Open(const Storage& home, const DataFile& file, int64_t rows,
                                 std::span<const file::Field> fields);

  /// Reads as many of `rows`, from the first, as fit in `max_bytes`; and at least one.
  Result<std::shared_ptr<arrow::RecordBatch>> Read(const RowSet& rows, int64_t max_bytes) const;

  int64_t rows() const { return rows_; }
  const file::ColumnMap& columns() const { return *columns_; }
  const file::BatchReader& reader() const { return reader_; }

 private:
  int64_t rows_ = 0;
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<const file::ColumnMap> columns_;
  file::BatchReader reader_;
};

}  // namespace pennon::table
