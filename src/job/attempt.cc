#include "job/attempt.h"

#include <algorithm>

#include "io/file_ops.h"
#include "job/checkpoint.h"
#include "job/stored_result.h"
#include "table/commit/commit.h"

namespace pennon::job {
namespace {

using table::JobFolder;
using table::Snapshot;

enum class Fate : uint8_t {
  kLanded,
  /// Unless its driver lives, and records another try.
  kLost,
  /// Its version is still free.
  kPending,
  kUnknown,
};

Result<std::vector<Attempt>> ReadAttempts(const JobFolder& folder) {
  ARROW_ASSIGN_OR_RAISE(const auto records, ReadRecords(folder, "attempts"));
  std::vector<Attempt> attempts;
  for (const std::string& record : records) {
    proto::Parser parser;
    const proto::Message root = parser.Parse(record);
    const auto fields = root.Ints<int32_t>(7);
    Attempt attempt{.name = std::string(root.Text(1)),
                    .version = root.Count(2),
                    .transaction_file = std::string(root.Text(3)),
                    .new_column = std::string(root.Text(5)),
                    .fragment_id = root.Count(6),
                    .fields = {fields.begin(), fields.end()},
                    .signature = std::string(root.Text(8))};
    ARROW_ASSIGN_OR_RAISE(attempt.result, ParseResult(root.Text(4)));
    ARROW_RETURN_NOT_OK(In(parser.Check("an attempt"), folder.home().root().name()));
    // Its name says what may be deleted.
    if (!attempt.name.starts_with(folder.record().nonce + "-")) {
      return Corrupt(folder.home().root().name(), " holds an attempt of another job");
    }
    attempts.push_back(std::move(attempt));
  }
  return attempts;
}

Result<Fate> FateOf(const Attempt& attempt, const Snapshot& head) {
  if (attempt.version == 0) return Fate::kLost;
  if (attempt.version > head.version()) return Fate::kPending;
  const Result<Snapshot> made = attempt.version == head.version() ? head : head.At(attempt.version);
  if (!io::IsNotFound(made.status())) {
    ARROW_RETURN_NOT_OK(made);
    return made->manifest().transaction_file == attempt.transaction_file ? Fate::kLanded
                                                                         : Fate::kLost;
  }
  for (const table::FragmentEntry& entry : head.manifest().fragments) {
    if (entry.bytes().find(attempt.name) != std::string_view::npos) return Fate::kLanded;
  }
  if (!attempt.new_column.empty()) {
    return file::FindByName(head.schema().fields, attempt.new_column) ? Fate::kUnknown
                                                                      : Fate::kLost;
  }
  const table::FragmentEntry* witness = head.manifest().FindFragment(attempt.fragment_id);
  if (witness == nullptr) return Fate::kUnknown;
  ARROW_ASSIGN_OR_RAISE(const table::Fragment fragment, witness->Parse());
  return fragment.Signature(attempt.fields) == attempt.signature ? Fate::kLost : Fate::kUnknown;
}

/// Takes the next version with a commit that changes nothing.
Result<Snapshot> ShutOut(const Snapshot& head) {
  io::UncommittedFiles none;
  const auto derive = [&](const Snapshot& now) -> Result<std::optional<table::Change>> {
    if (now.version() > head.version()) return std::nullopt;
    return table::Change{now.manifest(), table::Operation::kUpdateConfig};
  };
  return table::Commit(head, derive, none);
}

Status DeleteFilesOf(const Attempt& attempt, const table::Storage& storage) {
  const io::Location data = storage.root() / table::kDataDirectory;
  ARROW_ASSIGN_OR_RAISE(const auto entries, data.store->List(data.path));
  std::vector<io::Location> files;
  for (const auto& [name, directory] : entries) {
    if (!name.starts_with(attempt.name)) continue;
    if (directory) ARROW_RETURN_NOT_OK(io::DeleteTree(data / name));
    if (!directory) files.push_back(data / name);
  }
  if (!attempt.transaction_file.empty()) {
    ARROW_ASSIGN_OR_RAISE(files.emplace_back(), storage.Resolve({}, table::kTransactionsDirectory,
                                                                attempt.transaction_file));
  }
  return io::DeleteAll(files);
}

/// For a job that no driver will find open again.
Status Sweep(const JobFolder& folder, bool ended) {
  ARROW_ASSIGN_OR_RAISE(auto attempts, ReadAttempts(folder));
  if (attempts.empty()) return folder.DeleteFiles();
  ARROW_ASSIGN_OR_RAISE(Snapshot head, Snapshot::OpenLatestOrEmpty(folder.table()));
  for (const Attempt& attempt : attempts) {
    if (attempt.version > head.version() && !ended && head.version() > 0) {
      ARROW_ASSIGN_OR_RAISE(head, ShutOut(head));
    }
    ARROW_ASSIGN_OR_RAISE(const Fate fate, FateOf(attempt, head));
    // A version that is gone may have left files to tagged ones; cleanup knows.
    if (fate == Fate::kLost && (attempt.version == 0 || head.At(attempt.version).ok())) {
      ARROW_RETURN_NOT_OK(DeleteFilesOf(attempt, folder.table()));
    }
  }
  ARROW_RETURN_NOT_OK(
      io::DeleteSpentTemporaries(folder.table().root() / table::kVersionsDirectory));
  return folder.DeleteFiles();
}

/// Most callers can only ignore a failure, so a passing fault should not leave files behind.
Status Twice(const std::function<Status()>& work) { return work().ok() ? Status::OK() : work(); }

}  // namespace

Status Attempt::Record(const JobFolder& folder) const {
  proto::Writer out;
  out.Text(1, name).Int(2, version).Text(3, transaction_file).Sub(4, Serialize(result));
  out.Text(5, new_column).Int(6, fragment_id).Ints(7, fields).Text(8, signature);
  const io::Location place = folder.home().root() / "attempts" / name;
  return In(place.store->Replace(place.path, AsBytes(out.Finish()), true),
            "cannot write a checkpoint");
}

void Attempt::Withdraw(const JobFolder& folder) const {
  const io::Location place = folder.home().root() / "attempts" / name;
  ARROW_UNUSED(place.store->Delete(place.path));  // Or else the end of the job does it.
}

Result<std::optional<JobResult>> FindResult(const JobFolder& folder, const Snapshot& head) {
  // In this order, since the result is recorded before the attempts are removed.
  ARROW_ASSIGN_OR_RAISE(const auto attempts, ReadAttempts(folder));
  ARROW_ASSIGN_OR_RAISE(const auto recorded, folder.Recheck());
  if (recorded) return ParseResult(*recorded);
  const Attempt* doubtful = nullptr;
  for (const Attempt& attempt : attempts) {
    ARROW_ASSIGN_OR_RAISE(const Fate fate, FateOf(attempt, head));
    if (fate == Fate::kLanded) return attempt.result;
    if (fate == Fate::kUnknown) doubtful = &attempt;
  }
  if (doubtful == nullptr) return std::nullopt;
  return CommitUnknown("the job '", folder.id(), "' may have committed version ", doubtful->version,
                       ", which a cleanup has removed. Look at the table, and abort the job to "
                       "free its id");
}

Status Conclude(const JobFolder& folder, const JobResult& result) {
  return Twice([&] {
    ARROW_RETURN_NOT_OK(folder.named() ? folder.RecordResult(Serialize(result))
                                       : folder.DeleteRecord());
    return Sweep(folder, true);
  });
}

Status Abort(const JobFolder& folder) {
  return Twice([&] {
    ARROW_RETURN_NOT_OK(folder.DeleteRecord());
    return Sweep(folder, false);
  });
}

}  // namespace pennon::job
