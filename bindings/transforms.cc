#include "transforms.h"

#include <arrow/array/concatenate.h>

#include "base/memory.h"

namespace pennon::python {
namespace {

/// A transform may fill the same NumPy array again while its last result is being written. A copy
/// also lets the writer drop its buffers without the GIL.
arrow::Result<BatchPtr> CopyOf(const arrow::RecordBatch& batch) {
  ARROW_RETURN_NOT_OK(batch.Validate());
  arrow::ArrayVector columns;
  for (const auto& column : batch.columns()) {
    ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), arrow::Concatenate({column}, Pool()));
  }
  return arrow::RecordBatch::Make(batch.schema(), batch.num_rows(), std::move(columns));
}

/// One worker's Python function. It lives and dies on that worker's thread, and keeps the thread
/// known to Python between calls, so that thread-local state such as a GPU's lasts.
class Worker {
 public:
  Worker() : gil_(PyGILState_Ensure()), thread_(PyEval_SaveThread()) {}
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    PyEval_RestoreThread(thread_);
    function_.reset();
    PyGILState_Release(gil_);
  }

  arrow::Status Load(nb::handle factory) {
    return Acquired([&] {
      function_ = factory();
      return arrow::Status::OK();
    });
  }

  arrow::Result<BatchPtr> Call(const arrow::RecordBatch& rows) const {
    ARROW_ASSIGN_OR_RAISE(const BatchPtr values, Acquired([&]() -> arrow::Result<BatchPtr> {
                            return ImportBatch(function_(ToPyarrow(rows)));
                          }));
    return CopyOf(*values);
  }

 private:
  const PyGILState_STATE gil_;
  PyThreadState* const thread_;
  nb::object function_;
};

}  // namespace

Transform ToTransform(const PythonTransform& transform) {
  if (const auto* columns = std::get_if<SqlColumns>(&transform)) return *columns;
  return PerWorker{
      [factory = nb::handle(std::get<nb::callable>(transform))]() -> arrow::Result<BatchFunction> {
        auto worker = std::make_shared<Worker>();
        ARROW_RETURN_NOT_OK(worker->Load(factory));
        return [worker](const BatchPtr& rows) { return worker->Call(*rows); };
      }};
}

arrow::Status Report(const std::optional<nb::callable>& progress, const Progress& now) {
  return Acquired([&] {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (progress) (*progress)(Progress(now));
    return arrow::Status::OK();
  });
}

}  // namespace pennon::python
