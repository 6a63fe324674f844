#pragma once

#include "job/spec.h"
#include "table/read/fragment_reader.h"

namespace pennon::job {

/// Makes whole columns of the values that a job gives for fields inside them. The other fields keep
/// what one fragment has. A null struct stays null unless it gets a value that is not.
class Graft {
 public:
  /// Sets the targets of a job that gives values under these names, if any of them lies inside a
  /// column. `columns` hold them, and the job becomes an update of those.
  static Status Plan(std::vector<file::Field> columns, std::vector<std::string> names, Spec& spec);

  /// The fields whose values may change, with the structs around them.
  static Result<table::FieldIds> ChangedFields(const Spec& spec);

  /// The names of a job's columns, and the paths of the fields inside them that get values.
  static std::vector<std::string> WrittenPaths(const Spec& spec);

  /// Null for a job that gives whole columns. `spec` must outlive it.
  static Result<std::unique_ptr<Graft>> Open(const Spec& spec, const table::Storage& storage,
                                             const table::Fragment& fragment);

  /// How many rows of the present values fit in `bytes`; at least one.
  int64_t RowsIn(int64_t bytes) const { return bytes / reader_.row_bytes() + 1; }

  /// The targets for `rows`, which still need their conversion. `given` must have exactly the
  /// spec's `given_columns`.
  Result<std::shared_ptr<arrow::RecordBatch>> Apply(const RowSet& rows,
                                                    const arrow::RecordBatch& given) const;

 private:
  explicit Graft(const Spec& spec) : spec_(spec) {}

  const Spec& spec_;
  /// One for each of the given columns.
  std::vector<sql::ColumnPath> paths_;
  table::Projection projection_;
  table::FragmentReader reader_;
};

}  // namespace pennon::job
