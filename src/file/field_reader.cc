#include "file/field_reader.h"

#include <arrow/array/util.h>
#include <arrow/type.h>

#include "file/blob/descriptor.h"
#include "file/blob/reader.h"
#include "file/formats.h"
#include "file/json.h"

namespace pennon::file {

Result<ByteVector> FieldRead::Test(const ValueTest& test, Allowance& allowance) {
  ARROW_ASSIGN_OR_RAISE(const auto values, Decode(allowance));
  return test(values);
}

Result<std::unique_ptr<FieldReader>> FieldReader::Make(const Field& field, const ColumnMap& columns,
                                                       int64_t rows) {
  if (HasBlobs(field) &&
      (NeedsBlobBytes(field) || !field.type->Equals(WithStoredDescriptors(field, columns).type))) {
    return MakeBlobReader(field, columns, rows);
  }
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

template <typename T, typename Finish>
Result<T> BatchReader::Fitting(const RowSet& rows, int64_t max_bytes, const Finish& finish) const {
  RowSet fewer;
  for (const RowSet* tried = &rows;; tried = &fewer) {
    ReadContext context{.allowance = Allowance(
                            tried->size() > 1 ? max_bytes : Allowance::ForOneRow(stored_bytes_))};
    Result<Reads> reads = Fetch(*tried, context);
    Result<T> result =
        reads.ok() ? finish(*reads, tried->size(), context.allowance) : reads.status();
    if (!result.status().IsCapacityError()) return result;
    if (tried->size() <= 1) return Allowance::OneRowIsTooLarge(result.status());
    fewer = rows.Slice(0, tried->size() / 2);
  }
}

Result<SomeRows> BatchReader::Read(const RowSet& rows, int64_t max_bytes) const {
  const auto decode = [](Reads& reads, int64_t count, Allowance& allowance) -> Result<SomeRows> {
    SomeRows decoded{count};
    for (auto& read : reads) {
      ARROW_ASSIGN_OR_RAISE(const auto data, read->Decode(allowance));
      decoded.arrays.push_back(arrow::MakeArray(data));
      read.reset();
    }
    return decoded;
  };
  return Fitting<SomeRows>(rows, max_bytes, decode);
}

Result<ByteVector> BatchReader::Test(const RowSet& rows, int64_t max_bytes,
                                     const ValueTest& test) const {
  return Fitting<ByteVector>(rows, max_bytes, [&](Reads& reads, int64_t, Allowance& allowance) {
    return reads.front()->Test(test, allowance);
  });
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

Result<BatchReader::Reads> BatchReader::Fetch(const RowSet& rows, ReadContext& context) const {
  Reads reads;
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
  return reads;
}

}  // namespace pennon::file
