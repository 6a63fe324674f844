#pragma once

#include <set>

#include "job/output/output_set.h"
#include "job/spec.h"

namespace pennon::job {

/// The rows that have failed in all the tasks of a transform. A task in another process sees only
/// its own. Not thread-safe.
class FailureTally {
 public:
  /// `spec` must outlive it.
  FailureTally(const Spec& spec, bool elsewhere) : spec_(spec), elsewhere_(elsewhere) {}

  /// `cleared` are the rows of a computed column that became null with no call.
  void NoteValues(const Receipt& receipt, const RowSet& cleared = {});
  void NoteFailures(const Receipt& receipt);
  /// Notes both, and gives the reason to end the job if there is one.
  Status Accept(int64_t task, const Output& output, const RowSet& cleared = {});
  void ForgetFailures() { failed_.clear(); }

  int64_t rows_failed() const { return std::ssize(failed_); }
  /// Whether the transform has given any value.
  bool transform_works() const { return transform_works_; }

 private:
  const Spec& spec_;
  const bool elsewhere_;
  /// By their addresses.
  std::set<uint64_t> failed_;
  bool transform_works_ = false;
  /// Until then the first task may yet show that the transform works.
  bool first_task_has_failures_ = false;
};

}  // namespace pennon::job
