#pragma once

#include <set>

#include <arrow/type.h>

#include "file/blob/form.h"
#include "pennon/table_options.h"
#include "sql/expression.h"
#include "table/format/row_numbers.h"

namespace pennon::table {

/// What a read gives for blobs; by default, their descriptors.
using BlobsAs = std::optional<file::BlobForm>;

/// Columns that SQL computes from a batch. Thread-safe.
class Computation {
 public:
  /// `targets` are the columns that will store the results, if any are known.
  static Result<Computation> Bind(const SqlColumns& columns, const file::Schema& schema,
                                  BlobsAs blobs = {}, std::span<const file::Field> targets = {});

  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }
  /// What a batch must hold.
  std::vector<sql::ColumnPath> inputs() const;

  Result<std::shared_ptr<arrow::RecordBatch>> Evaluate(const arrow::RecordBatch& rows) const;

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<sql::Expression> expressions_;
};

/// Which fields a read decodes, and how its batches are made from them. Thread-safe.
class Projection {
 public:
  /// Of no columns.
  Projection();

  /// A column for each top-level name in `paths`. A struct has only the fields that are named.
  static Result<Projection> Nested(const file::Schema& schema,
                                   std::span<const sql::ColumnPath> paths, BlobsAs blobs = {});
  /// One top-level column, in the form that writers take.
  static Result<Projection> OfStoredColumn(const file::Field& column);
  /// What a scan gives: a column for each name, so `point.x` is a column of that name.
  static Result<Projection> Of(const file::Schema& schema, const ScanOptions& options);

  /// As the table has them, and as they are read.
  const std::vector<file::Field>& fields() const { return fields_; }
  const std::vector<file::Field>& forms() const { return forms_; }
  const std::set<RowNumber>& numbers() const { return numbers_; }
  const std::shared_ptr<arrow::Schema>& schema() const { return schema_; }

  /// `arrays` has one for each of `fields()`, and then one for each of `numbers()`.
  Result<std::shared_ptr<arrow::RecordBatch>> Finish(int64_t rows, arrow::ArrayVector arrays) const;

 private:
  std::vector<file::Field> fields_;
  std::vector<file::Field> forms_;
  std::set<RowNumber> numbers_;
  /// Of `arrays`.
  std::shared_ptr<arrow::Schema> decoded_;
  std::optional<Computation> computation_;
  /// Where in `arrays` each column is that follows the computed ones.
  std::vector<arrow::FieldPath> picks_;
  std::shared_ptr<arrow::Schema> schema_;
};

/// The table's columns as SQL sees them: with `_rowid` and the other row numbers.
std::shared_ptr<arrow::Schema> SqlSchema(const file::Schema& schema, BlobsAs blobs = {});

/// Refuses the row numbers that a table lacks, and `_rowoffset` unless the reader `counts_rows`.
Status CheckRowNumbers(const std::set<RowNumber>& numbers, bool stable_row_ids, bool counts_rows);

/// Resolves names such as `label`, `point.x` and `_rowid`. None may be given twice.
Result<std::vector<sql::ColumnPath>> ResolveColumns(const file::Schema& schema,
                                                    std::span<const std::string> names,
                                                    BlobsAs blobs = {});

}  // namespace pennon::table
