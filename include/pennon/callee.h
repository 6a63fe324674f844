// The forms of a transform that is code, and what its failures mean to a job.
#pragma once

#include <any>
#include <functional>
#include <memory>
#include <optional>

#include <arrow/result.h>
#include <arrow/type_fwd.h>

#include "pennon/export.h"

namespace pennon {

/// From a batch of matching live rows, never empty, to as many rows of new values. These are
/// matched to columns by name and cast safely. Their buffers must not change afterwards.
using BatchFunction = std::function<arrow::Result<std::shared_ptr<arrow::RecordBatch>>(
    const std::shared_ptr<arrow::RecordBatch>& rows)>;

/// Gives each worker a function of its own. It is called on the worker's thread, just before the
/// first batch, so a job that matches nothing never loads a model.
struct PerWorker {
  std::function<arrow::Result<BatchFunction>()> make;
};

/// The general form, for a GPU or a service. A job may end while one of its calls still hangs, so
/// its functions must own what they use.
struct Callee {
  using Batch = std::shared_ptr<arrow::RecordBatch>;
  /// Takes the result of a call, as a `BatchFunction` would return it. Any thread may call it. Only
  /// the first reply counts, and none once the job has given up on the call. But a call that is not
  /// asynchronous can still end the job with a later failure, such as an interrupt.
  using Reply = std::function<void(arrow::Result<Batch> values)>;
  /// Ends a call that the job has given up on. It may be empty.
  using Cancel = std::function<void()>;

  struct Instance {
    /// `prepared` is empty unless the callee `prepares`.
    std::function<Cancel(const Batch& rows, const std::any& prepared, Reply reply)> call;
    /// Runs ahead of the calls. The first instance's serves all, on several threads at once.
    std::function<arrow::Result<std::any>(const Batch& rows)> prepare;
  };

  /// As in `PerWorker`.
  std::function<arrow::Result<Instance>()> make;
  /// Whether `call` returns at once and replies later. Then one worker starts all the calls.
  /// Otherwise it must reply before it returns.
  bool asynchronous = false;
  /// Whether each call is given a single row.
  bool per_row = false;
  bool prepares = false;
};

/// As the detail of a transform's failure, it says whose fault that is. Any other is the rows'.
struct PENNON_EXPORT CallFailure : arrow::StatusDetail {
  enum class Kind : uint8_t {
    /// With `OnError::kSkip` the job narrows it down to the rows that fail alone.
    kRow,
    /// Such as a lost connection. The call is made again, and if that does not help the job ends.
    kPassing,
    /// Such as a result of the wrong form. It ends the job.
    kTransform,
  };

  explicit CallFailure(Kind kind, double retry_after = 0) : kind(kind), retry_after(retry_after) {}
  const char* type_id() const override;
  std::string ToString() const override;

  Kind kind;
  /// The seconds that the service has asked to wait.
  double retry_after;
};

}  // namespace pennon
