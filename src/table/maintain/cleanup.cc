#include "table/maintain/cleanup.h"

#include <algorithm>
#include <unordered_set>

#include "base/task.h"
#include "table/catalog/managed.h"
#include "table/commit/indices.h"
#include "table/lease.h"
#include "table/maintain/outside_references.h"
#include "table/refs.h"

namespace pennon::table {
namespace {

using Clock = std::chrono::system_clock;
/// Paths from the root: of files, and of the folders of indices.
using Names = std::unordered_set<std::string>;

constexpr auto kDefaultAge = std::chrono::weeks(2);
constexpr auto kUnverifiedAge = std::chrono::days(7);
/// Between the clocks of a job's machine and of the store.
constexpr auto kClockSkew = std::chrono::hours(1);
constexpr std::string_view kDataSuffix = ".lance";
constexpr std::string_view kBlobSuffix = ".blob";

std::string Join(std::string_view directory, std::string_view name) {
  return std::string(directory) + "/" + std::string(name);
}

/// Adds the files that a version names. With `any_base`, also those of other bases as if they were
/// here: a base may be this very folder, under a name that does not show it.
Status AddNames(const Snapshot& snapshot, bool any_base, Names& names) {
  const Manifest& manifest = snapshot.manifest();
  ARROW_RETURN_NOT_OK(manifest.CheckWritable());
  for (const FragmentEntry& entry : manifest.fragments) {
    ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
    bool understood =
        fragment.other.empty() && (!fragment.deletions || fragment.deletions->other.empty());
    for (const DataFile& file : fragment.files) {
      understood = understood && file.other.empty();
      if (any_base || !file.base_id) names.insert(Join(kDataDirectory, file.path));
    }
    if (!understood) {
      return Status::NotImplemented(
          "fragment ", fragment.id, " of version ", manifest.version,
          " has parts that Pennon does not know, and that may name files");
    }
    if (fragment.deletions && (any_base || !fragment.deletions->base_id)) {
      names.insert(Join(kDeletionsDirectory, fragment.deletions->Name(fragment.id)));
    }
    for (const Lineage lineage : kLineages) {
      const auto& stored = fragment.Stored(lineage);
      if (!stored || stored->in != StoredSequence::In::kRangeOfFile) continue;
      names.emplace(proto::Parser().Parse(stored->bytes).Text(1));
    }
  }
  for (const Index& index : manifest.indices)
    names.insert(Join(kIndicesDirectory, DirectoryOf(index)));
  names.insert(Join(kTransactionsDirectory, manifest.transaction_file));
  return Status::OK();
}

/// The name by which a version would keep this file; empty for a file of no kind that we know.
std::string OwnerOf(std::string_view directory, const std::string& path) {
  const size_t slash = path.find('/');
  const bool nested = slash != std::string::npos;
  if (directory == kIndicesDirectory) return nested ? Join(directory, path.substr(0, slash)) : "";
  if (directory == kManagedBlobsDirectory) {
    return path.ends_with(kBlobSuffix) && !nested ? Join(directory, path) : "";
  }
  if (directory == kDataDirectory && path.ends_with(kBlobSuffix) && nested &&
      slash == path.rfind('/')) {
    return Join(directory, path.substr(0, slash)).append(kDataSuffix);
  }
  // A folder of data files may be another base.
  const bool known = directory == kDataDirectory ? path.ends_with(kDataSuffix) && !nested
                     : directory == kDeletionsDirectory
                         ? path.ends_with(".arrow") || path.ends_with(".bin")
                     : directory == kVersionsDirectory ? path.starts_with(".tmp")
                                                       : path.ends_with(".txn");
  return known ? Join(directory, path) : "";
}

class Cleanup {
 public:
  Cleanup(Branch branch, const CleanupOptions& options)
      : branch_(std::move(branch)), storage_(branch_.folder()), options_(options) {}

  /// Files are listed first, so that none is judged without the version that came with it.
  Status Plan(const IsJobRuledOut& is_ruled_out) {
    for (const auto& [directory, count] : kinds_) {
      ARROW_ASSIGN_OR_RAISE(listings_[directory],
                            storage_.root().store->ListTree((storage_.root() / directory).path));
    }
    ARROW_ASSIGN_OR_RAISE(leases_, ReadLeases(storage_));
    unverified_ = UnverifiedBefore(options_);
    if (!leases_.versions.empty()) {
      unverified_ = std::min(unverified_, leases_.earliest_start - kClockSkew);
    }
    ARROW_ASSIGN_OR_RAISE(jobs_, JobSweep::Plan(storage_, unverified_, is_ruled_out));
    ARROW_RETURN_NOT_OK(KeepDescendants());
    ARROW_RETURN_NOT_OK(KeepDetached(storage_));
    ARROW_RETURN_NOT_OK(SortVersions());
    ARROW_RETURN_NOT_OK(PickFiles());
    ARROW_RETURN_NOT_OK(SpareReferredFiles());
    Count();
    return Status::OK();
  }

  const CleanupStats& stats() const { return stats_; }

  /// Manifests go first, so that no version is ever left without its files.
  Status Remove() {
    const size_t at_once = storage_.remote() ? 1000 : 1;
    for (const auto* files : {&manifests_, &files_, &leases_.expired}) {
      for (size_t done = 0; done < files->size(); done += at_once) {
        ARROW_RETURN_NOT_OK(options_.stop.Poll());
        const auto left = std::span(*files).subspan(done);
        ARROW_RETURN_NOT_OK(io::DeleteAll(left.first(std::min(at_once, left.size()))));
      }
    }
    // Folders come before what they hold, so backwards.
    for (auto folder = folders_.rbegin(); folder != folders_.rend(); ++folder) {
      storage_.root().store->Prune((storage_.root() / *folder).path);
    }
    return jobs_.Remove(storage_);
  }

 private:
  /// A listed file that no kept version needs as one of its own.
  struct Unneeded {
    std::string_view directory;
    const io::TreeEntry* file;
  };

  Status Keep(const Snapshot& snapshot) {
    ARROW_RETURN_NOT_OK(AddNames(snapshot, true, kept_));
    has_managed_blobs_ = has_managed_blobs_ || snapshot.manifest().has_managed_blobs();
    return references_.Add(snapshot);
  }

  Status Release(const Snapshot& snapshot) {
    ARROW_RETURN_NOT_OK(AddNames(snapshot, false, released_));
    manifests_.push_back(ManifestLocation(storage_, snapshot.naming(), snapshot.version()));
    return snapshot.manifest().has_managed_blobs() ? old_references_.Add(snapshot) : Status::OK();
  }

  /// Nothing says when a detached version is no longer wanted, so all of them stay.
  Status KeepDetached(const Storage& folder) {
    const io::Location versions = folder.root() / kVersionsDirectory;
    ARROW_ASSIGN_OR_RAISE(const auto files, versions.store->ListStartingWith(versions.path, "d"));
    for (const io::TreeEntry& file : files) {
      if (!file.path.ends_with(".manifest")) continue;
      ARROW_ASSIGN_OR_RAISE(const Snapshot snapshot,
                            Snapshot::Read(folder, Naming::kV2, versions / file.path));
      ARROW_RETURN_NOT_OK(Keep(snapshot));
    }
    return Status::OK();
  }

  bool IsDescendant(std::string name, const Refs& branches) const {
    // A damaged ref could lead in a circle.
    for (size_t steps = 0; steps < branches.size() && branches.contains(name); ++steps) {
      name = branches.at(name).branch;
      if (name == branch_.name) return true;
    }
    return branch_.name.empty();
  }

  Status KeepDescendants() {
    ARROW_ASSIGN_OR_RAISE(const Refs branches, ListBranches(branch_.table));
    for (const auto& [name, start] : branches) {
      if (!IsDescendant(name, branches)) continue;
      if (start.branch == branch_.name) pinned_.insert(start.version);
      const Storage branch = Branch{branch_.table, name}.folder();
      ARROW_RETURN_NOT_OK(KeepDetached(branch));
      ARROW_ASSIGN_OR_RAISE(const VersionList list, ListVersions(branch));
      if (list.versions.empty())
        return Status::NotImplemented("the branch '", name, "' has no versions where Pennon looks");
      for (const int64_t version : list.versions) {
        ARROW_ASSIGN_OR_RAISE(const Snapshot snapshot,
                              Snapshot(branch, list.naming, {}).At(version));
        ARROW_RETURN_NOT_OK(Keep(snapshot));
      }
    }
    return Status::OK();
  }

  /// Also notes which jobs need the version.
  bool IsHeldByAJob(int64_t version) {
    bool held = false;
    for (const auto* needs : {&std::as_const(leases_).versions, &jobs_.versions()}) {
      for (const auto& [job_id, oldest] : *needs) {
        if (oldest > version) continue;
        held_back_by_.insert(job_id);
        held = true;
      }
    }
    return held;
  }

  /// Whether a file that no version has ever named may go. Notes the job that it is kept for.
  bool IsAbandoned(const io::TreeEntry& file) {
    if (file.status.modified >= unverified_) return jobs_.IsLeftOver(file.path);
    const std::string* job_id = jobs_.OpenJobOf(file.path);
    if (job_id != nullptr) held_back_by_.insert(*job_id);
    return job_id == nullptr;
  }

  Status SortVersions() {
    ARROW_ASSIGN_OR_RAISE(const Refs tags, ListTags(branch_.table));
    ARROW_ASSIGN_OR_RAISE(const VersionList list, ListVersions(storage_));
    const auto age = options_.older_than.value_or(options_.retain_versions ? std::chrono::weeks(0)
                                                                           : kDefaultAge);
    const Clock::time_point now = Clock::now();
    int64_t newer = std::ssize(list.versions);
    for (const int64_t version : list.versions) {
      ARROW_RETURN_NOT_OK(options_.stop.Poll());
      ARROW_ASSIGN_OR_RAISE(const Snapshot snapshot,
                            Snapshot(storage_, list.naming, {}).At(version));
      bool old = --newer >= options_.retain_versions.value_or(1) &&
                 (age.count() == 0 || now - snapshot.manifest().timestamp > age) &&
                 !pinned_.contains(version);
      old = old && !IsHeldByAJob(version);
      for (const auto& [name, tag] : tags) {
        if (!old || tag.version != version || tag.branch != branch_.name) continue;
        old = false;
        if (!options_.error_if_tagged_old_versions) continue;
        return Status::Invalid(
            "version ", version, " is old but has the tag '", name,
            "'; delete the tag, or turn off error_if_tagged_old_versions to keep it");
      }
      ARROW_RETURN_NOT_OK(old ? Release(snapshot) : Keep(snapshot));
    }
    stats_.old_versions = std::ssize(manifests_);
    return Status::OK();
  }

  /// A file that holds blobs is picked although descriptors may name it. Those are read next.
  Status PickFiles() {
    std::vector<Unneeded> young_blobs;
    Names their_paths;
    for (const auto& [directory, files] : listings_) {
      if (directory == kManagedBlobsDirectory && !has_managed_blobs_) continue;
      for (const io::TreeEntry& file : files) {
        const std::string owner = OwnerOf(directory, file.path);
        if (owner.empty() || kept_.contains(owner) || kept_.contains(Join(directory, file.path))) {
          continue;
        }
        if (released_.contains(owner) || IsAbandoned(file)) {
          unneeded_.push_back({directory, &file});
        } else if (file.path.ends_with(kBlobSuffix)) {
          young_blobs.push_back({directory, &file});
          their_paths.insert(file.path);
        }
      }
    }
    // No writer is about to commit a managed blob that an old version names.
    ARROW_ASSIGN_OR_RAISE(const Names old, old_references_.FindAmong(their_paths, options_.stop));
    std::ranges::copy_if(young_blobs, std::back_inserter(unneeded_),
                         [&](const Unneeded& each) { return old.contains(each.file->path); });
    return Status::OK();
  }

  /// Takes out of the plan whatever a kept version reaches through a descriptor or a base.
  Status SpareReferredFiles() {
    const auto from_root = [&](const io::Location& file) {
      return file.path.substr((storage_.root() / "").path.size());
    };
    Names doomed = jobs_.files();
    // These go without their directory, which may be a link to a folder of another name.
    for (const Unneeded& each : unneeded_) doomed.insert(each.file->path);
    for (const io::Location& lease : leases_.expired) doomed.insert(from_root(lease));
    for (const io::Location& manifest : manifests_) doomed.insert(from_root(manifest));
    ARROW_ASSIGN_OR_RAISE(const Names referred, references_.FindAmong(doomed, options_.stop));
    for (const io::Location& manifest : manifests_) {
      if (!referred.contains(from_root(manifest))) continue;
      return Status::Invalid("an external blob or a base path of a kept version refers to ",
                             manifest.name(), "; keep the version of that manifest with a tag");
    }
    std::erase_if(unneeded_,
                  [&](const Unneeded& each) { return referred.contains(each.file->path); });
    std::erase_if(leases_.expired,
                  [&](const io::Location& lease) { return referred.contains(from_root(lease)); });
    for (const std::string& path : referred) jobs_.Spare(path);
    return Status::OK();
  }

  /// Lists what is to be removed, and adds it up.
  void Count() {
    stats_.bytes_removed = jobs_.bytes();
    stats_.jobs_removed = jobs_.jobs_removed();
    stats_.held_back_by.assign(held_back_by_.begin(), held_back_by_.end());
    Names manifests;
    for (const io::Location& manifest : manifests_) manifests.insert(manifest.path);
    for (const auto& [path, status] : listings_[kVersionsDirectory]) {
      if (manifests.contains((storage_.root() / kVersionsDirectory / path).path))
        stats_.bytes_removed += status.size;
    }
    for (const auto& [directory, file] : unneeded_) {
      const std::string& path = file->path;
      files_.push_back(storage_.root() / directory / path);
      stats_.bytes_removed += file->status.size;
      if (const auto count = kinds_.at(directory)) ++(stats_.*count);
      for (size_t slash = path.find('/'); slash != std::string::npos;
           slash = path.find('/', slash + 1)) {
        folders_.insert(Join(directory, path.substr(0, slash)));
      }
    }
  }

  const std::map<std::string_view, int64_t CleanupStats::*> kinds_ = {
      {kDataDirectory, &CleanupStats::data_files_removed},
      {kManagedBlobsDirectory, &CleanupStats::data_files_removed},
      {kDeletionsDirectory, &CleanupStats::deletion_files_removed},
      {kIndicesDirectory, &CleanupStats::index_files_removed},
      {kTransactionsDirectory, &CleanupStats::transaction_files_removed},
      {kVersionsDirectory, nullptr},
  };

  const Branch branch_;
  const Storage storage_;
  const CleanupOptions& options_;
  std::map<std::string_view, std::vector<io::TreeEntry>> listings_;
  Leases leases_;
  JobSweep jobs_;
  std::set<std::string> held_back_by_;
  /// A file that no version names is kept unless it is older.
  Clock::time_point unverified_;
  /// The versions that branches began at.
  std::set<int64_t> pinned_;
  /// What the versions that stay name, and what those that go do.
  Names kept_;
  Names released_;
  OutsideReferences references_;
  OutsideReferences old_references_;
  bool has_managed_blobs_ = false;

  std::vector<Unneeded> unneeded_;
  std::vector<io::Location> manifests_;
  std::vector<io::Location> files_;
  std::set<std::string> folders_;
  CleanupStats stats_;
};

}  // namespace

Clock::time_point UnverifiedBefore(const CleanupOptions& options) {
  return options.delete_unverified ? Clock::time_point::max() : Clock::now() - kUnverifiedAge;
}

Result<CleanupStats> CleanUp(const Snapshot& snapshot, const CleanupOptions& options,
                             const IsJobRuledOut& is_ruled_out) {
  if (options.retain_versions.value_or(1) < 1)
    return Status::Invalid("retain_versions must be positive");
  if (options.older_than && !(options.older_than->count() >= 0))
    return Status::Invalid("older_than cannot be negative");
  ARROW_RETURN_NOT_OK(snapshot.storage().root().store->CheckWritable());
  ARROW_RETURN_NOT_OK(snapshot.manifest().CheckWritable());
  ARROW_RETURN_NOT_OK(CheckNotManaged(snapshot.storage(), "clean up"));
  ARROW_ASSIGN_OR_RAISE(Branch branch, Branch::Of(snapshot));
  Cleanup cleanup(std::move(branch), options);
  ARROW_RETURN_NOT_OK(In(cleanup.Plan(is_ruled_out), "nothing was removed"));
  if (!options.dry_run) ARROW_RETURN_NOT_OK(cleanup.Remove());
  return cleanup.stats();
}

}  // namespace pennon::table
