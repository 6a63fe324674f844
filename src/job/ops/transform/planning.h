// Planning a transform: everything that can be checked is checked here, before any call or any
// file.
#pragma once

#include "job/calls/scheduler.h"
#include "job/spec.h"
#include "pennon/job_options.h"
#include "table/computed/bound_definition.h"
#include "table/read/filter.h"
#include "table/schema/alter.h"

namespace pennon::job {

/// What a caller asks for, beside the options.
struct TransformRequest {
  Kind kind = Kind::kAdd;
  Transform transform;
  /// For an update: the columns to overwrite. With SQL they may be left out.
  std::vector<std::string> columns;
  /// For new columns: their fields, or null to take them from the first result.
  std::shared_ptr<arrow::Schema> output_schema;
  table::CommitCast commit_cast;
};

Status CheckOptions(const Transform& transform, const JobOptions& options);

/// A spec without targets.
Result<Spec> PlanInputs(const table::Snapshot& snapshot, const TransformRequest& request,
                        const JobOptions& options);
Result<Spec> PlanTransform(const table::Snapshot& snapshot, const TransformRequest& request,
                           const JobOptions& options);

/// Sets the parts of `spec` that may differ from one run of a job to the next.
void TuneTransform(const Transform& transform, const JobOptions& options, Spec& spec);

/// A transform's spec, made ready to run. Thread-safe.
struct BoundSpec {
  static Result<BoundSpec> Make(const Spec& spec);

  /// The SQL, which then refers to this object, or else the function. `threads` is as for a
  /// `TaskRunner`.
  Callable CallableFor(const Transform& transform, const Spec& spec, int threads) const;

  bool is_stamped() const { return computed && !computation; }

  table::Projection inputs;
  std::optional<table::Filter> filter;
  std::optional<table::Computation> computation;
  /// Set for a refresh.
  std::optional<table::BoundDefinition> computed;
  /// The parts of the schema that it reads or filters on.
  std::vector<file::Field> read;
  /// Those and the targets of an update: if their files change, a receipt no longer stands.
  table::FieldIds watched;
};

}  // namespace pennon::job
