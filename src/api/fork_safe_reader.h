#pragma once

#include <sys/types.h>

#include <functional>

#include <arrow/record_batch.h>

#include "base/error.h"

namespace pennon {

/// Gives the batches of a read that works ahead on other threads. A forked child has none of those
/// threads, so there the read starts afresh, after the rows that have been given. Not thread-safe.
class ForkSafeReader final : public arrow::RecordBatchReader {
 public:
  /// One read in progress.
  class Batches {
   public:
    virtual ~Batches() = default;
    /// Null after the last.
    virtual Result<std::shared_ptr<arrow::RecordBatch>> Next() = 0;
  };

  /// Starts a read that leaves out the first `skipped` rows. All calls must give the same rows.
  using Start = std::function<std::unique_ptr<Batches>(int64_t skipped)>;

  ForkSafeReader(std::shared_ptr<arrow::Schema> schema, Start start)
      : schema_(std::move(schema)), start_(std::move(start)) {}
  ~ForkSafeReader() override { EndRead(); }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }
  Status ReadNext(std::shared_ptr<arrow::RecordBatch>* batch) override;
  Status Close() override;

 private:
  void EndRead();

  const std::shared_ptr<arrow::Schema> schema_;
  /// Empty once the reader is closed.
  Start start_;
  std::unique_ptr<Batches> batches_;
  /// The process that started `batches_`.
  pid_t process_ = 0;
  int64_t rows_given_ = 0;
  /// Repeated for good, so that nobody mistakes a broken read for a finished one.
  Status failure_;
};

}  // namespace pennon
