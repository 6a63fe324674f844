#include "job/calls/failed_rows.h"

#include <algorithm>

namespace pennon::job {

Status BrokenTransform(std::string_view first_failure) {
  return Status::Invalid("the transform failed on every row of the first ", kRowsOfABrokenTransform,
                         ", on the first with ", first_failure,
                         ". If only those rows are at fault, leave them out with a filter");
}

std::string DescribeFailure(const Status& failure) {
  constexpr size_t kLongest = 1000;
  // A failure from another language has its own words in its detail.
  const bool foreign = failure.IsUnknownError() && failure.detail();
  return (foreign ? failure.detail()->ToString() : failure.message()).substr(0, kLongest);
}

void FailedRows::SetCount(int64_t rows) {
  const std::lock_guard lock(mutex_);
  count_ = rows;
}

void FailedRows::NoteTransformWorks() {
  const std::lock_guard lock(mutex_);
  works_ = true;
}

void FailedRows::DeferVerdict(bool deferred) {
  const std::lock_guard lock(mutex_);
  deferred_ = deferred;
}

void FailedRows::OpenTask(int64_t fragment_id, int64_t end) {
  const std::lock_guard lock(mutex_);
  open_ends_.emplace(fragment_id, end);
}

void FailedRows::CloseTask(int64_t fragment_id, int64_t end) {
  const std::lock_guard lock(mutex_);
  open_ends_.erase(open_ends_.find({fragment_id, end}));
}

void FailedRows::NoteSubmitted(int64_t fragment_id, const RowSet& rows) {
  if (!max_errors_) return;
  const std::lock_guard lock(mutex_);
  for (const Range run : rows.ranges()) {
    for (Place place{fragment_id, run.begin}; place.second < run.end; ++place.second) {
      const bool full = std::ssize(first_rows_) == kRowsOfABrokenTransform;
      if (full && place > first_rows_.rbegin()->first) return;
      if (first_rows_.try_emplace(place).second && full) {
        first_rows_.erase(std::prev(first_rows_.end()));
      }
    }
  }
}

Status FailedRows::Skip(int64_t fragment_id, int64_t row, const Status& failure) {
  if (!max_errors_) return failure;
  const std::lock_guard lock(mutex_);
  if (++count_ > *max_errors_) return In(failure, "one failure more than max_errors allows");
  const auto found = first_rows_.find({fragment_id, row});
  if (found != first_rows_.end()) found->second = DescribeFailure(failure);
  return Status::OK();
}

Status FailedRows::CheckNotBroken() {
  if (!max_errors_) return Status::OK();
  const std::lock_guard lock(mutex_);
  if (works_ || deferred_ || std::ssize(first_rows_) < kRowsOfABrokenTransform) return Status::OK();
  const bool earlier_may_come =
      !open_ends_.empty() && *open_ends_.begin() <= first_rows_.rbegin()->first;
  const auto has_failed = [](const auto& row) { return row.second.has_value(); };
  if (earlier_may_come || !std::ranges::all_of(first_rows_, has_failed)) return Status::OK();
  return BrokenTransform(*first_rows_.begin()->second);
}

}  // namespace pennon::job
