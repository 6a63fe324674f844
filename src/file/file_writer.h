#pragma once

#include "file/blob/sidecars.h"
#include "file/field_writer.h"

namespace pennon::file {

/// Writes one file, from values for any of its rows and a base for the others. Not thread-safe.
/// Destroying it before `Finish` has succeeded removes the file, and after a failure that is all
/// that is left to do.
class FileWriter {
 public:
  /// Checks the schema before it creates anything.
  static Result<std::unique_ptr<FileWriter>> Create(const io::Location& location, Schema schema,
                                                    const WriterOptions& options, Base base = {});
  FileWriter(const FileWriter&) = delete;
  FileWriter& operator=(const FileWriter&) = delete;
  ~FileWriter() { sink_.Abandon(); }

  /// `rows` come after all earlier ones. `values` has a conforming array for each of `inputs()`,
  /// whose buffers are not used after the call, unless the options say that they stay.
  Status Write(const RowSet& rows, const arrow::ArrayVector& values);

  /// Appends `rows` of one field from other files' loaded `columns`, which have `source_rows` rows,
  /// as the rows from `first`. Encoded bytes are copied where they can be.
  Status Carry(size_t field, const ColumnMap& columns, int64_t source_rows, const RowSet& rows,
               int64_t first);

  /// For fields that are numbered from 0: the id that the file's schema gives each number. Nothing
  /// else changes. Call it at most once.
  void SetStoredIds(std::span<const int32_t> ids);

  /// The rows up to the last one written.
  int64_t rows() const { return descriptor_.rows; }
  /// The fields, with blobs in the form of values.
  const std::vector<Field>& inputs() const { return inputs_; }
  int64_t sidecar_count() const { return sidecars_.count(); }
  Metadata& metadata() { return descriptor_.schema.metadata; }
  PageSink& sink() { return sink_; }

  /// Makes a durable file of `rows` rows, and returns its size.
  Result<int64_t> Finish(int64_t rows);

 private:
  FileWriter(const io::Location& location, std::unique_ptr<io::WritableFile> file, Schema schema,
             const WriterOptions& options, Base base);

  Descriptor descriptor_;
  std::vector<Field> inputs_;
  const Base base_;
  PageSink sink_;
  Sidecars sidecars_;
  std::vector<std::unique_ptr<FieldWriter>> fields_;
};

}  // namespace pennon::file
