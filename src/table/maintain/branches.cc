#include "table/maintain/branches.h"

#include <algorithm>

#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include "io/file_ops.h"
#include "table/catalog/managed.h"
#include "table/commit/commit.h"
#include "table/commit/indices.h"
#include "table/job_folder.h"
#include "table/lease.h"
#include "table/refs.h"

namespace pennon::table {
namespace {

/// All that a branch's folder holds, beside the folders of branches with longer names. The versions
/// come first, so that a deletion leaves none without its files.
constexpr auto kFoldersOfABranch = std::to_array<std::string_view>(
    {kVersionsDirectory, kTransactionsDirectory, kDeletionsDirectory, kIndicesDirectory,
     kDataDirectory, kManagedBlobsDirectory, "_mem_wal", "_pennon"});

enum CloneField : uint8_t {
  kCloneIsShallow = 1,
  kCloneParentBranch = 2,
  kCloneParentVersion = 3,
  kCloneParentLocation = 4,
  kCloneBranch = 5,
};

Status CheckNewBranchName(const std::string& name) {
  constexpr size_t kLongestEscapedTwice = 211;
  ARROW_RETURN_NOT_OK(CheckBranchName(name));
  if (arrow::util::UriEscape(arrow::util::UriEscape(name)).size() > kLongestEscapedTwice) {
    return Status::Invalid("the name of the branch is too long for some stores");
  }
  const auto parts = arrow::internal::SplitString(name, '/');
  for (const std::string_view part : std::span(parts).subspan(1)) {
    if (std::ranges::count(kFoldersOfABranch, part) == 0) continue;
    return Status::Invalid("'", name, "' cannot be a branch, since every branch has a folder '",
                           part, "'");
  }
  return Status::OK();
}

/// The parent's manifest, in which the parent's own files lie under a new base path.
Result<Change> CloneOf(const Snapshot& parent, const std::string& name) {
  Manifest first = parent.manifest();
  BasePath base{.is_dataset_root = true, .path = parent.storage().root().name()};
  for (const BasePath& older : first.bases) base.id = std::max(base.id, older.id + 1);
  if (!first.branch.empty()) base.name = first.branch;
  for (FragmentEntry& entry : first.fragments) {
    ARROW_ASSIGN_OR_RAISE(Fragment fragment, entry.Parse());
    for (const Lineage lineage : kLineages) {
      const auto& stored = fragment.Stored(lineage);
      if (!stored || stored->in != StoredSequence::In::kRangeOfFile) continue;
      return Status::NotImplemented("fragment ", fragment.id,
                                    " keeps its row ids in a file that a branch cannot name");
    }
    for (DataFile& file : fragment.files) file.base_id = file.base_id.value_or(base.id);
    if (auto& file = fragment.deletions) file->base_id = file->base_id.value_or(base.id);
    entry = FragmentEntry(fragment);
  }
  for (Index& index : first.indices) PutUnderBase(base.id, index);
  proto::Writer body;
  body.Int(kCloneIsShallow, true).Text(kCloneParentBranch, first.branch);
  body.Int(kCloneParentVersion, parent.version()).Text(kCloneParentLocation, base.path);
  first.branch = name;
  first.bases.push_back(std::move(base));
  return Change{std::move(first), Operation::kClone, body.Text(kCloneBranch, name).Finish()};
}

Status CheckNameIsFree(const Branch& branch) {
  ARROW_ASSIGN_OR_RAISE(const auto ref, FindBranchRef(branch));
  if (ref) return Status::Invalid("the branch '", branch.name, "' already exists");
  ARROW_ASSIGN_OR_RAISE(const VersionList list, ListLatestVersions(branch.folder()));
  if (list.versions.empty()) return Status::OK();
  return Status::Invalid("another writer is making or deleting the branch '", branch.name,
                         "', or was interrupted at that. If so, delete the branch first");
}

Status Contested(const Branch& branch) {
  return CommitConflict("another writer is making the branch '", branch.name, "' too");
}

/// Two writers that start from different versions each get a manifest in, and must not both go on.
Status Register(const Branch& branch, const Snapshot& parent) {
  ARROW_ASSIGN_OR_RAISE(const VersionList list, ListVersions(branch.folder()));
  ARROW_ASSIGN_OR_RAISE(const bool created,
                        list.versions.size() == 1 ? CreateBranchRef(branch, parent) : false);
  if (created) return Status::OK();
  return Contested(branch);
}

Status CheckUnneeded(const Branch& branch, const Refs& branches) {
  const auto needed_by = [&](std::string_view kind, const std::string& name) {
    return Status::Invalid("the ", kind, " '", name, "' needs the branch '", branch.name, "'");
  };
  for (const auto& [name, start] : branches) {
    if (start.branch == branch.name) return needed_by("branch", name);
  }
  ARROW_ASSIGN_OR_RAISE(const Refs tags, ListTags(branch.table));
  for (const auto& [name, tag] : tags) {
    if (tag.branch == branch.name) return needed_by("tag", name);
  }
  ARROW_ASSIGN_OR_RAISE(const Leases leases, ReadLeases(branch.folder()));
  return leases.versions.empty() ? Status::OK()
                                 : needed_by("running job", leases.versions.begin()->first);
}

}  // namespace

Result<Snapshot> CreateBranch(const Snapshot& parent, const std::string& name) {
  ARROW_RETURN_NOT_OK(CheckNewBranchName(name));
  ARROW_RETURN_NOT_OK(parent.CheckWritable());
  ARROW_RETURN_NOT_OK(CheckNotManaged(parent.storage(), "branch"));
  ARROW_RETURN_NOT_OK(CheckIndicesAllowRewrite(parent.manifest(), {}));
  ARROW_ASSIGN_OR_RAISE(Branch branch, Branch::Of(parent));
  branch.name = name;
  ARROW_RETURN_NOT_OK(CheckNameIsFree(branch));
  ARROW_ASSIGN_OR_RAISE(const auto lease, Lease::Take(parent, JobFolder::MakeUpId()));
  ARROW_RETURN_NOT_OK(parent.CheckStillThere());
  ARROW_ASSIGN_OR_RAISE(Change change, CloneOf(parent, name));
  const Result<Snapshot> clone = CommitClone(parent, branch.folder(), std::move(change));
  // A rival took the name and then stood back, so the manifest could not be read to tell whose it
  // was.
  if (!clone.ok() && KindOf(clone.status()) == ErrorKind::kCommitUnknown) {
    const io::Location place = ManifestLocation(branch.folder(), parent.naming(), parent.version());
    if (io::IsNotFound(place.store->Stat(place.path).status())) return Contested(branch);
  }
  ARROW_ASSIGN_OR_RAISE(Snapshot first, clone);
  const Status status = Register(branch, parent);
  if (status.ok()) return first;
  if (KindOf(status) == ErrorKind::kCommitUnknown) return status;
  const Storage& folder = first.storage();
  const std::array own{ManifestLocation(folder, first.naming(), first.version()),
                       folder.root() / kTransactionsDirectory / first.manifest().transaction_file};
  ARROW_UNUSED(io::DeleteAll(own));  // Deleting the branch does the same.
  return status;
}

Status DeleteBranch(const Snapshot& any, const std::string& name) {
  if (name == kMainBranch) return Status::Invalid("the main branch cannot be deleted");
  ARROW_RETURN_NOT_OK(CheckBranchName(name));
  ARROW_RETURN_NOT_OK(any.storage().root().store->CheckWritable());
  ARROW_RETURN_NOT_OK(CheckNotManaged(any.storage(), "delete a branch of"));
  ARROW_ASSIGN_OR_RAISE(Branch branch, Branch::Of(any));
  branch.name = name;
  ARROW_ASSIGN_OR_RAISE(const Refs branches, ListBranches(branch.table));
  ARROW_RETURN_NOT_OK(CheckUnneeded(branch, branches));
  const io::Location folder = branch.folder().root();
  std::vector<io::Location> doomed;
  for (const std::string_view own : kFoldersOfABranch) {
    const std::string path = arrow::internal::JoinToString(name, "/", own, "/");
    const auto lies_there = [&](const auto& other) {
      return (other.first + "/").starts_with(path);
    };
    if (std::ranges::none_of(branches, lies_there)) doomed.push_back(folder / own);
  }
  ARROW_ASSIGN_OR_RAISE(const auto ref, FindBranchRef(branch));
  if (ref) {
    ARROW_RETURN_NOT_OK(ref->store->Delete(ref->path));
  } else {
    // Without a ref, a name such as `a/data` would stand for a folder of the branch `a`.
    ARROW_RETURN_NOT_OK(CheckNewBranchName(name));
    ARROW_ASSIGN_OR_RAISE(const auto entries, folder.store->List(folder.path));
    const auto is_doomed = [&](const io::Entry& entry) {
      return std::ranges::count(doomed, (folder / entry.name).path, &io::Location::path) > 0;
    };
    if (std::ranges::none_of(entries, is_doomed)) return branch.Sibling(name).status();
  }
  for (const io::Location& each : doomed) ARROW_RETURN_NOT_OK(io::DeleteTree(each));
  for (std::string path = folder.path; path.size() > branch.table.root().path.size();
       path.resize(path.rfind('/'))) {
    folder.store->Prune(path);
  }
  return Status::OK();
}

}  // namespace pennon::table
