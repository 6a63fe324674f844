#include "job/ops/transform/result_columns.h"

#include <algorithm>

#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "base/memory.h"
#include "file/blob/form.h"
#include "file/conform.h"
#include "file/refused_row.h"

namespace pennon::job {
namespace {

/// A schema for the values of both, or else `first`.
std::shared_ptr<arrow::Schema> Widened(const std::shared_ptr<arrow::Schema>& first,
                                       const arrow::Schema& second) {
  auto options = arrow::Field::MergeOptions::Permissive();
  options.promote_binary = false;
  const auto both = arrow::UnifySchemas({first, std::make_shared<arrow::Schema>(second)}, options);
  return both.ok() && (*both)->num_fields() == first->num_fields() ? *both : first;
}

}  // namespace

std::shared_ptr<arrow::Schema> CommonSchema(std::span<const Computed> results) {
  std::vector<std::pair<int64_t, std::shared_ptr<arrow::Schema>>> counted;
  for (const Computed& result : results) {
    if (!result.values) continue;
    const auto& schema = result.values->schema();
    const auto same = std::ranges::find_if(
        counted, [&](const auto& each) { return each.second->Equals(*schema); });
    (same == counted.end() ? counted.emplace_back(0, schema) : *same).first += result.rows.size();
  }
  if (counted.empty()) return nullptr;
  // The most frequent comes first, so that an odd value fails its own row and not all the others.
  std::ranges::stable_sort(counted, std::greater(), [](const auto& each) { return each.first; });
  std::shared_ptr<arrow::Schema> common = counted[0].second;
  for (const auto& [rows, schema] : std::span(counted).subspan(1)) {
    common = Widened(common, *schema);
  }
  return common;
}

ResultColumns::ResultColumns(std::vector<file::Field> fields, bool inferred, bool stamped)
    : fields_(std::move(fields)), inferred_(inferred) {
  for (const file::Field& field : fields_) {
    forms_.push_back(file::WithBlobsAs(field, file::BlobForm::kValues));
  }
  if (stamped) forms_.pop_back();
  schema_ = arrow::schema(file::ToArrow(forms_));
}

Result<std::shared_ptr<arrow::RecordBatch>> ResultColumns::Nulls(int64_t rows) const {
  arrow::ArrayVector arrays;
  for (const auto& field : schema_->fields()) {
    ARROW_ASSIGN_OR_RAISE(arrays.emplace_back(),
                          arrow::MakeArrayOfNull(field->type(), rows, Pool()));
  }
  return arrow::RecordBatch::Make(schema_, rows, std::move(arrays));
}

bool ResultColumns::IsTooNarrowFor(const arrow::Schema& given) const {
  const auto wide = Widened(schema_, given);
  for (int i = 0; i < schema_->num_fields(); ++i) {
    const arrow::DataType& now = *schema_->field(i)->type();
    const arrow::DataType& needed = *wide->field(i)->type();
    // A vector of another length is the row's fault.
    const bool other_length = now.id() == arrow::Type::FIXED_SIZE_LIST && needed.id() != now.id();
    if (!other_length && !now.Equals(needed)) return true;
  }
  return false;
}

Status ResultColumns::Convert(Computed result, int64_t fragment_id, FailedRows& failed_rows,
                              std::vector<Computed>& out) const {
  const RowSet& rows = result.rows;
  if (!result.values) {
    out.push_back(std::move(result));
    return Status::OK();
  }
  Result<arrow::ArrayVector> arrays = file::Conform(*result.values, forms_);
  if (arrays.ok()) {
    out.push_back({rows, arrow::RecordBatch::Make(schema_, rows.size(), *std::move(arrays))});
    return Status::OK();
  }
  const Status failure =
      file::InRowsOf(arrays.status(), "fragment " + std::to_string(fragment_id), rows);
  if (inferred_ && file::NamesRow(arrays.status()) && IsTooNarrowFor(*result.values->schema())) {
    return AtRows(failure.WithMessage(failure.message(), ". The first results gave the column its ",
                                      "type; start the job anew with an output_schema"),
                  fragment_id, rows);
  }
  if (!failed_rows.skips() || !file::NamesRow(arrays.status())) {
    return AtRows(failure, fragment_id, rows);
  }
  if (rows.size() == 1) {
    ARROW_RETURN_NOT_OK(failed_rows.Skip(fragment_id, rows.bounds().begin, failure));
    out.push_back({rows, nullptr, DescribeFailure(failure)});
    return Status::OK();
  }
  for (const Range half : {Range{0, rows.size() / 2}, Range{rows.size() / 2, rows.size()}}) {
    ARROW_RETURN_NOT_OK(Convert(
        {rows.Slice(half.begin, half.size()), result.values->Slice(half.begin, half.size())},
        fragment_id, failed_rows, out));
  }
  return Status::OK();
}

}  // namespace pennon::job
