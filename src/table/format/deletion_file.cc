#include "table/format/deletion_file.h"

#include <arrow/array.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/reader.h>
#include <arrow/memory_pool.h>

#include "base/memory.h"
#include "base/roaring.h"

namespace pennon::table {
namespace {

Result<RowSet> ParseArrowFile(std::string content, int64_t physical_rows) {
  // A damaged file may claim any size for its compressed buffer.
  arrow::ProxyMemoryPool own(Pool());
  arrow::CappedMemoryPool pool(&own, 8 * physical_rows + 2 * std::ssize(content) + (1 << 20));
  auto options = arrow::ipc::IpcReadOptions::Defaults();
  options.memory_pool = &pool;
  options.use_threads = false;
  arrow::io::BufferReader file(arrow::Buffer::FromString(std::move(content)));
  ARROW_ASSIGN_OR_RAISE(const auto reader, arrow::ipc::RecordBatchFileReader::Open(&file, options));
  const arrow::Schema& schema = *reader->schema();
  if (schema.num_fields() != 1 || (schema.field(0)->type()->id() != arrow::Type::UINT32 &&
                                   schema.field(0)->type()->id() != arrow::Type::INT32)) {
    return Status::Invalid("it does not have one column of row numbers");
  }
  std::vector<int64_t> rows;
  for (int i = 0; i < reader->num_record_batches(); ++i) {
    ARROW_ASSIGN_OR_RAISE(const auto batch, reader->ReadRecordBatch(i));
    ARROW_RETURN_NOT_OK(batch->ValidateFull());
    const arrow::ArrayData& column = *batch->column_data(0);
    if (column.GetNullCount() > 0) return Status::Invalid("a row number is null");
    if (column.length > physical_rows - std::ssize(rows))
      return Status::Invalid("it has too many rows");
    for (int64_t row = 0; row < column.length; ++row) {
      rows.push_back(Load<uint32_t>(column.buffers[1]->data() + 4 * row));
    }
  }
  return RowSet::Of(std::move(rows));
}

}  // namespace

Result<RowSet> ParseDeletions(bool bitmap, std::string content, int64_t physical_rows) {
  Result<RowSet> rows =
      bitmap ? ParseRoaring(AsBytes(content)) : ParseArrowFile(std::move(content), physical_rows);
  if (!rows.ok()) return Corrupt(rows.status().message());
  if (rows->bounds().end > physical_rows) {
    return Corrupt("it deletes row ", rows->bounds().end - 1, " of ", physical_rows);
  }
  return rows;
}

}  // namespace pennon::table
