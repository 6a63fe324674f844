// Reading rows of a field: first schedule, in rounds that never wait, then decode.
#pragma once

#include <functional>

#include <arrow/type_fwd.h>

#include "base/memory.h"
#include "file/allowance.h"
#include "file/file_reader.h"
#include "io/read_plan.h"

namespace pennon::file {

/// What all the fields of one read share.
struct ReadContext {
  io::ReadPlan plan;
  Allowance allowance;
};

/// One read of one field, in progress. Not thread-safe.
class FieldRead {
 public:
  virtual ~FieldRead() = default;

  /// Adds to the plan what can be known so far, and returns whether that was the last of it. Run
  /// the plan before the next call of either method.
  virtual Result<bool> Schedule(ReadContext& context) = 0;

  /// Gives an array that passes full validation, whatever the stored bytes were.
  virtual Result<std::shared_ptr<arrow::ArrayData>> Decode(Allowance& allowance) = 0;
};

/// A top-level field, whose columns may lie in several files or in none. Thread-safe.
class FieldReader {
 public:
  virtual ~FieldReader() = default;

  /// `columns` must be loaded. Checks that they hold `rows` rows.
  static Result<std::unique_ptr<FieldReader>> Make(const Field& field, const ColumnMap& columns,
                                                   int64_t rows);

  /// The read must not outlive this reader or `rows`.
  virtual std::unique_ptr<FieldRead> Start(const RowSet& rows) const = 0;

  /// A guess at the memory that reading one row takes.
  virtual int64_t row_bytes() const = 0;
};

/// The first rows of a request, one array for each field.
struct SomeRows {
  int64_t count = 0;
  arrow::ArrayVector arrays;
};

/// Reads several fields together, so that their requests are joined and overlap. Thread-safe.
class BatchReader {
 public:
  static Result<BatchReader> Make(std::span<const Field> fields, const ColumnMap& columns,
                                  int64_t rows);

  /// Reads as many of `rows` as fit in `max_bytes` and in Arrow's offsets, and at least one.
  Result<SomeRows> Read(const RowSet& rows, int64_t max_bytes) const;

  /// Reads all of `rows`, about `batch_bytes` at a time, and tells `use` which it is given.
  Status ReadEach(const RowSet& rows, int64_t batch_bytes,
                  const std::function<Status(const RowSet&, const SomeRows&)>& use) const;

  int64_t row_bytes() const { return row_bytes_; }

 private:
  Result<arrow::ArrayVector> ReadAll(const RowSet& rows, int64_t max_bytes) const;

  std::vector<std::shared_ptr<const FieldReader>> fields_;
  int64_t row_bytes_ = 1;
  int64_t stored_bytes_ = 0;
};

}  // namespace pennon::file
