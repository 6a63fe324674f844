#include "job/output/kept_cells.h"

#include <algorithm>

#include <arrow/record_batch.h>

#include "file/row_hashes.h"
#include "table/read/fragment_reader.h"

namespace pennon::job {

Result<KeptCells> KeptCells::Of(table::Edits edits, std::span<const file::Field> targets,
                                const table::Storage& storage, const table::FragmentEntry& entry,
                                const StopCheck& stop) {
  KeptCells kept;
  if (edits.Marked().empty()) return kept;
  kept.storage_ = storage;
  kept.entry_ = entry;
  kept.left_out_ = RowSet({0, entry.physical_rows()});
  RowSet doubtful;
  for (const file::Field& target : targets) {
    const bool tracked = edits.edited.contains(target.id);
    const RowSet& edited = edits.edited[target.id];
    kept.left_out_ = kept.left_out_.Intersection(edited);
    if (!tracked) continue;
    kept.edited_ = kept.edited_.Union(edited);
    kept.columns_.push_back({target, edited});
    const RowSet unsure = edits.doubtful.Minus(edited);
    if (unsure.empty()) continue;
    ARROW_ASSIGN_OR_RAISE(const auto cells, table::HashCells(storage, entry, target, unsure, stop));
    RowSet filled;
    auto cell = cells.begin();
    unsure.ForEach([&](int64_t row) {
      if (*cell++ != file::kNullHash) filled.Add(row);
    });
    doubtful = doubtful.Union(filled);
  }
  kept.edited_ = kept.edited_.Minus(doubtful);
  kept.left_out_ = kept.left_out_.Union(doubtful);
  return kept;
}

int64_t KeptCells::EndOfRun(int64_t row) const {
  const auto next_change = [row](const RowSet& rows) {
    const auto range = std::ranges::upper_bound(rows.ranges(), row, {}, &Range::end);
    if (range == rows.ranges().end()) return INT64_MAX;
    return range->begin > row ? range->begin : range->end;
  };
  int64_t end = next_change(left_out_);
  for (const Column& column : columns_) end = std::min(end, next_change(column.edited));
  return end;
}

Result<std::shared_ptr<arrow::RecordBatch>> KeptCells::Restore(
    const RowSet& rows, std::shared_ptr<arrow::RecordBatch> values) const {
  for (const auto& [field, edited] : columns_) {
    const int index = values->schema()->GetFieldIndex(field.name);
    if (index < 0 || !edited.Contains(rows.bounds())) continue;
    ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, entry_.Parse());
    ARROW_ASSIGN_OR_RAISE(const auto projection, table::Projection::OfStoredColumn(field));
    ARROW_ASSIGN_OR_RAISE(const auto reader,
                          table::FragmentReader::Open(storage_, fragment, projection));
    // These take the place of as many values that are in memory already.
    ARROW_ASSIGN_OR_RAISE(const auto present, reader.Read(rows, proto::Message::kMaxCount));
    ARROW_ASSIGN_OR_RAISE(
        values, values->SetColumn(index, present->schema()->field(0), present->column(0)));
  }
  return values;
}

}  // namespace pennon::job
