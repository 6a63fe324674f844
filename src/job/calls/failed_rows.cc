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

void FailedRows::NotePassed(Test test) {
  const std::lock_guard lock(mutex_);
  tests_[0].passed = tests_[static_cast<size_t>(test)].passed = true;
}

Status FailedRows::Skip(Test test, int64_t fragment_id, const Status& failure) {
  if (!max_errors_) return failure;
  const std::lock_guard lock(mutex_);
  if (++count_ > *max_errors_) return In(failure, "one failure more than max_errors allows");
  Record& record = tests_[static_cast<size_t>(test)];
  if (record.passed) return Status::OK();
  ++record.failed;
  const bool first = record.failed_by_fragment[fragment_id]++ == 0 &&
                     record.failed_by_fragment.begin()->first == fragment_id;
  if (first) record.first_failure = DescribeFailure(failure);
  return Status::OK();
}

void FailedRows::OpenFragment(int64_t id) {
  const std::lock_guard lock(mutex_);
  open_fragments_.insert(id);
}

void FailedRows::CloseFragment(int64_t id) {
  const std::lock_guard lock(mutex_);
  open_fragments_.erase(open_fragments_.find(id));
}

void FailedRows::DeferVerdict(bool deferred) {
  const std::lock_guard lock(mutex_);
  deferred_ = deferred;
}

Status FailedRows::CheckNotBroken() {
  if (!max_errors_) return Status::OK();
  const std::lock_guard lock(mutex_);
  if (deferred_) return Status::OK();
  for (const Record& record : tests_) {
    if (!record.is_suspect()) continue;
    int64_t leading = 0;
    for (const auto& [id, rows] : record.failed_by_fragment) {
      if (!open_fragments_.empty() && id > *open_fragments_.begin()) break;
      leading += rows;
      if (leading >= kRowsOfABrokenTransform) return BrokenTransform(record.first_failure);
    }
  }
  return Status::OK();
}

bool FailedRows::AwaitsEarlierRows() {
  if (!max_errors_) return false;
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(tests_, &Record::is_suspect);
}

}  // namespace pennon::job
