// Writes and opens whole Lance files, below the public API.
#pragma once

#include <arrow/api.h>

#include "file/conform.h"
#include "file/file_writer.h"
#include "file/formats.h"

namespace pennon::test {

/// Returns the file's size.
inline Result<int64_t> WriteFile(const io::Location& place, const arrow::RecordBatch& rows,
                                 const file::WriterOptions& options = {}) {
  ARROW_ASSIGN_OR_RAISE(const file::Schema schema, file::Schema::FromArrow(*rows.schema()));
  ARROW_ASSIGN_OR_RAISE(const auto writer, file::FileWriter::Create(place, schema, options));
  ARROW_ASSIGN_OR_RAISE(const arrow::ArrayVector values, file::Conform(rows, writer->inputs()));
  ARROW_RETURN_NOT_OK(writer->Write(RowSet({0, rows.num_rows()}), values));
  return writer->Finish(rows.num_rows());
}

struct OpenFile {
  static Result<OpenFile> Open(const io::Location& place, int64_t cache_bytes = 64 << 20) {
    OpenFile open;
    ARROW_ASSIGN_OR_RAISE(open.reader,
                          file::FileReader::Open(place, {}, std::make_shared<Cache>(cache_bytes)));
    ARROW_ASSIGN_OR_RAISE(open.descriptor, open.reader->ReadDescriptor());
    for (const int32_t id : file::ColumnIds(open.fields(), open.reader->version())) {
      open.indices.emplace(id, open.indices.size());
    }
    return open;
  }

  const std::vector<file::Field>& fields() const { return descriptor.schema.fields; }
  int64_t rows() const { return descriptor.rows; }

  /// Loads the columns of some of the file's fields, or of parts of them.
  Result<file::ColumnMap> Load(std::span<const file::Field> wanted) const {
    file::ColumnMap columns;
    for (const int32_t id : file::ColumnIds(wanted, reader->version())) {
      columns[id] = {reader, indices.at(id)};
    }
    ARROW_RETURN_NOT_OK(file::LoadColumns(columns));
    return columns;
  }

  Result<file::BatchReader> ReaderOf(std::span<const file::Field> wanted) const {
    ARROW_ASSIGN_OR_RAISE(const file::ColumnMap columns, Load(wanted));
    return file::BatchReader::Make(wanted, columns, rows());
  }

  std::shared_ptr<const file::FileReader> reader;
  file::Descriptor descriptor;
  /// The column of each field that has one, by its id.
  std::unordered_map<int32_t, int32_t> indices;
};

}  // namespace pennon::test
