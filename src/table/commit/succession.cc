#include "table/commit/succession.h"

#include <algorithm>

#include "table/catalog/managed.h"
#include "table/refs.h"

namespace pennon::table {
namespace {

/// Nothing if a cleanup has removed the version.
Result<std::optional<std::chrono::system_clock::time_point>> StoredAt(const Snapshot& any,
                                                                      int64_t version) {
  const io::Location manifest = ManifestLocation(any.storage(), any.naming(), version);
  const Result<io::FileStatus> status = manifest.store->Stat(manifest.path);
  if (io::IsNotFound(status.status())) return std::nullopt;
  ARROW_RETURN_NOT_OK(status);
  return status->modified;
}

/// A cleanup that removes a version also removes the one before it, unless a ref keeps that.
Result<bool> MayHaveBeenCleanedUp(const Snapshot& made) {
  const int64_t parent = made.version() - 1;
  if (parent == 0) return false;  // Only the times can tell then.
  ARROW_ASSIGN_OR_RAISE(const auto stored, StoredAt(made, parent));
  if (!stored) return true;
  ARROW_ASSIGN_OR_RAISE(const Branch branch, Branch::Of(made));
  for (const auto list : {ListTags, ListBranches}) {
    ARROW_ASSIGN_OR_RAISE(const Refs refs, list(branch.table));
    for (const auto& [name, ref] : refs) {
      if (ref.version == parent && ref.branch == branch.name) return true;
    }
  }
  return false;
}

Result<Succession> SuccessionBefore(const Snapshot& made, const Snapshot& later,
                                    const Inherits& inherits) {
  ARROW_ASSIGN_OR_RAISE(const bool inherited, inherits(later));
  if (inherited) return Succession::kInLine;
  ARROW_ASSIGN_OR_RAISE(const auto own_time, StoredAt(made, made.version()));
  ARROW_ASSIGN_OR_RAISE(const auto later_time, StoredAt(made, later.version()));
  const bool younger = own_time && later_time && *later_time < *own_time;
  ARROW_ASSIGN_OR_RAISE(const bool cleaned_up, MayHaveBeenCleanedUp(made));
  if (cleaned_up) return younger ? Succession::kBehind : Succession::kUnknown;
  // A cleanup may be on its way to the parent.
  return younger ? Succession::kUnknown : Succession::kInLine;
}

Result<Fragment> FragmentOrNone(const Snapshot& version, int64_t id) {
  const FragmentEntry* entry = version.manifest().FindFragment(id);
  return entry != nullptr ? entry->Parse() : Fragment();
}

bool HasFile(const Fragment& fragment, const std::string& path) {
  return std::ranges::find(fragment.files, path, &DataFile::path) != fragment.files.end();
}

}  // namespace

Result<Succession> SuccessionOf(const Snapshot& made, const Inherits& inherits) {
  if (IsManaged(made.storage())) return Succession::kInLine;  // Its catalog orders the versions.
  ARROW_ASSIGN_OR_RAISE(VersionList list, ListLatestVersions(made.storage()));
  if (list.versions.empty() || list.versions.back() <= made.version()) return Succession::kInLine;
  if (list.versions.front() > made.version()) {
    ARROW_ASSIGN_OR_RAISE(list, ListVersions(made.storage()));
  }
  // The nearest one has had the least time to lose what it inherited.
  for (auto next = std::ranges::upper_bound(list.versions, made.version());
       next != list.versions.end(); ++next) {
    ARROW_ASSIGN_OR_RAISE(const auto later, made.AtIfPresent(*next));
    if (later) return SuccessionBefore(made, *later, inherits);
  }
  ARROW_ASSIGN_OR_RAISE(const Snapshot latest, made.Latest());
  return SuccessionBefore(made, latest, inherits);
}

Result<bool> NamesNewFiles(const Snapshot& parent, const Snapshot& made, const Snapshot& later) {
  // A later version that has kept none of the first few has hardly kept any.
  constexpr int kMostFragments = 64;
  int changed = 0;
  for (const FragmentEntry& entry : made.manifest().fragments) {
    const FragmentEntry* old = parent.manifest().FindFragment(entry.id());
    if (old != nullptr && old->bytes() == entry.bytes()) continue;
    if (++changed > kMostFragments) break;
    ARROW_ASSIGN_OR_RAISE(const Fragment before, FragmentOrNone(parent, entry.id()));
    ARROW_ASSIGN_OR_RAISE(const Fragment own, entry.Parse());
    ARROW_ASSIGN_OR_RAISE(const Fragment after, FragmentOrNone(later, entry.id()));
    if (own.deletions && own.deletions != before.deletions && own.deletions == after.deletions) {
      return true;
    }
    for (const DataFile& file : own.files) {
      if (HasFile(before, file.path)) continue;
      // A compaction's transaction lists the files that it replaces.
      const bool replaced = later.manifest().transaction.find(file.path) != std::string::npos;
      if (replaced || HasFile(after, file.path)) return true;
    }
  }
  return false;
}

}  // namespace pennon::table
