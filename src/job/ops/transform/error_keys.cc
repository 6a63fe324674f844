#include "job/ops/transform/error_keys.h"

#include <arrow/table.h>

#include "base/memory.h"
#include "file/key_marks.h"
#include "table/read/take.h"

namespace pennon::job {
namespace {

void FindKeys(std::span<const file::Field> fields, const sql::ColumnPath& parent,
              std::vector<sql::ColumnPath>& keys) {
  for (const file::Field& field : fields) {
    sql::ColumnPath path = parent;
    path.push_back(field.name);
    if (file::IsPrimaryKey(field)) keys.push_back(path);
    FindKeys(field.children, path, keys);
  }
}

}  // namespace

Result<std::shared_ptr<arrow::RecordBatch>> ReadErrorKeys(const table::Snapshot& head,
                                                          std::span<const RowError> errors) {
  std::vector<sql::ColumnPath> keys;
  if (head.manifest().stable_row_ids()) keys.push_back({std::string(table::kRowId)});
  FindKeys(head.schema().fields, {}, keys);
  if (keys.empty()) return nullptr;
  ARROW_ASSIGN_OR_RAISE(const auto projection, table::Projection::Nested(head.schema(), keys));
  if (errors.empty()) return arrow::RecordBatch::MakeEmpty(projection.schema(), Pool());
  std::vector<int64_t> addresses;
  for (const RowError& error : errors) addresses.push_back(static_cast<int64_t>(error.row_address));
  ARROW_ASSIGN_OR_RAISE(const auto rows, table::Take(head, projection, addresses));
  return rows->CombineChunksToBatch(Pool());
}

}  // namespace pennon::job
