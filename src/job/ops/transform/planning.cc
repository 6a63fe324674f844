#include "job/ops/transform/planning.h"

#include <algorithm>

#include <arrow/array/array_base.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/task.h"
#include "file/conform.h"
#include "file/fields_by_name.h"
#include "file/formats.h"
#include "job/output/column_commit.h"
#include "job/output/graft.h"
#include "sql/mentions.h"
#include "table/commit/indices.h"
#include "table/computed/stamp.h"
#include "table/schema/added_fields.h"
#include "table/schema/field_paths.h"
#include "table/schema/target_columns.h"
#include "table/write/data_writer.h"

namespace pennon::job {
namespace {

constexpr int64_t kDefaultBatchSize = 1024;
constexpr int kMostThreads = 1024;
constexpr int kMostAsynchronousCalls = 16384;
constexpr int kDefaultAsynchronousCalls = 16;
constexpr int kDefaultRetries = 5;
constexpr double kDefaultCheckpointSeconds = 30;

Status NameInputs(const TransformRequest& request, const JobOptions& options, Spec& spec) {
  if (const auto* expressions = std::get_if<SqlColumns>(&request.transform)) {
    if (expressions->empty()) return Status::Invalid("the transform names no column");
    if (options.read_columns) {
      return Status::Invalid("read_columns is for functions; SQL reads the columns that it names");
    }
    spec.expressions = *expressions;
    return Status::OK();
  }
  if (!CallableOf(request.transform).make) return Status::Invalid("the transform is empty");
  if (options.read_columns) {
    spec.read_columns = *options.read_columns;
    return Status::OK();
  }
  for (const file::Field& field : spec.schema.fields) {
    if (!file::HasBlobs(field) && !table::IsStampField(field))
      spec.read_columns.push_back(field.name);
  }
  return Status::OK();
}

/// SQL must give exactly the targets, in types that they can store.
Status CheckComputes(const arrow::Schema& computed, std::span<const file::Field> targets) {
  for (const file::Field& target : targets) {
    const auto field = computed.GetFieldByName(target.name);
    if (!field) return Status::Invalid("column '", target.name, "' needs exactly one expression");
    ARROW_RETURN_NOT_OK(file::CheckConformable(*field->type(), target));
  }
  const file::FieldsByName by_name(targets);
  for (const auto& field : computed.fields()) {
    if (by_name.Find(field->name()) != nullptr) continue;
    return Status::Invalid("there is an expression for '", field->name(),
                           "', which is not a target");
  }
  return Status::OK();
}

/// The fields that the transform gives values for, under the names that it gives them.
Result<std::vector<file::Field>> GivenFields(const Spec& spec) {
  if (spec.given_columns.empty()) return spec.targets;
  std::vector<file::Field> fields;
  for (const std::string& name : spec.given_columns) {
    ARROW_ASSIGN_OR_RAISE(const auto path, table::ResolveFieldPath({spec.targets}, name));
    file::Field field = *table::FindField(spec.targets, path.size() == 1 ? path[0] : name);
    field.name = name;
    ARROW_RETURN_NOT_OK(table::KeepOnlyNewFields(field).Value(&fields.emplace_back()));
  }
  return fields;
}

Status PlanOverwritten(const file::Schema& table, std::vector<std::string> names, Spec& spec) {
  ARROW_ASSIGN_OR_RAISE(auto around, table::ColumnsAround(table, names));
  if (!around.empty()) return Graft::Plan(std::move(around), std::move(names), spec);
  return table::ExistingFields(table, names).Value(&spec.targets);
}

/// Whether the SQL gives null in every row, as `CAST(NULL AS int)` does.
Result<bool> GivesOnlyNulls(const Spec& spec, const table::Computation& computation) {
  if (!computation.inputs().empty()) return false;
  for (const auto& [name, text] : spec.expressions) {
    ARROW_ASSIGN_OR_RAISE(const std::string function, sql::VolatileFunctionIn(text));
    if (!function.empty()) return false;
  }
  const auto row = arrow::RecordBatch::Make(arrow::schema({}), 1, arrow::ArrayVector());
  const auto values = computation.Evaluate(*row);
  return values.ok() && std::ranges::all_of((*values)->columns(), [](const auto& column) {
           return column->ComputeLogicalNullCount() == 1;
         });
}

Status PlanTargets(const table::Snapshot& snapshot, const TransformRequest& request,
                   const BoundSpec& bound, Spec& spec) {
  const auto computed = bound.computation ? bound.computation->schema() : nullptr;
  if (spec.kind == Kind::kUpdate) {
    const bool named_by_sql = computed && request.columns.empty();
    ARROW_RETURN_NOT_OK(PlanOverwritten(
        snapshot.schema(), named_by_sql ? computed->field_names() : request.columns, spec));
    ARROW_RETURN_NOT_OK(file::CheckStorable(spec.targets, spec.file_version));
  } else if (spec.kind == Kind::kCast) {
    ARROW_ASSIGN_OR_RAISE(file::Schema cast, file::Schema::FromArrow(*request.output_schema));
    spec.targets = std::move(cast.fields);
    ARROW_RETURN_NOT_OK(file::CheckStorable(spec.targets, spec.file_version));
    ARROW_RETURN_NOT_OK(CheckComputes(*bound.inputs.schema(), spec.targets));
  } else if (const auto schema = request.output_schema ? request.output_schema : computed) {
    ARROW_RETURN_NOT_OK(PlanNewColumns(snapshot.manifest(), *schema, schema != computed, spec));
  }
  spec.infers_targets = spec.targets.empty();
  if (spec.kind != Kind::kUpdate) {
    ARROW_ASSIGN_OR_RAISE(spec.next_field_id, snapshot.manifest().NextFieldId());
  }
  if (spec.needs_every_row() && !spec.filter.empty()) {
    return Status::Invalid(
        "with a filter the other rows get null, so new columns must be nullable");
  }
  if (spec.needs_every_row() && spec.max_errors) {
    return Status::Invalid("skipped rows get null, so new columns must be nullable");
  }
  if (computed) {
    ARROW_ASSIGN_OR_RAISE(const auto given, GivenFields(spec));
    ARROW_RETURN_NOT_OK(CheckComputes(*computed, given));
    ARROW_ASSIGN_OR_RAISE(const bool only_nulls, GivesOnlyNulls(spec, *bound.computation));
    // New columns are null where no row matches, and such fragments get no file.
    if (only_nulls && request.kind == Kind::kAdd && !spec.needs_every_row()) spec.filter = "false";
  }
  return table::CheckIndicesAllowRewrite(snapshot.manifest(), spec.overwritten_ids());
}

bool IsAsynchronous(const Transform& transform) {
  const auto* callee = std::get_if<Callee>(&transform);
  return callee != nullptr && callee->asynchronous;
}

Status CheckCallOptions(const Transform& transform, const JobOptions& options) {
  const int most = IsAsynchronous(transform) ? kMostAsynchronousCalls : kMostThreads;
  if (options.concurrency.value_or(1) < 1 || options.concurrency > most) {
    return Status::Invalid("concurrency must be from 1 to ", most);
  }
  if (std::holds_alternative<SqlColumns>(transform) &&
      (options.retries || options.timeout || options.rate_limit)) {
    return Status::Invalid("retries, timeout and rate_limit are for functions, not for SQL");
  }
  if (options.retries.value_or(0) < 0) return Status::Invalid("retries cannot be negative");
  if (!(options.timeout.value_or(1) > 0)) return Status::Invalid("timeout must be positive");
  if (!(options.rate_limit.value_or(1) > 0)) return Status::Invalid("rate_limit must be positive");
  if (!options.prepare_concurrency) return Status::OK();
  if (!CallableOf(transform).prepares) {
    return Status::Invalid("prepare_concurrency is for a transform that has a prepare method");
  }
  if (options.prepare_concurrency < 1 || options.prepare_concurrency > kMostThreads) {
    return Status::Invalid("prepare_concurrency must be from 1 to ", kMostThreads);
  }
  return Status::OK();
}

}  // namespace

Status CheckOptions(const Transform& transform, const JobOptions& options) {
  ARROW_RETURN_NOT_OK(CheckCallOptions(transform, options));
  if (options.batch_size.value_or(1) < 1) return Status::Invalid("batch_size must be positive");
  ARROW_RETURN_NOT_OK(MemoryBudget(options.memory_limit).Check());
  if (options.rows_per_task.value_or(1) < 1)
    return Status::Invalid("rows_per_task must be positive");
  if (options.job_id.empty() &&
      (options.checkpoint_seconds || !options.transform_version.empty())) {
    return Status::Invalid("checkpoint_seconds and transform_version are for a job with a job_id");
  }
  if (!(options.checkpoint_seconds.value_or(0) >= 0)) {
    return Status::Invalid("checkpoint_seconds cannot be negative");
  }
  if (options.max_errors && (options.on_error != OnError::kSkip || options.max_errors < 0)) {
    return Status::Invalid("max_errors needs on_error to be skip, and cannot be negative");
  }
  if (options.conflict_retries < 0) return Status::Invalid("conflict_retries cannot be negative");
  return table::CheckBlobOptions(options.blobs);
}

void TuneTransform(const Transform& transform, const JobOptions& options, Spec& spec) {
  constexpr double kLongest = 1e9;
  spec.batch_size = options.batch_size;
  if (spec.expressions.empty()) spec.batch_size = options.batch_size.value_or(kDefaultBatchSize);
  spec.memory_limit = options.memory_limit;
  spec.checkpoint_milliseconds = static_cast<int64_t>(
      1000 * std::min(options.checkpoint_seconds.value_or(kDefaultCheckpointSeconds), kLongest));
  spec.max_errors.reset();
  if (options.on_error == OnError::kSkip) spec.max_errors = options.max_errors.value_or(INT64_MAX);
  const int calls = !spec.expressions.empty()   ? Cores()
                    : IsAsynchronous(transform) ? kDefaultAsynchronousCalls
                                                : 1;
  spec.limits = {.concurrency = options.concurrency.value_or(calls),
                 .prepare_concurrency = options.prepare_concurrency.value_or(0),
                 .retries = options.retries.value_or(kDefaultRetries),
                 .timeout = options.timeout,
                 .rate_limit = options.rate_limit};
}

Result<Spec> PlanInputs(const table::Snapshot& snapshot, const TransformRequest& request,
                        const JobOptions& options) {
  const table::Manifest& manifest = snapshot.manifest();
  Spec spec{.kind = request.kind,
            .file_version = manifest.file_version,
            .stable_row_ids = manifest.stable_row_ids(),
            .schema = {manifest.schema.fields},
            .filter = options.filter,
            .blobs = options.blobs};
  ARROW_RETURN_NOT_OK(NameInputs(request, options, spec));
  TuneTransform(request.transform, options, spec);
  return spec;
}

Result<Spec> PlanTransform(const table::Snapshot& snapshot, const TransformRequest& request,
                           const JobOptions& options) {
  ARROW_RETURN_NOT_OK(snapshot.CheckWritable());
  ARROW_ASSIGN_OR_RAISE(Spec spec, PlanInputs(snapshot, request, options));
  ARROW_ASSIGN_OR_RAISE(const BoundSpec bound, BoundSpec::Make(spec));
  ARROW_RETURN_NOT_OK(PlanTargets(snapshot, request, bound, spec));

  table::FieldIds used = bound.watched;
  used.merge(spec.overwritten_ids());
  std::erase_if(spec.schema.fields,
                [&](const file::Field& field) { return !used.contains(field.id); });
  return spec;
}

Result<BoundSpec> BoundSpec::Make(const Spec& spec) {
  BoundSpec bound;
  ARROW_ASSIGN_OR_RAISE(bound.filter, table::Filter::Bind(spec.filter, spec.schema));
  ARROW_RETURN_NOT_OK(sql::CheckFilterIsRepeatable(spec.filter));
  std::vector<sql::ColumnPath> paths;
  table::BlobsAs blobs;
  if (spec.expressions.empty()) {
    // A cast leaves external blobs where they are.
    blobs = spec.kind == Kind::kCast ? file::BlobForm::kValues : file::BlobForm::kBytes;
    ARROW_ASSIGN_OR_RAISE(
        paths, In(table::ResolveColumns(spec.schema, spec.read_columns, blobs), "read_columns"));
  } else {
    const bool stored = spec.kind == Kind::kUpdate && !spec.adds_fields();
    const auto& targets = stored ? spec.schema.fields : spec.targets;
    ARROW_ASSIGN_OR_RAISE(bound.computation,
                          table::Computation::Bind(spec.expressions, spec.schema, {}, targets));
    paths = bound.computation->inputs();
  }
  ARROW_ASSIGN_OR_RAISE(bound.inputs, table::Projection::Nested(spec.schema, paths, blobs));
  ARROW_RETURN_NOT_OK(table::CheckRowNumbers(bound.inputs.numbers(), spec.stable_row_ids, false));
  bound.read = bound.inputs.fields();
  if (bound.filter) {
    ARROW_RETURN_NOT_OK(
        table::CheckRowNumbers(bound.filter->numbers(), spec.stable_row_ids, false));
    std::ranges::copy(bound.filter->fields(), std::back_inserter(bound.read));
  }
  if (!spec.definition.empty()) {
    ARROW_ASSIGN_OR_RAISE(auto definition, table::Definition::Parse(spec.definition));
    ARROW_ASSIGN_OR_RAISE(bound.computed,
                          table::BoundDefinition::Make(std::move(definition), spec.schema));
    std::ranges::copy(bound.computed->checked.projection().fields(),
                      std::back_inserter(bound.read));
    if (const auto& filter = bound.computed->filter) {
      std::ranges::copy(filter->fields(), std::back_inserter(bound.read));
    }
  }
  bound.watched = table::IdsOf(bound.read);
  bound.watched.merge(spec.overwritten_ids());
  return bound;
}

Callable BoundSpec::CallableFor(const Transform& transform, const Spec& spec, int threads) const {
  if (!computation) return CallableOf(transform);
  const int batches = Scheduler::BatchesInFlight({}, spec.limits);
  return CallableOf(*computation, spec.memory().ForTransform(threads, batches).batch);
}

}  // namespace pennon::job
