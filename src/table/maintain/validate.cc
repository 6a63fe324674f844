#include "table/maintain/validate.h"

#include <algorithm>

#include "base/task.h"
#include "file/blob/extents.h"
#include "table/commit/indices.h"
#include "table/commit/invariants.h"
#include "table/computed/definition.h"
#include "table/read/fragment_reader.h"

namespace pennon::table {
namespace {

Status CheckSidecars(const Storage& storage, const Fragment& fragment, const file::Field& field,
                     const RowSet& rows) {
  ARROW_ASSIGN_OR_RAISE(const auto columns, OpenColumns(storage, fragment, {&field, 1}));
  const auto is_own = [](const file::BlobDescriptor& blob) {
    return blob.in_sidecar() || (blob.is_managed() && blob.size > 0);
  };
  ARROW_ASSIGN_OR_RAISE(const auto uses,
                        file::MeasureUses(field, columns, fragment.physical_rows, rows, is_own));
  for (const auto& [name, use] : uses) {
    if (use.object_size < use.end) return Corrupt(name, " is cut short");
  }
  return Status::OK();
}

/// Also gives the stable ids of its live rows.
Result<RowSequence> ValidateFragment(const Snapshot& snapshot, const Projection& all,
                                     const FragmentEntry& entry) {
  const Storage& storage = snapshot.storage();
  ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
  for (const DataFile& file : fragment.files) {
    ARROW_ASSIGN_OR_RAISE(const io::Location place, storage.Resolve(file));
    ARROW_ASSIGN_OR_RAISE(const io::FileStatus status, place.store->Stat(place.path));
    if (file.size != 0 && file.size != status.size) {
      return Corrupt(place.name(), " has ", status.size, " bytes, but the manifest says ",
                     file.size);
    }
  }
  ARROW_RETURN_NOT_OK(FragmentReader::Open(storage, fragment, all));
  ARROW_ASSIGN_OR_RAISE(const auto deleted, ReadDeletions(storage, fragment));
  const RowSet live = deleted->Complement({0, fragment.physical_rows});
  for (const file::Field& field : snapshot.schema().fields) {
    if (file::HasBlobs(field)) ARROW_RETURN_NOT_OK(CheckSidecars(storage, fragment, field, live));
  }
  RowSequence live_ids = RowSequence::Ids();
  if (!snapshot.manifest().stable_row_ids()) return live_ids;
  ARROW_RETURN_NOT_OK(ReadRowVersions(storage, fragment, Lineage::kUpdatedAt));
  ARROW_RETURN_NOT_OK(ReadRowVersions(storage, fragment, Lineage::kCreatedAt));
  ARROW_ASSIGN_OR_RAISE(const RowSequence ids, ReadRowIds(storage, fragment));
  for (const Range rows : live.ranges()) live_ids.Append(ids, rows);
  return live_ids;
}

}  // namespace

Status Validate(const Snapshot& snapshot, const StopCheck& stop) {
  const Manifest& manifest = snapshot.manifest();
  ARROW_RETURN_NOT_OK(In(CheckStoredManifest(manifest), snapshot.storage().root().name()));
  ARROW_RETURN_NOT_OK(IndexCoverage(snapshot.storage(), manifest));
  ARROW_ASSIGN_OR_RAISE(const Projection all,
                        Projection::Of(manifest.schema, {.columns = NamesOf(manifest.schema)}));
  std::mutex mutex;
  std::vector<RowSequence::Run> runs;
  constexpr int kAtOnce = 8;
  ARROW_RETURN_NOT_OK(
      ParallelFor(Threads::kWaiting, std::ssize(manifest.fragments), kAtOnce, [&](int64_t i) {
        ARROW_RETURN_NOT_OK(stop.Poll());
        ARROW_ASSIGN_OR_RAISE(const RowSequence ids,
                              ValidateFragment(snapshot, all, manifest.fragments[i]));
        const std::lock_guard lock(mutex);
        runs.insert(runs.end(), ids.runs().begin(), ids.runs().end());
        return Status::OK();
      }));
  std::ranges::sort(runs, {}, &RowSequence::Run::first);
  uint64_t unused = 0;
  for (const auto& [rows, first] : runs) {
    if (first < unused)
      return Corrupt(snapshot.storage().root().name(), ": two rows have the id ", first);
    unused = first + rows.size();
  }
  if (unused <= manifest.next_row_id) return Status::OK();
  return Corrupt(snapshot.storage().root().name(), ": the row id ", unused - 1,
                 " would be given out again");
}

}  // namespace pennon::table
