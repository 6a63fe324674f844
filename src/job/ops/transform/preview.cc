#include "job/ops/transform/preview.h"

#include <algorithm>

#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/table.h>

#include "base/memory.h"
#include "job/ops/transform/result_columns.h"
#include "table/read/scan.h"
#include "table/read/take.h"
#include "table/schema/added_fields.h"
#include "table/schema/field_paths.h"
#include "table/schema/target_columns.h"

namespace pennon::job {
namespace {

using TablePtr = std::shared_ptr<arrow::Table>;

/// The rows of one fragment that a preview shows.
struct Sample {
  int64_t fragment_id = 0;
  std::vector<table::ScanBatch> batches;
  std::vector<Computed> results;
};

Result<std::vector<Sample>> ReadSamples(table::ScanPlan plan) {
  std::vector<Sample> samples;
  for (table::Scan scan(std::move(plan));;) {
    ARROW_ASSIGN_OR_RAISE(auto batch, scan.Next());
    if (!batch) return samples;
    if (samples.empty() || samples.back().fragment_id != batch->fragment_id) {
      samples.push_back({batch->fragment_id});
    }
    samples.back().batches.push_back(*std::move(batch));
  }
}

Status CallOnSamples(Scheduler& calls, std::vector<Sample>& samples) {
  const auto inbox = std::make_shared<Scheduler::Inbox>();
  for (int64_t i = 0; i < std::ssize(samples); ++i) {
    for (const table::ScanBatch& batch : samples[i].batches) {
      calls.Submit({inbox, i, batch.fragment_id, batch.rows, batch.values});
    }
  }
  for (bool more = true; more;) {
    Scheduler::Mail mail = calls.Collect(*inbox, true, false);
    more = !mail.all;
    for (auto& [i, result] : mail.answers) {
      more = more || result.put_off;
      if (result.put_off) {
        calls.Submit({inbox, i, samples[i].fragment_id, result.rows, result.put_off});
      } else {
        samples[i].results.push_back(std::move(result));
      }
    }
  }
  return Status::OK();
}

/// A column that the table has keeps its type, as in an update.
Result<std::vector<file::Field>> TargetsOf(const table::Snapshot& snapshot,
                                           const TransformRequest& request, const BoundSpec& bound,
                                           std::span<const Sample> samples) {
  const file::Schema& stored = snapshot.schema();
  std::vector<file::Field> targets;
  const auto add_existing = [&](const std::string& name) {
    const file::Field* existing = table::FindField(stored.fields, name);
    if (existing != nullptr) targets.emplace_back(*existing).name = name;
    return existing != nullptr;
  };
  if (!request.columns.empty()) {
    ARROW_ASSIGN_OR_RAISE(const auto around, table::ColumnsAround(stored, request.columns));
    if (around.empty()) return table::ExistingFields(stored, request.columns);
    std::ranges::for_each(request.columns, add_existing);
    return targets;
  }
  std::vector<Computed> results;
  for (const Sample& each : samples) std::ranges::copy(each.results, std::back_inserter(results));
  const auto schema = request.output_schema ? request.output_schema
                      : bound.computation   ? bound.computation->schema()
                                            : CommonSchema(results);
  for (const auto& field : schema ? schema->fields() : arrow::FieldVector()) {
    auto wanted = request.output_schema ? field : field->WithNullable(true);
    const arrow::Schema alone({wanted});
    const bool grows = table::AddsToAColumn(stored, alone) &&
                       table::GrownColumns(snapshot.manifest(), alone, true).ok();
    if (grows) wanted = wanted->WithName("field");
    if (!grows && add_existing(field->name())) continue;
    ARROW_ASSIGN_OR_RAISE(auto added, table::NewFields({}, snapshot.manifest().file_version,
                                                       arrow::Schema({wanted}), true));
    targets.emplace_back(std::move(added[0])).name = field->name();
  }
  return targets;
}

/// The new values in the order of their rows, and with `_error` if rows may be skipped.
Result<TablePtr> NewValues(std::vector<Sample>& samples, const ResultColumns& columns,
                           FailedRows& failed_rows) {
  arrow::FieldVector fields;
  for (const auto& field : columns.schema()->fields()) fields.push_back(field->WithNullable(true));
  const auto schema = arrow::schema(fields);
  arrow::RecordBatchVector batches;
  arrow::StringBuilder errors(Pool());
  for (Sample& sample : samples) {
    std::vector<Computed> parts;
    for (Computed& result : sample.results) {
      ARROW_RETURN_NOT_OK(
          columns.Convert(std::move(result), sample.fragment_id, failed_rows, parts));
    }
    std::ranges::sort(parts, {}, [](const Computed& part) { return part.rows.bounds().begin; });
    for (const Computed& part : parts) {
      arrow::ArrayVector arrays = part.values ? part.values->columns() : arrow::ArrayVector();
      for (size_t i = arrays.size(); i < fields.size(); ++i) {
        ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(),
                              arrow::MakeArrayOfNull(fields[i]->type(), 1, Pool()));
      }
      batches.push_back(arrow::RecordBatch::Make(schema, part.rows.size(), std::move(arrays)));
      ARROW_RETURN_NOT_OK(part.failure ? errors.Append(*part.failure)
                                       : errors.AppendNulls(part.rows.size()));
    }
  }
  ARROW_ASSIGN_OR_RAISE(TablePtr values, arrow::Table::FromRecordBatches(schema, batches));
  if (!failed_rows.skips()) return values;
  ARROW_ASSIGN_OR_RAISE(const auto messages, errors.Finish());
  return values->AddColumn(values->num_columns(), arrow::field("_error", arrow::utf8()),
                           std::make_shared<arrow::ChunkedArray>(messages));
}

Result<TablePtr> Assemble(const table::Snapshot& snapshot, const BoundSpec& bound,
                          std::span<const Sample> samples, const arrow::Table& values) {
  arrow::RecordBatchVector batches;
  std::vector<int64_t> addresses;
  for (const Sample& sample : samples) {
    for (const table::ScanBatch& batch : sample.batches) {
      batches.push_back(batch.values);
      batch.rows.ForEach([&](int64_t row) {
        addresses.push_back(static_cast<int64_t>(table::RowAddress(batch.fragment_id, row)));
      });
    }
  }
  ARROW_ASSIGN_OR_RAISE(const TablePtr inputs,
                        arrow::Table::FromRecordBatches(bound.inputs.schema(), batches));
  arrow::FieldVector fields;
  arrow::ChunkedArrayVector columns;
  const auto add = [&](const arrow::Table& from, int i, const std::string& suffix) {
    fields.push_back(from.field(i)->WithName(from.field(i)->name() + suffix));
    columns.push_back(from.column(i));
  };
  for (int i = 0; i < inputs->num_columns(); ++i) {
    if (!values.GetColumnByName(inputs->field(i)->name())) add(*inputs, i, "");
  }
  for (int i = 0; i < values.num_columns(); ++i) {
    add(values, i, "");
    const std::string& name = values.field(i)->name();
    if (table::FindField(snapshot.schema().fields, name) == nullptr) continue;
    const ScanOptions one{.columns = std::vector{name}, .blob_handling = BlobHandling::kBytes};
    ARROW_ASSIGN_OR_RAISE(const auto projection, table::Projection::Of(snapshot.schema(), one));
    ARROW_ASSIGN_OR_RAISE(const TablePtr old, table::Take(snapshot, projection, addresses));
    add(*old, 0, " (old)");
  }
  return arrow::Table::Make(arrow::schema(fields), columns, std::ssize(addresses));
}

}  // namespace

Result<TablePtr> Preview(const table::Snapshot& snapshot, const TransformRequest& request,
                         int64_t rows, const JobOptions& options) {
  constexpr int64_t kMostRows = 100'000;
  if (rows < 1 || rows > kMostRows)
    return Status::Invalid("a preview has 1 to ", kMostRows, " rows");
  if (options.dry_run) return Status::Invalid("a preview calls the transform, so it is no dry run");
  if (options.executor) return Status::Invalid("a preview runs in this process");
  ARROW_RETURN_NOT_OK(CheckOptions(request.transform, options));
  ARROW_ASSIGN_OR_RAISE(Spec spec, PlanInputs(snapshot, request, options));
  spec.kind = Kind::kUpdate;  // SQL then sees the types of the columns that the table has.
  ARROW_ASSIGN_OR_RAISE(const BoundSpec bound, BoundSpec::Make(spec));
  // Wrong names are refused before any call.
  ARROW_RETURN_NOT_OK(TargetsOf(snapshot, request, bound, {}));

  const auto tick = [&] { return options.progress ? options.progress({}) : Status::OK(); };
  Scheduler calls(bound.CallableFor(request.transform, spec, 1), {spec.limits, spec.max_errors});
  std::vector<Sample> samples;
  const auto run = [&] {
    ARROW_ASSIGN_OR_RAISE(samples, ReadSamples({.storage = snapshot.storage(),
                                                .fragments = snapshot.manifest().fragments,
                                                .projection = bound.inputs,
                                                .filter = bound.filter,
                                                .limit = rows,
                                                .batch_rows = spec.batch_size,
                                                .stop = calls.stop()}));
    return CallOnSamples(calls, samples);
  };
  ARROW_RETURN_NOT_OK(calls.Serve(run, tick));
  ARROW_ASSIGN_OR_RAISE(auto targets, TargetsOf(snapshot, request, bound, samples));
  ARROW_ASSIGN_OR_RAISE(const TablePtr values,
                        NewValues(samples, ResultColumns(std::move(targets)), calls.failed_rows()));
  return Assemble(snapshot, bound, samples, *values);
}

}  // namespace pennon::job
