#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <set>

#include "base/error.h"

namespace pennon::job {

/// So many failed rows, before any has succeeded, mean that the transform is broken.
inline constexpr int64_t kRowsOfABrokenTransform = 100;

/// The failure of a job whose transform has failed on that many.
Status BrokenTransform(std::string_view first_failure);

/// The text that a job keeps of a row's failure.
std::string DescribeFailure(const Status& failure);

/// Decides whether a job may skip one more row. Thread-safe.
class FailedRows {
 public:
  /// A row must pass both: the transform must give it a value, and its column must take that.
  enum class Test : uint8_t { kCall, kFit };

  /// Without `max_errors`, no row is skipped.
  explicit FailedRows(std::optional<int64_t> max_errors) : max_errors_(max_errors) {}

  bool skips() const { return max_errors_.has_value(); }
  /// Sets how many rows count against `max_errors` already.
  void SetCount(int64_t rows);

  /// Notes that a row has passed this test, and so the earlier one too.
  void NotePassed(Test test);
  /// Gives the reason to end the job, unless the row may be skipped.
  Status Skip(Test test, int64_t fragment_id, const Status& failure);
  /// While a task on a fragment is open, failures in later fragments do not make the transform look
  /// broken. So the verdict does not depend on which thread is faster.
  void OpenFragment(int64_t id);
  void CloseFragment(int64_t id);
  /// Says whether earlier rows are being tried in another process. Those may yet show that the
  /// transform works, so `CheckNotBroken` passes meanwhile.
  void DeferVerdict(bool deferred);
  /// Fails while the transform looks broken. A call that is still running may clear it.
  Status CheckNotBroken();
  /// Whether enough rows have failed for a verdict, if only they had been the first.
  bool AwaitsEarlierRows();

 private:
  struct Record {
    bool passed = false;
    /// The rest counts only until a row has passed.
    int64_t failed = 0;
    std::map<int64_t, int64_t> failed_by_fragment;
    std::string first_failure;

    bool is_suspect() const { return !passed && failed >= kRowsOfABrokenTransform; }
  };

  const std::optional<int64_t> max_errors_;
  std::mutex mutex_;
  int64_t count_ = 0;
  bool deferred_ = false;
  std::multiset<int64_t> open_fragments_;
  std::array<Record, 2> tests_;
};

}  // namespace pennon::job
