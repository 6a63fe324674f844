#include "file/file_writer.h"

#include "file/blob/form.h"
#include "file/blob/writer.h"
#include "file/formats.h"
#include "file/json.h"

namespace pennon::file {
namespace {

void Renumber(std::span<Field> fields, std::span<const int32_t> ids) {
  for (Field& field : fields) {
    if (field.id >= 0 && field.id < std::ssize(ids)) field.id = ids[field.id];
    Renumber(field.children, ids);
  }
}

}  // namespace

Result<std::unique_ptr<FileWriter>> FileWriter::Create(const io::Location& location, Schema schema,
                                                       const WriterOptions& options, Base base) {
  ARROW_RETURN_NOT_OK(CheckStorable(schema.fields, options.version));
  ARROW_ASSIGN_OR_RAISE(auto file, options.replace ? location.store->CreateOver(location.path)
                                                   : location.store->Create(location.path));
  std::unique_ptr<FileWriter> writer(
      new FileWriter(location, std::move(file), std::move(schema), options, std::move(base)));
  for (Field& field : writer->descriptor_.schema.fields) {
    const Field& input = writer->inputs_.emplace_back(WithBlobsAs(field, BlobForm::kValues));
    const Field binary = WithBinaryJson(field);
    field = AsInFileSchema(std::move(field));
    ARROW_ASSIGN_OR_RAISE(
        auto stored,
        HasBlobs(input)
            ? MakeBlobWriter(binary, writer->base_, writer->sink_, writer->sidecars_)
            : FormatOf(options.version).make_writer(binary, writer->base_, writer->sink_));
    writer->fields_.push_back(HasJson(input) ? MakeJsonWriter(input, std::move(stored))
                                             : std::move(stored));
  }
  return writer;
}

FileWriter::FileWriter(const io::Location& location, std::unique_ptr<io::WritableFile> file,
                       Schema schema, const WriterOptions& options, Base base)
    : descriptor_{std::move(schema)},
      base_(std::move(base)),
      sink_(std::move(file), options,
            std::ssize(ColumnIds(descriptor_.schema.fields, options.version))),
      // Blobs make no pages, so a pack and a dedicated file can use half of the pages' cache.
      sidecars_(location, options.sidecar_owner, sink_.options().cache_bytes / 4) {}

Status FileWriter::Write(const RowSet& rows, const arrow::ArrayVector& values) {
  if (rows.empty()) return Status::OK();
  if (rows.bounds().begin < descriptor_.rows) return Status::Invalid("rows came out of order");
  for (size_t i = 0; i < fields_.size(); ++i) {
    ARROW_RETURN_NOT_OK(fields_[i]->Write(rows, values[i]));
  }
  descriptor_.rows = rows.bounds().end;
  return Status::OK();
}

Status FileWriter::Carry(size_t field, const ColumnMap& columns, int64_t source_rows,
                         const RowSet& rows, int64_t first) {
  descriptor_.rows = std::max(descriptor_.rows, first + rows.size());
  ARROW_ASSIGN_OR_RAISE(const bool carried,
                        fields_[field]->Carry(columns, source_rows, rows, first));
  if (carried) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto reader,
                        BatchReader::Make({&inputs_[field], 1}, columns, source_rows));
  return reader.ReadEach(rows, sink_.page_bytes(), [&](const RowSet&, const SomeRows& read) {
    ARROW_RETURN_NOT_OK(sink_.Poll());
    first += read.count;
    return fields_[field]->Write(RowSet({first - read.count, first}), read.arrays[0]);
  });
}

void FileWriter::SetStoredIds(std::span<const int32_t> ids) {
  Renumber(descriptor_.schema.fields, ids);
}

Result<int64_t> FileWriter::Finish(int64_t rows) {
  if (rows < descriptor_.rows) {
    return Status::Invalid(descriptor_.rows, " rows were written to a file of ", rows);
  }
  descriptor_.rows = rows;
  for (const auto& field : fields_) ARROW_RETURN_NOT_OK(field->Finish(rows));
  return sink_.Finish(descriptor_);
}

}  // namespace pennon::file
