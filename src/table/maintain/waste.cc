#include "table/maintain/waste.h"

#include <algorithm>

#include "file/blob/extents.h"
#include "file/formats.h"
#include "table/read/fragment_files.h"

namespace pennon::table {
namespace {

struct Waste {
  double dead = 0;
  double total = 0;
};

/// Adds a data file's blobs: those of its dead columns, and whatever no live one uses of its
/// sidecars.
Status AddBlobWaste(const std::shared_ptr<const file::FileReader>& reader, const DataFile& entry,
                    const FieldIds& live, Waste& waste) {
  ARROW_ASSIGN_OR_RAISE(const file::Descriptor own, reader->ReadDescriptor());
  if (std::ranges::none_of(own.schema.fields, file::HasBlobs)) return Status::OK();
  file::ColumnMap columns;
  for (const int32_t id : file::ColumnIds(own.schema.fields, reader->version())) {
    columns.emplace(id, file::ColumnSource{reader, static_cast<int32_t>(columns.size())});
  }
  ARROW_RETURN_NOT_OK(file::LoadColumns(columns));
  std::set<int32_t> live_columns;
  for (size_t i = 0; i < std::min(entry.fields.size(), entry.columns.size()); ++i) {
    if (live.contains(entry.fields[i])) live_columns.insert(entry.columns[i]);
  }
  const auto count = [&](const file::ColumnSource& source, const file::BlobDescriptor& blob) {
    const bool used = live_columns.contains(source.index);
    if (blob.kind == file::BlobDescriptor::Kind::kInline && !used) waste.dead += double(blob.size);
    if (blob.in_sidecar() && used) waste.dead -= double(blob.size);
  };
  for (const file::Field& field : own.schema.fields) {
    if (!file::HasBlobs(field)) continue;
    ARROW_RETURN_NOT_OK(file::VisitBlobs(field, columns, own.rows, RowSet({0, own.rows}), count));
  }
  const io::Location folder = file::SidecarFolder(reader->location());
  ARROW_ASSIGN_OR_RAISE(const auto sidecars, folder.store->ListTree(folder.path));
  for (const io::TreeEntry& sidecar : sidecars) {
    waste.dead += double(sidecar.status.size);
    waste.total += double(sidecar.status.size);
  }
  return Status::OK();
}

}  // namespace

Result<double> DeadShare(const Storage& storage, const Fragment& fragment, const FieldIds& live,
                         const FieldIds& blobs) {
  Waste waste;
  const FieldIds spilled = fragment.SpilledFields();
  for (const DataFile& file : fragment.files) {
    file::ColumnMap dead;
    bool has_blobs = false;
    for (size_t i = 0; i < std::min(file.fields.size(), file.columns.size()); ++i) {
      has_blobs = has_blobs || blobs.contains(file.fields[i]);
      const int32_t id = file.fields[i];
      if (live.contains(id) || spilled.contains(id) || file.columns[i] < 0) continue;
      dead[file.columns[i]].index = file.columns[i];
    }
    if (dead.empty() && !has_blobs) {
      waste.total += double(file.size);
      continue;
    }
    ARROW_ASSIGN_OR_RAISE(const auto reader, OpenDataFile(storage, file));
    waste.total += double(reader->bytes().size());
    for (auto& [index, source] : dead) source.file = reader;
    ARROW_RETURN_NOT_OK(file::LoadColumns(dead));
    for (const auto& [index, source] : dead) waste.dead += double(source.column->stored_bytes());
    ARROW_RETURN_NOT_OK(AddBlobWaste(reader, file, live, waste));
  }
  return waste.dead / std::max(waste.total, 1.0);
}

}  // namespace pennon::table
