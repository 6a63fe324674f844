#pragma once

#include "file/file_writer.h"
#include "io/uncommitted_files.h"
#include "table/read/stored_rows.h"
#include "table/storage.h"

namespace pennon::table {

/// What all the data files of one operation share.
struct DataSettings {
  Storage storage;
  /// Top-level fields, with the ids that the files will list.
  std::vector<file::Field> fields;
  file::WriterOptions options;
  /// Where the files go, if not into `storage`; and what their names start with.
  std::optional<Storage> home;
  std::string prefix;
  /// Set if the files go under one of the table's other base paths.
  std::optional<uint32_t> base_id;
};

/// The one way in which values become a data file, for a new fragment or an existing one. Not
/// thread-safe. After a failure, only destruction is valid.
class DataWriter {
 public:
  /// For a new fragment. `files` owns the file from before it exists.
  static Result<DataWriter> Create(const DataSettings& settings, io::UncommittedFiles& files);

  /// For `fragment`. The rows that are not written keep their values if `keep`, and else are null.
  static Result<DataWriter> CreateFor(const Fragment& fragment, bool keep,
                                      const DataSettings& settings, io::UncommittedFiles& files);

  /// `rows` come after all earlier ones. `values` has a row for each, and the fields by name; they
  /// are cast safely, and not used after the call, unless the options say that they stay.
  Status Write(const RowSet& rows, const arrow::RecordBatch& values);

  /// Appends `rows` of another fragment, copying encoded bytes where it can. `columns` are what
  /// `OpenForCopying` gives for that fragment and this file's fields.
  Status Carry(const Fragment& source, const file::ColumnMap& columns, const RowSet& rows);

  /// As `Write`, with the rows `from` of a file that has the same fields. Long runs are copied as
  /// encoded bytes.
  Status Copy(const RowSet& rows, const StoredRows& source, const RowSet& from);

  /// Stores bytes that Lance ignores, as the file's next global buffer.
  Status Attach(Bytes bytes) { return file_->sink().AddGlobalBuffer(bytes).status(); }

  /// For new columns, which are numbered from 0: the id that the file's own schema gives each
  /// number.
  void SetStoredIds(std::span<const int32_t> ids) { file_->SetStoredIds(ids); }

  /// The rows up to the last one written.
  int64_t rows() const { return file_->rows(); }
  /// The bytes that have reached the file.
  int64_t size() const { return file_->sink().size(); }

  /// Makes a durable file of `rows` rows.
  Result<DataFile> Finish(int64_t rows);

 private:
  static Result<DataWriter> Create(const DataSettings& settings, file::Base base,
                                   io::UncommittedFiles& files);

  DataFile entry_;
  std::unique_ptr<file::FileWriter> file_;
};

/// Removes a file that a `DataWriter` made, and that will not be committed after all.
Status DiscardDataFile(const Storage& storage, const DataFile& file, io::UncommittedFiles& files);

Status CheckBlobOptions(const BlobOptions& options);

/// Refuses names that Lance reserves or cannot address.
Status CheckNewColumnNames(std::span<const file::Field> fields);

}  // namespace pennon::table
