#include "job/output/carried_values.h"

#include <arrow/record_batch.h>

#include "file/row_hashes.h"

namespace pennon::job {

Result<std::vector<Computed>> CarriedValues::Find(const table::ScanBatch& batch,
                                                  const RowSet& wanted, int64_t max_bytes) {
  std::vector<Computed> found;
  const Range bounds = wanted.bounds();
  for (; !ranges_.empty() && ranges_[0].to.begin < bounds.end; ranges_ = ranges_.subspan(1)) {
    const CarriedRange& range = ranges_[0];
    const Status status = range.to.end > bounds.begin
                              ? Take(range, batch, wanted.Within(range.to), max_bytes, found)
                              : Status::OK();
    // A cleanup may have removed the values, or the proof.
    if (!io::IsNotFound(status)) ARROW_RETURN_NOT_OK(status);
    if (status.ok() && range.to.end > bounds.end) break;
    open_.reset();
  }
  return found;
}

Status CarriedValues::Open(const CarriedRange& range) {
  OpenRange open;
  ARROW_ASSIGN_OR_RAISE(open.values, ReceiptValues::Open(job_, *range.receipt, targets_));
  open.offered =
      range.from.PositionsOf(open.values.changed()).Within({0, range.to.size()}, range.to.begin);
  ARROW_ASSIGN_OR_RAISE(const table::Fragment origin, range.origin.Parse());
  if (range.proof == CarriedRange::Proof::kInputs) {
    ARROW_ASSIGN_OR_RAISE(open.inputs, table::FragmentReader::Open(job_.table(), origin, inputs_));
  } else if (range.proof == CarriedRange::Proof::kRowId) {
    ARROW_ASSIGN_OR_RAISE(open.ids, table::ReadRowIds(job_.table(), origin));
  }
  if (open.ids && !ids_) {
    ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, fragment_.Parse());
    ARROW_ASSIGN_OR_RAISE(ids_, table::ReadRowIds(job_.table(), fragment));
  }
  open_ = std::move(open);
  return Status::OK();
}

Status CarriedValues::Take(const CarriedRange& range, const table::ScanBatch& batch,
                           const RowSet& wanted, int64_t max_bytes, std::vector<Computed>& found) {
  if (!open_) ARROW_RETURN_NOT_OK(Open(range));
  RowSet rows = wanted.Intersection(open_->offered);
  RowSet old = range.from.Select(rows.Within(range.to, -range.to.begin));
  if (range.proof != CarriedRange::Proof::kNotNeeded && !rows.empty()) {
    ARROW_ASSIGN_OR_RAISE(const RowSet proven, Prove(range, batch, rows, old, max_bytes));
    rows = rows.Select(proven);
    old = old.Select(proven);
  }
  const RowSet stored = open_->values.Locate(old);
  for (int64_t done = 0; done < rows.size(); done += found.back().rows.size()) {
    ARROW_ASSIGN_OR_RAISE(const auto values,
                          open_->values.stored().Read(stored.Slice(done, INT64_MAX), max_bytes));
    found.push_back({rows.Slice(done, values->num_rows()), values});
  }
  return Status::OK();
}

Result<RowSet> CarriedValues::Prove(const CarriedRange& range, const table::ScanBatch& batch,
                                    const RowSet& rows, const RowSet& old, int64_t max_bytes) {
  std::vector<uint64_t> now;
  std::vector<uint64_t> then;
  if (range.proof == CarriedRange::Proof::kRowId) {
    now.resize(rows.size());
    then.resize(rows.size());
    ids_->Get(rows, now.data());
    open_->ids->Get(old, then.data());
  } else {
    const auto add = [](const arrow::RecordBatch& inputs, std::vector<uint64_t>& hashes) {
      ARROW_ASSIGN_OR_RAISE(const auto some, file::HashRows(inputs.columns(), inputs.num_rows()));
      hashes.insert(hashes.end(), some.begin(), some.end());
      return Status::OK();
    };
    const RowSet positions = batch.rows.PositionsOf(rows);
    for (const Range run : positions.ranges()) {
      ARROW_RETURN_NOT_OK(add(*batch.values->Slice(run.begin, run.size()), now));
    }
    while (then.size() < now.size()) {
      ARROW_ASSIGN_OR_RAISE(const auto inputs,
                            open_->inputs.Read(old.Slice(std::ssize(then), INT64_MAX), max_bytes));
      ARROW_RETURN_NOT_OK(add(*inputs, then));
    }
  }
  RowSet same;
  for (int64_t i = 0; i < rows.size(); ++i) {
    if (now[i] == then[i]) same.Add(i);
  }
  return same;
}

}  // namespace pennon::job
