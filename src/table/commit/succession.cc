#include "table/commit/succession.h"

#include <algorithm>

#include "base/random.h"
#include "file/row_hashes.h"
#include "table/catalog/managed.h"
#include "table/commit/traces.h"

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

/// As long as the last group of a UUID.
std::string MarkOf(const Snapshot& version) {
  return file::SpellHash(file::HashOf(version.manifest().transaction_file)).substr(0, 12);
}

/// Whether a transaction was made on this version, or would have left nothing of it anyway.
bool VouchesFor(const Transaction& transaction, const Snapshot& version) {
  return transaction.uuid.ends_with(MarkOf(version)) ||
         transaction.operation == Operation::kOverwrite ||
         transaction.operation == Operation::kRestore;
}

Result<Succession> SuccessionBefore(const Snapshot& made, const Snapshot& later,
                                    const Inherits& inherits) {
  ARROW_ASSIGN_OR_RAISE(const bool inherited, inherits(later));
  if (inherited) return Succession::kInLine;
  // A gap before or after the version shows that a cleanup has been here.
  bool plausible = false;
  ARROW_ASSIGN_OR_RAISE(const auto transaction, later.ReadTransaction());
  if (transaction && later.version() == made.version() + 1) {
    if (VouchesFor(*transaction, made)) return Succession::kInLine;
    ARROW_ASSIGN_OR_RAISE(const auto parent,
                          made.version() > 1
                              ? made.AtIfPresent(made.version() - 1)
                              : std::optional(Snapshot(made.storage(), made.naming(), {})));
    if (parent)
      ARROW_RETURN_NOT_OK(KeepsChanges(*parent, made, later, *transaction).Value(&plausible));
  }
  ARROW_ASSIGN_OR_RAISE(const auto own_time, StoredAt(made, made.version()));
  ARROW_ASSIGN_OR_RAISE(const auto later_time, StoredAt(made, later.version()));
  const bool came_first = own_time && later_time && *later_time < *own_time;
  // Neither the contents nor the store's clock decide alone.
  if (plausible != came_first) return plausible ? Succession::kInLine : Succession::kBehind;
  return Succession::kUnknown;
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

std::string UuidOfSuccessor(const Snapshot& parent) {
  const std::string mark = MarkOf(parent);
  std::string uuid = RandomUuid();
  return uuid.replace(uuid.size() - mark.size(), mark.size(), mark);
}

}  // namespace pennon::table
