#include "job/ops/transform/failure_tally.h"

#include "job/calls/failed_rows.h"

namespace pennon::job {

void FailureTally::NoteValues(const Receipt& receipt, const RowSet& cleared) {
  if (transform_works_ || receipt.rows_updated == 0 || receipt.stamps_only) return;
  // A computed column also writes the rows that fail, to mark them. A resumed job has those open.
  transform_works_ = spec_.definition.empty() ||
                     receipt.changed.value_or(RowSet()).Minus(receipt.open).Minus(cleared).size() >
                         std::ssize(receipt.failures);
}

void FailureTally::NoteFailures(const Receipt& receipt) {
  for (const FailedRow& failure : receipt.failures) {
    failed_.insert(table::RowAddress(receipt.fragment_id, failure.row));
  }
}

Status FailureTally::Accept(int64_t task, const Output& output, const RowSet& cleared) {
  for (const Receipt& receipt : output.receipts) {
    NoteFailures(receipt);
    NoteValues(receipt, cleared);
    if (receipt.failures.empty()) continue;
    if (task == 0) first_task_has_failures_ = true;
    if (elsewhere_ && first_task_has_failures_ && !transform_works_ &&
        rows_failed() >= kRowsOfABrokenTransform) {
      return BrokenTransform(receipt.failures[0].message);
    }
    if (rows_failed() <= spec_.max_errors) continue;
    return Status::Invalid(rows_failed(), " rows have failed, more than max_errors allows; row ",
                           receipt.failures.back().row, " of fragment ", receipt.fragment_id,
                           " with ", receipt.failures.back().message);
  }
  return Status::OK();
}

}  // namespace pennon::job
