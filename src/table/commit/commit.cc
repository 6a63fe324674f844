#include "table/commit/commit.h"

#include <thread>

#include "base/random.h"
#include "io/file_ops.h"
#include "table/catalog/managed.h"
#include "table/commit/invariants.h"
#include "table/commit/succession.h"
#include "table/commit/traces.h"

namespace pennon::table {
namespace {

using std::chrono::microseconds;
using std::chrono::steady_clock;

/// Losing a race means that another writer made progress, so patience is cheap.
constexpr int kMostRaces = 500;

/// A table that was deleted and made anew has the old version numbers, but other transactions.
Status CheckSameTable(const Snapshot& known) {
  const std::string& name = known.manifest().transaction_file;
  if (name.empty()) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const io::Location record,
                        known.storage().Resolve({}, kTransactionsDirectory, name));
  Status status = record.store->Stat(record.path).status();
  if (!io::IsNotFound(status)) return status;
  const Result<Snapshot> again = known.At(known.version());
  if (io::IsNotFound(again.status())) return Status::OK();  // Cleaned up.
  ARROW_RETURN_NOT_OK(again);
  if (again->manifest().transaction_file == name) return Status::OK();
  return CommitConflict("the table was deleted and made anew meanwhile");
}

/// The latest version, unless `known` is of another table that once had this place.
Result<Snapshot> LatestOfSameTable(const Snapshot& known) {
  Snapshot latest;
  ARROW_RETURN_NOT_OK(io::Overlap(
      *known.storage().root().store,
      {[&] { return CheckSameTable(known); }, [&] { return known.Latest().Value(&latest); }}));
  return latest;
}

Status CheckPresent(io::UncommittedFiles& files) {
  ARROW_ASSIGN_OR_RAISE(const auto missing, files.FindMissing());
  if (missing.empty()) return Status::OK();
  return In(io::NotFound(missing[0].name()), "a new file was removed before its commit");
}

void WriteHint(const Snapshot& snapshot) {
  if (snapshot.storage().remote()) return;
  const io::Location hint =
      snapshot.storage().root() / kVersionsDirectory / "latest_version_hint.json";
  const std::string content = "{\"version\":" + std::to_string(snapshot.version()) + "}";
  ARROW_UNUSED(
      hint.store->Replace(hint.path, AsBytes(content), false));  // A stale one is harmless.
}

/// Nothing if another writer took the version.
Result<std::optional<Snapshot>> TryCommit(const Snapshot& head, int64_t version, Change change,
                                          io::UncommittedFiles& files) {
  const Storage& storage = head.storage();
  const Transaction transaction{head.version(), UuidOfSuccessor(head), std::move(change.properties),
                                change.operation, std::move(change.body)};
  Manifest& manifest = change.manifest;
  manifest.version = version;
  manifest.timestamp = std::chrono::system_clock::now();
  manifest.transaction = transaction.Serialize();
  manifest.transaction_file = transaction.FileName();

  if (change.announce) ARROW_RETURN_NOT_OK(change.announce(manifest.transaction_file));

  // Older writers look only for the file, and newer ones prefer the inline copy.
  const io::Location record = storage.root() / kTransactionsDirectory / manifest.transaction_file;
  files.Track(record);
  ARROW_RETURN_NOT_OK(
      io::Overlap(*record.store, {[&] { return change.confirm ? change.confirm() : Status::OK(); },
                                  [&] { return record.WriteAll(manifest.transaction); }}));
  const std::string content = manifest.Serialize();
  files.Release();
  const Result<bool> landed =
      IsManaged(storage)
          ? PublishManaged(head, content)
          : io::CreateOnce(ManifestLocation(storage, head.naming(), manifest.version), content);
  if (landed.ok() && *landed) return Snapshot(storage, head.naming(), std::move(manifest));
  if (landed.ok() || KindOf(landed.status()) != ErrorKind::kCommitUnknown) files.Reclaim();
  ARROW_RETURN_NOT_OK(landed);
  files.Discard(record);
  return std::nullopt;
}

/// Fails unless the table's history runs through the version. A version in doubt stays, since
/// removing a good one would free its number for a slow writer.
Status CheckInLine(const Snapshot& parent, const Snapshot& made) {
  const Inherits inherits = std::bind_front(NamesNewFiles, parent, made);
  Result<bool> in_line = IsInLine(made, inherits);
  if (!in_line.ok()) in_line = IsInLine(made, inherits);
  if (!in_line.ok()) {
    return CommitUnknown("version ", made.version(),
                         " was written, but could not be confirmed: ", in_line.status().message());
  }
  if (*in_line) return Status::OK();
  return CommitUnknown("version ", made.version(),
                       " was written, but its changes do not show in the next. Another writer "
                       "has replaced them at once, or has overtaken the commit with a cleanup");
}

}  // namespace

Result<Snapshot> Commit(Snapshot known, const Derive& derive, io::UncommittedFiles& files,
                        const StopCheck& stop) {
  for (int race = 0; race < kMostRaces; ++race) {
    const steady_clock::time_point start = steady_clock::now();
    ARROW_ASSIGN_OR_RAISE(known, race == 0 ? LatestOfSameTable(known) : known.Latest());
    // Not `known.CheckWritable()`, which also refuses a schema that this change may repair.
    ARROW_RETURN_NOT_OK(known.storage().root().store->CheckWritable());
    ARROW_RETURN_NOT_OK(known.manifest().CheckWritable());
    ARROW_ASSIGN_OR_RAISE(std::optional<Change> change, derive(known));
    if (!change) return known;
    ARROW_RETURN_NOT_OK(CheckNextManifest(known.manifest(), change->manifest, change->operation));
    ARROW_RETURN_NOT_OK(stop.Poll());
    if (race == 0) ARROW_RETURN_NOT_OK(CheckPresent(files));
    ARROW_ASSIGN_OR_RAISE(auto committed,
                          TryCommit(known, known.version() + 1, *std::move(change), files));
    if (committed) {
      ARROW_RETURN_NOT_OK(CheckInLine(known, *committed));
      WriteHint(*committed);
      return *std::move(committed);
    }
    // Waiting a random number of attempts' time spreads the rivals out.
    const auto attempt = std::chrono::duration_cast<microseconds>(steady_clock::now() - start);
    const microseconds longest = std::min(attempt * std::min(race + 1, 8), microseconds(500'000));
    std::this_thread::sleep_for(microseconds(RandomNumber() % (longest.count() + 1)));
  }
  return CommitConflict("other writers got in first ", kMostRaces, " times");
}

Result<Snapshot> CommitClone(const Snapshot& parent, const Storage& folder, Change change) {
  ARROW_RETURN_NOT_OK(CheckNextManifest(parent.manifest(), change.manifest, change.operation));
  io::UncommittedFiles files;
  const Snapshot start(folder, parent.naming(), parent.manifest());
  ARROW_ASSIGN_OR_RAISE(auto first, TryCommit(start, start.version(), std::move(change), files));
  if (!first) return CommitConflict("another writer made ", folder.root().name(), " first");
  WriteHint(*first);
  return *std::move(first);
}

}  // namespace pennon::table
