// Arrow data crosses between Python and C++ as PyCapsules of the C data interface.
#pragma once

#include <sys/types.h>

#include <mutex>

#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "errors.h"

namespace pennon::python {

using BatchPtr = std::shared_ptr<arrow::RecordBatch>;
using SchemaPtr = std::shared_ptr<arrow::Schema>;
using ReaderPtr = std::shared_ptr<arrow::RecordBatchReader>;

// These need the GIL, and raise.
SchemaPtr ImportSchema(nb::handle schema);
BatchPtr ImportBatch(nb::handle batch);
nb::object ToPyarrow(const arrow::Schema& schema);
nb::object ToPyarrow(const arrow::RecordBatch& batch);
nb::object ToPyarrow(const std::shared_ptr<arrow::Table>& table);
nb::capsule ToCapsule(ReaderPtr reader);

/// Reads a Python iterator of record batches, whose exceptions it carries. Destroy it with the GIL.
ReaderPtr ReadIterator(nb::handle schema, nb::iterator batches);

/// A C++ reader as a Python iterator, whose failures keep their kinds.
class BatchIterator {
 public:
  explicit BatchIterator(ReaderPtr reader) : reader_(std::move(reader)) {}

  nb::object schema() const { return ToPyarrow(*reader_->schema()); }
  nb::object Next();

 private:
  ReaderPtr reader_;
  std::unique_ptr<std::mutex> mutex_ = std::make_unique<std::mutex>();
  /// The threads that are in `Next`, and the process that they belong to.
  int callers_ = 0;
  pid_t process_ = 0;
};

}  // namespace pennon::python
