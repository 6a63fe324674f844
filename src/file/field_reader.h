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

/// Gives a flag, 0 or 1, for each of some values. It must accept any value: it may be shown some
/// that the file holds for no row.
using ValueTest = std::function<Result<ByteVector>(const std::shared_ptr<arrow::ArrayData>&)>;

/// One read of one field, in progress. Not thread-safe.
class FieldRead {
 public:
  virtual ~FieldRead() = default;

  /// Adds to the plan what can be known so far, and returns whether that was the last of it. Run
  /// the plan before the next call of either method.
  virtual Result<bool> Schedule(ReadContext& context) = 0;

  /// Gives an array that passes full validation, whatever the stored bytes were.
  virtual Result<std::shared_ptr<arrow::ArrayData>> Decode(Allowance& allowance) = 0;

  /// In place of `Decode`: each row's flag. A value that is stored once for many rows may be tested
  /// once.
  virtual Result<ByteVector> Test(const ValueTest& test, Allowance& allowance);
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

  /// The same for a reader of one field, but gives a flag for each row. See `FieldRead::Test`.
  Result<ByteVector> Test(const RowSet& rows, int64_t max_bytes, const ValueTest& test) const;

  /// Reads all of `rows`, about `batch_bytes` at a time, and tells `use` which it is given.
  Status ReadEach(const RowSet& rows, int64_t batch_bytes,
                  const std::function<Status(const RowSet&, const SomeRows&)>& use) const;

  int64_t row_bytes() const { return row_bytes_; }

 private:
  using Reads = std::vector<std::unique_ptr<FieldRead>>;

  /// Returns `finish(reads, row count, allowance)` for as many of `rows` as fit.
  template <typename T, typename Finish>
  Result<T> Fitting(const RowSet& rows, int64_t max_bytes, const Finish& finish) const;
  Result<Reads> Fetch(const RowSet& rows, ReadContext& context) const;

  std::vector<std::shared_ptr<const FieldReader>> fields_;
  int64_t row_bytes_ = 1;
  int64_t stored_bytes_ = 0;
};

}  // namespace pennon::file
