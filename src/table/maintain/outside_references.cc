#include "table/maintain/outside_references.h"

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "base/task.h"
#include "file/blob/descriptor.h"
#include "table/external_blobs.h"
#include "table/read/fragment_files.h"

namespace pennon::table {
namespace {

/// Some files and the folders above them, and which of those a reference has named. Thread-safe.
class Suspects {
 public:
  explicit Suspects(const OutsideReferences::Paths& files) {
    for (const std::string& file : files) {
      for (std::string_view path = file; !path.empty(); path = Parent(path)) paths_.insert(path);
    }
  }

  /// Marks each path that `path` ends with, by whole components.
  void MarkEndsOf(std::string_view path) {
    while (true) {
      if (const auto found = paths_.find(path); found != paths_.end()) {
        const std::lock_guard lock(mutex_);
        marked_.insert(*found);
      }
      const size_t slash = path.find('/');
      if (slash == std::string_view::npos) return;
      path.remove_prefix(slash + 1);
    }
  }

  void MarkUri(const std::string& uri) {
    for (const std::string& path : PathsOfUri(uri)) MarkEndsOf(path);
  }

  /// Whether the file or a folder above it is marked. Call it once the marking is over.
  bool IsMarked(std::string_view path) const {
    while (!path.empty() && !marked_.contains(path)) path = Parent(path);
    return !path.empty();
  }

 private:
  static std::string_view Parent(std::string_view path) {
    const size_t slash = path.rfind('/');
    return path.substr(0, slash == std::string_view::npos ? 0 : slash);
  }

  std::unordered_set<std::string_view> paths_;
  std::mutex mutex_;
  std::unordered_set<std::string_view> marked_;
};

/// Deleted rows count too, so that one reading serves all the versions that have the column.
Status MarkExternalBlobs(const Storage& storage, const FragmentEntry& entry,
                         const file::Field& field, Suspects& suspects) {
  ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
  ARROW_ASSIGN_OR_RAISE(const auto columns, OpenColumns(storage, fragment, {&field, 1}));
  Status status;
  const auto mark = [&](const file::ColumnSource& source, const file::BlobDescriptor& blob) {
    if (blob.is_managed()) suspects.MarkEndsOf(blob.uri);
    if (blob.kind != file::BlobDescriptor::Kind::kExternal) return;
    const Result<std::string> uri = source.externals->UriOf({blob.id, blob.uri});
    status &= uri.status();
    if (uri.ok()) suspects.MarkUri(*uri);
  };
  const int64_t rows = fragment.physical_rows;
  ARROW_RETURN_NOT_OK(file::VisitBlobs(field, columns, rows, RowSet({0, rows}), mark));
  return status;
}

bool CanHoldExternalBlobs(const file::Field& field) {
  return field.is_blob() ? file::FormOf(field) == file::BlobForm::kValues
                         : std::ranges::any_of(field.children, CanHoldExternalBlobs);
}

}  // namespace

Status OutsideReferences::Add(const Snapshot& snapshot) {
  const Manifest& manifest = snapshot.manifest();
  // The same descriptors name other objects under other bases.
  std::string setting = snapshot.storage().root().name();
  for (const BasePath& base : manifest.bases) {
    bases_.insert(base.path);
    setting += base.Serialize();
  }
  std::vector<std::pair<std::shared_ptr<const file::Field>, FieldIds>> blob_fields;
  for (const file::Field& field : manifest.schema.fields) {
    if (!CanHoldExternalBlobs(field)) continue;
    blob_fields.emplace_back(std::make_shared<file::Field>(field), IdsOf({&field, 1}));
  }
  if (blob_fields.empty()) return Status::OK();
  for (const FragmentEntry& entry : manifest.fragments) {
    ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
    for (const DataFile& file : fragment.files) {
      if (!file.base_id && file.path.find('/') == std::string::npos) continue;
      sidecar_folders_.insert(std::filesystem::path(file.path).stem());
    }
    for (const auto& [field, ids] : blob_fields) {
      const auto [place, added] = columns_.try_emplace(fragment.Signature(ids) + setting);
      // A new entry, since this one would keep its whole manifest in memory.
      if (added) place->second = {snapshot.storage(), FragmentEntry(fragment), field};
    }
  }
  return Status::OK();
}

Result<OutsideReferences::Paths> OutsideReferences::FindAmong(const Paths& files,
                                                              const StopCheck& stop) const {
  if (files.empty()) return files;
  Suspects suspects(files);
  for (const std::string& base : bases_) suspects.MarkUri(base);
  for (const std::string& folder : sidecar_folders_) suspects.MarkEndsOf(folder);
  std::vector<const BlobColumn*> columns;
  for (const auto& [key, column] : columns_) columns.push_back(&column);
  constexpr int kAtOnce = 8;
  ARROW_RETURN_NOT_OK(ParallelFor(Threads::kWaiting, std::ssize(columns), kAtOnce, [&](int64_t i) {
    ARROW_RETURN_NOT_OK(stop.Poll());
    const auto& [storage, fragment, field] = *columns[i];
    return In(MarkExternalBlobs(storage, fragment, *field, suspects),
              "looking for the external and managed blobs of '", field->name, "'");
  }));
  Paths referred;
  for (const std::string& file : files) {
    if (suspects.IsMarked(file)) referred.insert(file);
  }
  return referred;
}

}  // namespace pennon::table
