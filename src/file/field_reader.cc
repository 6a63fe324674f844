#include "file/field_reader.h"

#include <arrow/array/util.h>

#include "file/blob/form.h"
#include "file/blob/reader.h"
#include "file/formats.h"
#include "file/json.h"

namespace pennon::file {

Result<std::unique_ptr<FieldReader>> FieldReader::Make(const Field& field, const ColumnMap& columns,
                                                       int64_t rows) {
  if (NeedsBlobBytes(field)) return MakeBlobReader(field, columns, rows);
  if (HasJson(field)) return MakeJsonReader(field, columns, rows);
  const Format* format = nullptr;
  bool mixed = false;
  field.ForEach([&](const Field& part) {
    const auto found = columns.find(part.id);
    if (found == columns.end()) return;
    const Format* own = &FormatOf(found->second.file->version());
    mixed = mixed || (format != nullptr && format != own);
    format = own;
  });
  if (mixed) {
    return Status::NotImplemented("column '", field.name,
                                  "' is stored partly in format 2.0 and partly in a later one");
  }
  return (format ? *format : FormatOf(kDefaultVersion)).make_reader(field, columns, rows);
}

Result<BatchReader> BatchReader::Make(std::span<const Field> fields, const ColumnMap& columns,
                                      int64_t rows) {
  BatchReader reader;
  for (const Field& field : fields) {
    ARROW_ASSIGN_OR_RAISE(reader.fields_.emplace_back(), FieldReader::Make(field, columns, rows));
    reader.row_bytes_ =
        std::min(reader.row_bytes_ + reader.fields_.back()->row_bytes(), Allowance::kUnlimited);
    field.ForEach([&](const Field& part) {
      const auto found = columns.find(part.id);
      if (found != columns.end()) reader.stored_bytes_ += found->second.column->stored_bytes();
    });
  }
  return reader;
}

Result<SomeRows> BatchReader::Read(const RowSet& rows, int64_t max_bytes) const {
  RowSet fewer;
  for (const RowSet* tried = &rows;; tried = &fewer) {
    auto arrays =
        ReadAll(*tried, tried->size() > 1 ? max_bytes : Allowance::ForOneRow(stored_bytes_));
    if (arrays.ok()) return SomeRows{tried->size(), *std::move(arrays)};
    if (!arrays.status().IsCapacityError()) return arrays.status();
    if (tried->size() <= 1) return Allowance::OneRowIsTooLarge(arrays.status());
    fewer = rows.Slice(0, tried->size() / 2);
  }
}

Status BatchReader::ReadEach(
    const RowSet& rows, int64_t batch_bytes,
    const std::function<Status(const RowSet&, const SomeRows&)>& use) const {
  int64_t most = batch_bytes / row_bytes_ + 1;
  for (RowSet next = rows.From(0, most); !next.empty(); next = rows.From(next.bounds().end, most)) {
    ARROW_ASSIGN_OR_RAISE(const SomeRows read, Read(next, 4 * batch_bytes));
    if (read.count < next.size()) next = next.Slice(0, read.count);
    most = std::min(batch_bytes / row_bytes_ + 1, 2 * read.count);
    ARROW_RETURN_NOT_OK(use(next, read));
  }
  return Status::OK();
}

Result<arrow::ArrayVector> BatchReader::ReadAll(const RowSet& rows, int64_t max_bytes) const {
  ReadContext context{.allowance = Allowance(max_bytes)};
  std::vector<std::unique_ptr<FieldRead>> reads;
  std::vector<FieldRead*> unscheduled;
  for (const auto& field : fields_) {
    unscheduled.push_back(reads.emplace_back(field->Start(rows)).get());
  }
  while (!unscheduled.empty()) {
    for (FieldRead* read : std::exchange(unscheduled, {})) {
      ARROW_ASSIGN_OR_RAISE(const bool done, read->Schedule(context));
      if (!done) unscheduled.push_back(read);
    }
    ARROW_RETURN_NOT_OK(context.plan.Run());
  }
  arrow::ArrayVector arrays;
  for (auto& read : reads) {
    ARROW_ASSIGN_OR_RAISE(const auto data, read->Decode(context.allowance));
    arrays.push_back(arrow::MakeArray(data));
    read.reset();
  }
  return arrays;
}

}  // namespace pennon::file
