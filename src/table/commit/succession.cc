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

/// For the very next version. It goes by contents, which a rival's version could match by chance.
Result<bool> SeemsBuiltOn(const Snapshot& made, const Snapshot& next,
                          const Transaction& transaction) {
  ARROW_ASSIGN_OR_RAISE(const auto parent,
                        made.version() > 1
                            ? made.AtIfPresent(made.version() - 1)
                            : std::optional(Snapshot(made.storage(), made.naming(), {})));
  if (!parent) return false;  // A cleanup has been here.
  // These leave nothing of any version before them.
  if (transaction.operation == Operation::kOverwrite) return true;
  if (transaction.operation == Operation::kRestore) return true;
  return KeepsChanges(*parent, made, next, transaction);
}

Result<bool> LeadsTo(const Snapshot& made, const Snapshot& later, const Inherits& inherits) {
  ARROW_ASSIGN_OR_RAISE(const bool inherited, inherits(later));
  if (inherited) return true;
  ARROW_ASSIGN_OR_RAISE(const auto transaction, later.ReadTransaction());
  if (!transaction || later.version() != made.version() + 1) return false;
  if (transaction->uuid.ends_with(MarkOf(made))) return true;
  ARROW_ASSIGN_OR_RAISE(const bool plausible, SeemsBuiltOn(made, later, *transaction));
  if (!plausible) return false;
  ARROW_ASSIGN_OR_RAISE(const auto own_time, StoredAt(made, made.version()));
  ARROW_ASSIGN_OR_RAISE(const auto later_time, StoredAt(made, later.version()));
  return !own_time || !later_time || *own_time <= *later_time;
}

}  // namespace

Result<bool> IsInLine(const Snapshot& made, const Inherits& inherits) {
  if (IsManaged(made.storage())) return true;  // Its catalog orders the versions.
  ARROW_ASSIGN_OR_RAISE(VersionList list, ListLatestVersions(made.storage()));
  if (list.versions.empty() || list.versions.back() <= made.version()) return true;
  if (list.versions.front() > made.version()) {
    ARROW_ASSIGN_OR_RAISE(list, ListVersions(made.storage()));
  }
  // The nearest one has had the least time to lose what it inherited.
  for (auto next = std::ranges::upper_bound(list.versions, made.version());
       next != list.versions.end(); ++next) {
    ARROW_ASSIGN_OR_RAISE(const auto later, made.AtIfPresent(*next));
    if (later) return LeadsTo(made, *later, inherits);
  }
  ARROW_ASSIGN_OR_RAISE(const Snapshot latest, made.Latest());
  return LeadsTo(made, latest, inherits);
}

std::string UuidOfSuccessor(const Snapshot& parent) {
  const std::string mark = MarkOf(parent);
  std::string uuid = RandomUuid();
  return uuid.replace(uuid.size() - mark.size(), mark.size(), mark);
}

}  // namespace pennon::table
