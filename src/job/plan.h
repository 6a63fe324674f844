// Planning: everything that can be checked is checked here, before any call or any file.
#pragma once

#include "job/spec.h"
#include "pennon/job_options.h"
#include "table/commit/column_changes.h"
#include "table/read/filter.h"
#include "table/snapshot.h"

namespace pennon::job {

using Replace = std::function<Result<table::Change>(const table::Snapshot& head,
                                                    const std::vector<file::Field>& fields,
                                                    std::span<const table::ColumnFile> files)>;

/// What a caller asks for, beside the options.
struct Request {
  Kind kind = Kind::kAdd;
  Transform transform;
  /// For an update: the columns to overwrite. With SQL they may be left out.
  std::vector<std::string> columns;
  /// For new columns: their fields, or null to take them from the first result.
  std::shared_ptr<arrow::Schema> output_schema;
  /// For a cast: puts the new columns in the place of the old ones.
  Replace replace;
};

Status CheckMemoryLimit(int64_t memory_limit);

/// Checks the options, and sets the parts of `spec` that may differ from one run to the next.
Status Tune(const Request& request, const JobOptions& options, Spec& spec);

Result<Spec> Plan(const table::Snapshot& snapshot, const Request& request,
                  const JobOptions& options);

/// The fields for new columns. Unless `declared`, `schema` is that of a result, and all are
/// nullable.
Result<std::vector<file::Field>> NewFields(const file::Schema& table, file::Version version,
                                           const arrow::Schema& schema, bool declared);

Status CheckNamesAreFree(const file::Schema& table, std::span<const file::Field> fields);

/// The top-level fields of these names, which must be such that a job may overwrite them.
Result<std::vector<file::Field>> ExistingFields(const file::Schema& schema,
                                                std::span<const std::string> names);

/// A spec, made ready to run. Thread-safe.
struct BoundSpec {
  static Result<BoundSpec> Make(const Spec& spec);

  table::Projection inputs;
  std::optional<table::Filter> filter;
  std::optional<table::Computation> computation;
  /// The parts of the schema that it reads or filters on.
  std::vector<file::Field> read;
  /// Those and the targets of an update: if their files change, a task's work is void.
  table::FieldIds watched;
};

}  // namespace pennon::job
