#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "base/error.h"
#include "base/row_set.h"

namespace pennon::job {

/// A transform that fails on so many rows, the first that it is given, is broken.
inline constexpr int64_t kRowsOfABrokenTransform = 100;

/// The failure of a job whose transform has failed on that many.
Status BrokenTransform(std::string_view first_failure);

/// The text that a job keeps of a row's failure.
std::string DescribeFailure(const Status& failure);

/// Decides whether a job may skip one more row, and whether its transform is broken. That verdict
/// goes by the order of the table's rows, and not by which answers come first. Thread-safe.
class FailedRows {
 public:
  /// Without `max_errors`, no row is skipped.
  explicit FailedRows(std::optional<int64_t> max_errors) : max_errors_(max_errors) {}

  bool skips() const { return max_errors_.has_value(); }
  /// Sets how many rows count against `max_errors` already.
  void SetCount(int64_t rows);
  /// Rules the verdict out, since an earlier run or another process has got values.
  void NoteTransformWorks();
  /// Says whether earlier rows are being tried in another process. Those may yet show that the
  /// transform works, so `CheckNotBroken` passes meanwhile.
  void DeferVerdict(bool deferred);

  /// Between these two, a task may submit rows of the fragment before `end`, in their order.
  void OpenTask(int64_t fragment_id, int64_t end);
  void CloseTask(int64_t fragment_id, int64_t end);
  void NoteSubmitted(int64_t fragment_id, const RowSet& rows);

  /// Gives the reason to end the job, unless the row may be skipped.
  Status Skip(int64_t fragment_id, int64_t row, const Status& failure);
  Status CheckNotBroken();

 private:
  /// A fragment's id, and a row in it.
  using Place = std::pair<int64_t, int64_t>;

  const std::optional<int64_t> max_errors_;
  std::mutex mutex_;
  int64_t count_ = 0;
  bool works_ = false;
  bool deferred_ = false;
  std::multiset<Place> open_ends_;
  /// The first of the rows that were submitted, each with its failure once it has one.
  std::map<Place, std::optional<std::string>> first_rows_;
};

}  // namespace pennon::job
