#include "job/reuse.h"

#include <arrow/compare.h>
#include <arrow/record_batch.h>

namespace pennon::job {

Result<Computed> Reuse::First(const table::ScanBatch& batch, int64_t max_bytes) {
  const Range bounds = batch.rows.bounds();
  while (next_ < task_.donors.size() && task_.donors[next_].to.end <= bounds.begin) ++next_;
  if (next_ == task_.donors.size()) return Computed{batch.rows};
  const Donor& donor = task_.donors[next_];
  if (bounds.begin < donor.to.begin) return Computed{batch.rows.Within({0, donor.to.begin})};
  const RowSet rows = batch.rows.Within(donor.to);
  const Status opened = open_ && open_->donor == &donor ? Status::OK() : Open(donor);
  Result<Computed> taken = opened.ok() ? Take(batch, rows, max_bytes) : opened;
  if (!io::IsNotFound(taken.status())) return taken;
  // A cleanup has removed the values, or the proof.
  ++next_;
  return Computed{rows};
}

Status Reuse::Open(const Donor& donor) {
  open_.reset();
  OpenDonor open{&donor};
  ARROW_ASSIGN_OR_RAISE(open.values, ReceiptValues::Open(home_, donor.receipt, spec_.targets));
  open.offered =
      donor.from.PositionsOf(open.values.changed()).Within({0, donor.to.size()}, donor.to.begin);
  ARROW_ASSIGN_OR_RAISE(const table::Fragment origin, donor.origin.Parse());
  if (spec_.stable_row_ids) {
    ARROW_ASSIGN_OR_RAISE(open.ids, table::ReadRowIds(storage_, origin));
  } else {
    ARROW_ASSIGN_OR_RAISE(open.inputs,
                          table::FragmentReader::Open(storage_, origin, bound_.inputs));
  }
  if (spec_.stable_row_ids && !ids_) {
    ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, task_.fragment.Parse());
    ARROW_ASSIGN_OR_RAISE(ids_, table::ReadRowIds(storage_, fragment));
  }
  open_ = std::move(open);
  return Status::OK();
}

Result<Computed> Reuse::Take(const table::ScanBatch& batch, RowSet rows, int64_t max_bytes) {
  const RowSet lacking = rows.Minus(open_->offered);
  if (!lacking.empty() && lacking.bounds().begin == rows.bounds().begin) {
    const RowSet offered = rows.Minus(lacking);
    return Computed{offered.empty() ? rows : rows.Within({0, offered.bounds().begin})};
  }
  if (!lacking.empty()) rows = rows.Within({0, lacking.bounds().begin});
  const Donor& donor = *open_->donor;
  RowSet old = donor.from.Select(rows.Within(donor.to, -donor.to.begin));
  ARROW_ASSIGN_OR_RAISE(const bool same, Prove(batch, rows, old, max_bytes));
  if (!same) return Computed{std::move(rows)};
  ARROW_ASSIGN_OR_RAISE(auto values,
                        open_->values.stored().Read(open_->values.Locate(old), max_bytes));
  return Computed{rows.Slice(0, values->num_rows()), std::move(values)};
}

Result<bool> Reuse::Prove(const table::ScanBatch& batch, RowSet& rows, RowSet& old,
                          int64_t max_bytes) {
  if (open_->ids) {
    std::vector<uint64_t> now(rows.size());
    std::vector<uint64_t> then(rows.size());
    ids_->Get(rows, now.data());
    open_->ids->Get(old, then.data());
    return now == then;
  }
  ARROW_ASSIGN_OR_RAISE(const auto then, open_->inputs.Read(old, max_bytes));
  rows = rows.Slice(0, then->num_rows());
  old = old.Slice(0, then->num_rows());
  return then->Equals(*batch.values->Slice(0, rows.size()),
                      arrow::EqualOptions().nans_equal(true).signed_zeros_equal(false));
}

}  // namespace pennon::job
