#include "table/write/data_writer.h"

#include <algorithm>
#include <numeric>

#include "base/random.h"
#include "file/blob/extents.h"
#include "file/conform.h"
#include "file/formats.h"
#include "table/external_blobs.h"
#include "table/format/row_numbers.h"
#include "table/read/fragment_files.h"

namespace pennon::table {

Result<DataWriter> DataWriter::Create(const DataSettings& settings, io::UncommittedFiles& files) {
  return Create(settings, {}, files);
}

Result<DataWriter> DataWriter::CreateFor(const Fragment& fragment, bool keep,
                                         const DataSettings& settings,
                                         io::UncommittedFiles& files) {
  ARROW_ASSIGN_OR_RAISE(const auto deleted, ReadDeletions(settings.storage, fragment));
  file::Base base{.rows = fragment.physical_rows, .deleted = *deleted};
  if (keep) {
    ARROW_ASSIGN_OR_RAISE(base.columns, OpenColumns(settings.storage, fragment, settings.fields));
  }
  return Create(settings, std::move(base), files);
}

Result<DataWriter> DataWriter::Create(const DataSettings& settings, file::Base base,
                                      io::UncommittedFiles& files) {
  const file::Version version = settings.options.version;
  DataWriter writer;
  DataFile& entry = writer.entry_;
  entry = {.path = settings.prefix + RandomUuid() + ".lance",
           .fields = file::ColumnIds(settings.fields, version),
           .major = 2,
           .minor = static_cast<uint32_t>(version),
           .base_id = settings.base_id};
  entry.columns.resize(entry.fields.size());
  std::iota(entry.columns.begin(), entry.columns.end(), 0);
  ARROW_ASSIGN_OR_RAISE(const io::Location place,
                        settings.home.value_or(settings.storage).Resolve(entry));
  files.Track(place);
  file::WriterOptions options = settings.options;
  options.externals = ExternalBlobsOf(settings.storage);
  options.sidecar_owner = &files;
  ARROW_ASSIGN_OR_RAISE(
      writer.file_, file::FileWriter::Create(place, {settings.fields}, options, std::move(base)));
  return writer;
}

Status DataWriter::Write(const RowSet& rows, const arrow::RecordBatch& values) {
  ARROW_ASSIGN_OR_RAISE(const auto arrays, file::Conform(values, file_->inputs()));
  return file_->Write(rows, arrays);
}

Status DataWriter::Carry(const Fragment& source, const file::ColumnMap& columns,
                         const RowSet& rows) {
  const int64_t first = file_->rows();
  for (size_t i = 0; i < file_->inputs().size(); ++i) {
    ARROW_RETURN_NOT_OK(file_->Carry(i, columns, source.physical_rows, rows, first));
  }
  return Status::OK();
}

Status DataWriter::Copy(const RowSet& rows, const StoredRows& source, const RowSet& from) {
  if (from.size() != rows.size() || from.bounds().end > source.rows()) {
    return Corrupt("a job's record names rows that its file lacks");
  }
  int64_t next = 0;
  int64_t next_source = 0;
  const auto take = [&](int64_t count) {
    RowSet some = from.From(next_source, count);
    if (count > 0) next_source = some.bounds().end;
    return some;
  };
  const auto decode = [&](int64_t count) {
    return source.reader().ReadEach(take(count), file_->sink().page_bytes(),
                                    [&](const RowSet&, const file::SomeRows& read) {
                                      ARROW_RETURN_NOT_OK(file_->sink().Poll());
                                      const RowSet some = rows.From(next, read.count);
                                      next = some.bounds().end;
                                      return file_->Write(some, read.arrays);
                                    });
  };
  int64_t waiting = 0;
  for (const Range run : rows.ranges()) {
    if (run.size() < CeilDiv(file::kWorthAPage, source.reader().row_bytes())) {
      waiting += run.size();
      continue;
    }
    ARROW_RETURN_NOT_OK(decode(std::exchange(waiting, 0)));
    const RowSet carried = take(run.size());
    for (size_t i = 0; i < file_->inputs().size(); ++i) {
      ARROW_RETURN_NOT_OK(file_->Carry(i, source.columns(), source.rows(), carried, run.begin));
    }
    next = run.end;
  }
  return decode(waiting);
}

Result<DataFile> DataWriter::Finish(int64_t rows) {
  ARROW_ASSIGN_OR_RAISE(entry_.size, file_->Finish(rows));
  entry_.sidecars = file_->sidecar_count();
  return entry_;
}

Status DiscardDataFile(const Storage& storage, const DataFile& file, io::UncommittedFiles& files) {
  ARROW_ASSIGN_OR_RAISE(const io::Location place, storage.Resolve(file));
  files.Discard(place);
  files.DiscardDirectory(file::SidecarFolder(place));
  return Status::OK();
}

Status CheckBlobOptions(const BlobOptions& options) {
  if (options.external_blob_mode != ExternalBlobMode::kIngest ||
      !options.allow_external_blob_outside_bases) {
    return Status::OK();
  }
  return Status::Invalid("allow_external_blob_outside_bases is for references, not for ingesting");
}

Status CheckNewColumnNames(std::span<const file::Field> fields) {
  for (const file::Field& field : fields) {
    if (std::ranges::count(kRowNumberNames, field.name) > 0) {
      return Status::Invalid("'", field.name, "' is a name that Lance reserves");
    }
    if (field.name.empty() || field.name.find_first_of(".`") != std::string::npos) {
      return Status::Invalid(
          "'", field.name,
          "' cannot name a column: Lance needs a name, and one without a dot or a backtick");
    }
  }
  return Status::OK();
}

}  // namespace pennon::table
