#include "table/read/blob_take.h"

#include <arrow/array.h>
#include <arrow/table.h>

#include "file/blob/extents.h"
#include "table/read/fragment_files.h"
#include "table/read/take.h"

namespace pennon::table {
namespace {

Result<const file::Field*> FindBlobField(const file::Schema& schema, const std::string& column) {
  ARROW_ASSIGN_OR_RAISE(const auto paths, ResolveColumns(schema, {&column, 1}));
  const file::Field* field = nullptr;
  for (const std::string& name : paths[0]) {
    field = file::FindByName(field ? field->children : schema.fields, name);
    if (field == nullptr) break;
  }
  if (field != nullptr && field->is_blob()) return field;
  return Status::Invalid("'", column, "' is not a blob column");
}

}  // namespace

Result<std::vector<BlobPlace>> LocateBlobs(const Snapshot& snapshot, const std::string& column,
                                           std::span<const int64_t> addresses) {
  ARROW_ASSIGN_OR_RAISE(const file::Field* field, FindBlobField(snapshot.schema(), column));
  ARROW_ASSIGN_OR_RAISE(const auto projection,
                        Projection::Of(snapshot.schema(), {.columns = std::vector{column}}));
  ARROW_ASSIGN_OR_RAISE(const auto taken, Take(snapshot, projection, addresses));
  file::BlobDescriptors blobs;
  for (const auto& chunk : taken->column(0)->chunks()) {
    RowSet valid;
    for (int64_t i = 0; i < chunk->length(); ++i) valid.Add({i, i + (chunk->IsValid(i) ? 1 : 0)});
    ARROW_ASSIGN_OR_RAISE(const auto some, In(file::ParseDescriptors(*chunk->data(), valid),
                                              snapshot.storage().root().name()));
    blobs.insert(blobs.end(), some.begin(), some.end());
  }

  // A fragment at a time, so that few files are open.
  std::map<int64_t, std::vector<size_t>> by_fragment;
  for (size_t i = 0; i < blobs.size(); ++i) {
    if (blobs[i]) by_fragment[SplitAddress(addresses[i]).first].push_back(i);
  }
  std::vector<BlobPlace> places(blobs.size());
  for (const auto& [id, indices] : by_fragment) {
    ARROW_ASSIGN_OR_RAISE(const Fragment fragment, snapshot.manifest().FindFragment(id)->Parse());
    ARROW_ASSIGN_OR_RAISE(const auto columns,
                          OpenColumns(snapshot.storage(), fragment, {field, 1}));
    file::BlobExtents extents;
    for (const size_t i : indices) {
      ARROW_RETURN_NOT_OK(
          extents.Add(columns.at(field->id), *blobs[i], SplitAddress(addresses[i]).second));
    }
    ARROW_RETURN_NOT_OK(extents.Measure());
    for (size_t i = 0; i < indices.size(); ++i) {
      places[indices[i]] = {extents[i].object->file, extents[i].bytes};
    }
  }
  return places;
}

Result<std::shared_ptr<arrow::Table>> ReadBlobs(const Snapshot& snapshot, const std::string& column,
                                                std::span<const int64_t> addresses) {
  ARROW_RETURN_NOT_OK(FindBlobField(snapshot.schema(), column));
  const ScanOptions options{.columns = std::vector{std::string(kRowAddress), column},
                            .blob_handling = BlobHandling::kBytes};
  ARROW_ASSIGN_OR_RAISE(const auto projection, Projection::Of(snapshot.schema(), options));
  return Take(snapshot, projection, addresses);
}

}  // namespace pennon::table
