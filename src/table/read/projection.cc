#include "table/read/projection.h"

#include <algorithm>
#include <set>

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/memory.h"
#include "table/computed/stamp.h"
#include "table/schema/field_paths.h"

namespace pennon::table {
namespace {

std::shared_ptr<arrow::Field> RowNumberField(std::string_view name) {
  return arrow::field(std::string(name), arrow::uint64());
}

file::Field InForm(const file::Field& field, BlobsAs blobs) {
  return blobs ? file::WithBlobsAs(field, *blobs) : file::WithDescriptors(field);
}

std::shared_ptr<arrow::Field> Visible(const file::Field& field, BlobsAs blobs) {
  return file::HasBlobs(field) ? InForm(field, blobs).ToArrow() : field.ToArrow();
}

/// Only the columns that `names` can mean, which spares a wide table most of the work.
std::shared_ptr<arrow::Schema> SchemaFor(const file::Schema& schema,
                                         std::span<const std::string> names, BlobsAs blobs) {
  constexpr size_t kFewNames = 16;
  if (names.size() > kFewNames) return SqlSchema(schema, blobs);
  arrow::FieldVector fields;
  for (const std::string& name : names) {
    const file::Field* field = file::FindByName(schema.fields, name);
    if (field == nullptr || std::ranges::count(names, name) > 1) return SqlSchema(schema, blobs);
    fields.push_back(Visible(*field, blobs));
  }
  return arrow::schema(std::move(fields));
}

}  // namespace

std::shared_ptr<arrow::Schema> SqlSchema(const file::Schema& schema, BlobsAs blobs) {
  arrow::FieldVector fields;
  for (const file::Field& field : schema.fields) fields.push_back(Visible(field, blobs));
  for (const std::string_view name : kRowNumberNames) {
    if (file::FindByName(schema.fields, name) == nullptr) fields.push_back(RowNumberField(name));
  }
  return arrow::schema(std::move(fields));
}

Result<Computation> Computation::Bind(const SqlColumns& columns, const file::Schema& schema,
                                      BlobsAs blobs, std::span<const file::Field> targets) {
  const auto visible = SqlSchema(schema, blobs);
  Computation computation;
  arrow::FieldVector fields;
  for (const auto& [name, text] : columns) {
    const file::Field* target = FindField(targets, name);
    ARROW_ASSIGN_OR_RAISE(sql::Expression expression,
                          In(sql::Expression::Bind(text, *visible, target ? target->type : nullptr),
                             "column '", name, "'"));
    fields.push_back(arrow::field(name, expression.type()));
    computation.expressions_.push_back(std::move(expression));
  }
  computation.schema_ = arrow::schema(std::move(fields));
  return computation;
}

std::vector<sql::ColumnPath> Computation::inputs() const {
  std::vector<sql::ColumnPath> paths;
  for (const sql::Expression& expression : expressions_) {
    paths.insert(paths.end(), expression.columns().begin(), expression.columns().end());
  }
  return paths;
}

Result<std::shared_ptr<arrow::RecordBatch>> Computation::Evaluate(
    const arrow::RecordBatch& rows) const {
  arrow::ArrayVector arrays;
  for (int i = 0; i < schema_->num_fields(); ++i) {
    ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(), In(expressions_[i].Evaluate(rows, Pool()),
                                                    "column '", schema_->field(i)->name(), "'"));
  }
  return arrow::RecordBatch::Make(schema_, rows.num_rows(), std::move(arrays));
}

Projection::Projection() : decoded_(arrow::schema(arrow::FieldVector())), schema_(decoded_) {}

Result<Projection> Projection::Nested(const file::Schema& schema,
                                      std::span<const sql::ColumnPath> paths, BlobsAs blobs) {
  Projection projection;
  std::vector<sql::ColumnPath> stored;
  for (const sql::ColumnPath& path : paths) {
    const auto* number = std::ranges::find(kRowNumberNames, path[0]);
    if (number == kRowNumberNames.end() || file::FindByName(schema.fields, path[0]) != nullptr) {
      stored.push_back(path);
    } else {
      projection.numbers_.insert(static_cast<RowNumber>(number - kRowNumberNames.begin()));
    }
  }
  ARROW_ASSIGN_OR_RAISE(projection.fields_, file::Project(schema.fields, stored));
  for (const file::Field& field : projection.fields_)
    projection.forms_.push_back(InForm(field, blobs));
  arrow::FieldVector decoded = file::ToArrow(projection.forms_);
  for (const RowNumber number : projection.numbers_)
    decoded.push_back(RowNumberField(NameOf(number)));
  projection.decoded_ = arrow::schema(decoded);

  arrow::FieldVector ordered;
  for (const sql::ColumnPath& path : paths) {
    const int index = projection.decoded_->GetFieldIndex(path[0]);
    if (index < 0) return Corrupt("two columns are named '", path[0], "'");
    if (!decoded[index]) continue;
    ordered.push_back(std::move(decoded[index]));
    projection.picks_.push_back({index});
  }
  projection.schema_ = arrow::schema(std::move(ordered));
  return projection;
}

Result<Projection> Projection::OfStoredColumn(const file::Field& column) {
  const std::vector<sql::ColumnPath> path = {{column.name}};
  return Nested({{column}}, path, file::BlobForm::kValues);
}

Result<Projection> Projection::Of(const file::Schema& schema, const ScanOptions& options) {
  const BlobsAs blobs = options.blob_handling == BlobHandling::kBytes
                            ? BlobsAs(file::BlobForm::kBytes)
                            : std::nullopt;
  std::vector<std::string> names;
  std::vector<sql::ColumnPath> picked;
  std::optional<Computation> computation;
  if (const auto* listed = std::get_if<std::vector<std::string>>(&options.columns)) {
    names = *listed;
    ARROW_ASSIGN_OR_RAISE(picked, ResolveColumns(schema, names, blobs));
  } else if (const auto* computed = std::get_if<SqlColumns>(&options.columns)) {
    ARROW_ASSIGN_OR_RAISE(computation, Computation::Bind(*computed, schema, blobs));
  } else {
    for (const file::Field& field : schema.fields) {
      if (!IsStampField(field)) picked.push_back({names.emplace_back(field.name)});
    }
  }
  for (const auto& [wanted, name] :
       {std::pair(options.with_row_id, kRowId), {options.with_row_address, kRowAddress}}) {
    if (wanted && std::ranges::count(names, name) == 0)
      picked.push_back({names.emplace_back(name)});
  }

  std::vector<sql::ColumnPath> needed =
      computation ? computation->inputs() : std::vector<sql::ColumnPath>();
  needed.insert(needed.end(), picked.begin(), picked.end());
  ARROW_ASSIGN_OR_RAISE(Projection projection, Nested(schema, needed, blobs));
  arrow::FieldVector fields = computation ? computation->schema()->fields() : arrow::FieldVector();
  projection.picks_.clear();
  for (size_t i = 0; i < picked.size(); ++i) {
    std::vector<int> steps{projection.decoded_->GetFieldIndex(picked[i][0])};
    std::shared_ptr<arrow::Field> field = projection.decoded_->field(steps[0]);
    for (size_t depth = 1; depth < picked[i].size(); ++depth) {
      const auto& parent = static_cast<const arrow::StructType&>(*field->type());
      const auto& child = parent.field(steps.emplace_back(parent.GetFieldIndex(picked[i][depth])));
      field = child->WithName(names[i])->WithNullable(field->nullable() || child->nullable());
    }
    fields.push_back(std::move(field));
    projection.picks_.emplace_back(std::move(steps));
  }
  projection.computation_ = std::move(computation);
  projection.schema_ =
      arrow::schema(std::move(fields), file::Schema{{}, schema.metadata}.ToArrow()->metadata());
  return projection;
}

Result<std::shared_ptr<arrow::RecordBatch>> Projection::Finish(int64_t rows,
                                                               arrow::ArrayVector arrays) const {
  const auto decoded = arrow::RecordBatch::Make(decoded_, rows, std::move(arrays));
  arrow::ArrayVector columns;
  if (computation_) {
    ARROW_ASSIGN_OR_RAISE(const auto computed, computation_->Evaluate(*decoded));
    columns = computed->columns();
  }
  for (const arrow::FieldPath& pick : picks_) {
    if (pick.indices().size() == 1) {
      columns.push_back(decoded->column(pick[0]));
    } else {
      ARROW_ASSIGN_OR_RAISE(columns.emplace_back(), pick.GetFlattened(*decoded, Pool()));
    }
  }
  return arrow::RecordBatch::Make(schema_, rows, std::move(columns));
}

Status CheckRowNumbers(const std::set<RowNumber>& numbers, bool stable_row_ids, bool counts_rows) {
  if (numbers.contains(RowNumber::kOffset) && !counts_rows) {
    return Status::Invalid(kRowOffset, " changes whenever an earlier row is deleted, so only a ",
                           "scan or a take can read it; use ", kRowId);
  }
  for (const RowNumber number : {RowNumber::kCreatedAt, RowNumber::kUpdatedAt}) {
    if (stable_row_ids || !numbers.contains(number)) continue;
    return Status::Invalid("only a table with stable row ids has ", NameOf(number));
  }
  return Status::OK();
}

Result<std::vector<sql::ColumnPath>> ResolveColumns(const file::Schema& schema,
                                                    std::span<const std::string> names,
                                                    BlobsAs blobs) {
  const auto visible = SchemaFor(schema, names, blobs);
  std::vector<sql::ColumnPath> paths;
  std::set<sql::ColumnPath> seen;
  for (const std::string& name : names) {
    ARROW_ASSIGN_OR_RAISE(paths.emplace_back(), sql::ResolveColumn(name, *visible));
    if (!seen.insert(paths.back()).second) return Status::Invalid("'", name, "' is listed twice");
  }
  return paths;
}

}  // namespace pennon::table
