// `Dataset`: blobs, and the base paths of external ones.

#include <algorithm>

#include "api/guard.h"
#include "io/read_plan.h"
#include "pennon/dataset.h"
#include "table/commit/row_changes.h"
#include "table/external_blobs.h"
#include "table/read/blob_take.h"
#include "table/read/take.h"

namespace pennon {

int64_t BlobFile::size() const { return place_->bytes.size(); }

Result<int64_t> BlobFile::ReadAt(int64_t position, std::span<uint8_t> into) const {
  if (position < 0) return Status::Invalid("a position in a blob cannot be negative");
  if (position >= size()) return 0;
  into = into.first(std::min(std::ssize(into), size() - position));
  io::ReadPlan plan;
  plan.Add(*place_->file, place_->bytes.begin + position, into);
  ARROW_RETURN_NOT_OK(Guarded([&] { return plan.Run(); }));
  return std::ssize(into);
}

Result<std::vector<std::optional<BlobFile>>> Dataset::TakeBlobs(const std::string& column,
                                                                const RowSelection& rows) const {
  return Guarded([&]() -> Result<std::vector<std::optional<BlobFile>>> {
    ARROW_ASSIGN_OR_RAISE(const auto addresses, table::AddressesOf(*snapshot_, rows));
    ARROW_ASSIGN_OR_RAISE(const auto places, table::LocateBlobs(*snapshot_, column, addresses));
    std::vector<std::optional<BlobFile>> files(places.size());
    for (size_t i = 0; i < places.size(); ++i) {
      if (!places[i].file) continue;
      BlobFile file;
      file.place_ = std::make_shared<table::BlobPlace>(places[i]);
      files[i] = std::move(file);
    }
    return files;
  });
}

Result<std::shared_ptr<arrow::Table>> Dataset::ReadBlobs(const std::string& column,
                                                         const RowSelection& rows) const {
  return Guarded([&]() -> Result<std::shared_ptr<arrow::Table>> {
    ARROW_ASSIGN_OR_RAISE(const auto addresses, table::AddressesOf(*snapshot_, rows));
    return table::ReadBlobs(*snapshot_, column, addresses);
  });
}

Result<Dataset> Dataset::AddBases(std::span<const DatasetBasePath> bases) const {
  const auto derive = [&](const table::Snapshot& head) -> Result<std::optional<table::Change>> {
    if (bases.empty()) return std::nullopt;
    ARROW_ASSIGN_OR_RAISE(const auto added, table::NewBases(head.manifest().bases, bases));
    return table::AddBases(head, added);
  };
  io::UncommittedFiles files;
  return Of(Guarded([&] { return table::Commit(*snapshot_, derive, files); }));
}

}  // namespace pennon
