#include "file/reorder.h"

#include <arrow/array.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/exec.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "base/memory.h"

namespace pennon::file {

Result<std::shared_ptr<arrow::Table>> Reorder(const std::shared_ptr<arrow::Schema>& schema,
                                              const arrow::RecordBatchVector& batches,
                                              std::span<const int64_t> wanted) {
  ARROW_ASSIGN_OR_RAISE(auto table, arrow::Table::FromRecordBatches(schema, batches));
  if (std::ranges::adjacent_find(wanted, std::greater_equal()) == wanted.end()) return table;
  std::vector<int64_t> read(wanted.begin(), wanted.end());
  std::ranges::sort(read);
  read.erase(std::unique(read.begin(), read.end()), read.end());
  PoolVector<int64_t> positions;
  for (const int64_t row : wanted)
    positions.Push(std::ranges::lower_bound(read, row) - read.begin());
  const int64_t count = positions.size();
  const auto indices = std::make_shared<arrow::Int64Array>(count, std::move(positions).ToBuffer());

  arrow::compute::ExecContext context(Pool());
  arrow::ChunkedArrayVector columns;
  for (const auto& column : table->columns()) {
    const auto taken = arrow::compute::Take(column, indices,
                                            arrow::compute::TakeOptions::NoBoundsCheck(), &context);
    if (taken.ok()) {
      columns.push_back(taken->chunked_array());
      continue;
    }
    // Too much for one array, or dictionaries that cannot be joined.
    arrow::ArrayVector rows;
    for (int64_t i = 0; i < count; ++i) {
      std::ranges::copy_if(column->Slice(indices->Value(i), 1)->chunks(), std::back_inserter(rows),
                           [](const auto& chunk) { return chunk->length() > 0; });
    }
    columns.push_back(std::make_shared<arrow::ChunkedArray>(std::move(rows), column->type()));
  }
  return arrow::Table::Make(schema, std::move(columns), count);
}

}  // namespace pennon::file
