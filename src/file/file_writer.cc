#include "file/file_writer.h"

#include "file/formats.h"

namespace pennon::file {

Result<std::unique_ptr<FileWriter>> FileWriter::Create(const io::Location& location, Schema schema,
                                                       const WriterOptions& options, Base base) {
  ARROW_RETURN_NOT_OK(CheckStorable(schema.fields, options.version));
  ARROW_ASSIGN_OR_RAISE(auto file, options.replace ? location.store->CreateOver(location.path)
                                                   : location.store->Create(location.path));
  std::unique_ptr<FileWriter> writer(
      new FileWriter(std::move(file), std::move(schema), options, std::move(base)));
  for (const Field& field : writer->schema().fields) {
    ARROW_ASSIGN_OR_RAISE(
        writer->fields_.emplace_back(),
        FormatOf(options.version).make_writer(field, writer->base_, writer->sink_));
  }
  return writer;
}

FileWriter::FileWriter(std::unique_ptr<io::WritableFile> file, Schema schema,
                       const WriterOptions& options, Base base)
    : descriptor_{std::move(schema)},
      base_(std::move(base)),
      sink_(std::move(file), options,
            std::ssize(ColumnIds(descriptor_.schema.fields, options.version))) {}

Status FileWriter::Write(const RowSet& rows, const arrow::ArrayVector& values) {
  if (rows.empty()) return Status::OK();
  if (rows.bounds().begin < descriptor_.rows) return Status::Invalid("rows came out of order");
  for (size_t i = 0; i < fields_.size(); ++i) {
    ARROW_RETURN_NOT_OK(fields_[i]->Write(rows, values[i]));
  }
  descriptor_.rows = rows.bounds().end;
  return Status::OK();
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
