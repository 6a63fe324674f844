#include "table/read/stored_rows.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "file/blob/form.h"
#include "table/read/fragment_files.h"

namespace pennon::table {

Result<StoredRows> StoredRows::Open(const Storage& home, const DataFile& file, int64_t rows,
                                    std::span<const file::Field> fields) {
  std::vector<file::Field> forms;
  for (const file::Field& field : fields) {
    forms.push_back(file::WithBlobsAs(field, file::BlobForm::kValues));
  }
  ARROW_ASSIGN_OR_RAISE(auto columns, OpenColumns(home, {.files = {file}}, fields));
  StoredRows stored;
  stored.rows_ = rows;
  stored.schema_ = arrow::schema(file::ToArrow(forms));
  stored.columns_ = std::make_shared<file::ColumnMap>(std::move(columns));
  ARROW_ASSIGN_OR_RAISE(stored.reader_, file::BatchReader::Make(forms, *stored.columns_, rows));
  return stored;
}

Result<std::shared_ptr<arrow::RecordBatch>> StoredRows::Read(const RowSet& rows,
                                                             int64_t max_bytes) const {
  if (rows.bounds().end > rows_) return Corrupt("a job's record names rows that its file lacks");
  ARROW_ASSIGN_OR_RAISE(file::SomeRows read, reader_.Read(rows, max_bytes));
  return arrow::RecordBatch::Make(schema_, read.count, std::move(read.arrays));
}

}  // namespace pennon::table
