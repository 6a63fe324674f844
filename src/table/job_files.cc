#include "table/job_files.h"

#include <algorithm>

#include "base/random.h"
#include "base/task.h"
#include "file/blob/extents.h"
#include "io/file_ops.h"

namespace pennon::table {
namespace {

using FileTime = std::chrono::system_clock::time_point;

/// A day short of the age at which Lance's cleanup removes a file.
constexpr auto kTooOldToCommit = std::chrono::days(6);
/// Also on a disk, where links then share their waits for it.
constexpr int kLinksAtOnce = 32;

io::Location DataDirectoryOf(const Storage& storage) { return storage.root() / kDataDirectory; }

/// The file itself, and then its sidecars.
Result<std::vector<io::Location>> PartsOf(const Storage& storage, const DataFile& file) {
  ARROW_ASSIGN_OR_RAISE(const io::Location place, storage.Resolve(file));
  std::vector<io::Location> parts = {place};
  for (uint32_t id = 1; id <= file.sidecars; ++id) parts.push_back(file::SidecarOf(place, id));
  return parts;
}

/// Tells which of a job's files are whole in one place. On an object store it makes one listing,
/// where a disk is asked for each file.
class Inventory {
 public:
  Inventory(Storage storage, std::string prefix)
      : storage_(std::move(storage)), prefix_(std::move(prefix)) {}

  /// The time of the file's oldest part, or nothing unless it is whole.
  Result<std::optional<FileTime>> Find(const DataFile& file) {
    ARROW_ASSIGN_OR_RAISE(const auto parts, PartsFound(file));
    const auto whole = [&](const io::TreeEntry& part) {
      return part.path == file.path && part.status.size == file.size;
    };
    if (std::ssize(parts) != 1 + file.sidecars || std::ranges::none_of(parts, whole)) {
      return std::nullopt;
    }
    FileTime oldest = FileTime::max();
    for (const io::TreeEntry& part : parts) oldest = std::min(oldest, part.status.modified);
    return oldest;
  }

 private:
  Result<std::vector<io::TreeEntry>> PartsFound(const DataFile& file) {
    if (storage_.remote() && !file.base_id) {
      if (!listing_) {
        ARROW_ASSIGN_OR_RAISE(listing_, ListDataFiles(storage_, prefix_));
      }
      return (*listing_)[file.path];
    }
    ARROW_ASSIGN_OR_RAISE(const io::Location place, storage_.Resolve(file));
    std::vector<io::TreeEntry> parts;
    const Result<io::FileStatus> status = place.store->Stat(place.path);
    if (io::IsNotFound(status.status())) return parts;
    ARROW_RETURN_NOT_OK(status);
    if (file.sidecars > 0) {
      ARROW_ASSIGN_OR_RAISE(parts, place.store->ListTree(file::SidecarFolder(place).path));
    }
    parts.push_back({file.path, *status});
    return parts;
  }

  const Storage storage_;
  const std::string prefix_;
  std::optional<FileListing> listing_;
};

using Links = std::vector<std::pair<io::Location, io::Location>>;

Status AddLinks(const Storage& from, const DataFile& source, const Storage& to,
                const DataFile& target, Links& links) {
  ARROW_ASSIGN_OR_RAISE(const auto sources, PartsOf(from, source));
  ARROW_ASSIGN_OR_RAISE(const auto targets, PartsOf(to, target));
  for (size_t i = 0; i < sources.size(); ++i) links.emplace_back(sources[i], targets[i]);
  return Status::OK();
}

enum class IfGone : bool { kFail, kSkip };

Status MakeLinks(const Links& links, IfGone if_gone, const StopCheck& stop) {
  return ParallelFor(Threads::kWaiting, std::ssize(links), kLinksAtOnce, [&](int64_t i) {
    ARROW_RETURN_NOT_OK(stop.Poll());
    const auto& [from, to] = links[i];
    const Status status = from.store->Link(from.path, to.path);
    return if_gone == IfGone::kSkip && io::IsNotFound(status) ? Status::OK() : status;
  });
}

}  // namespace

Status ShelterFile(const JobFolder& job, const DataFile& file, io::UncommittedFiles& owner) {
  Links links;
  ARROW_RETURN_NOT_OK(AddLinks(job.table(), file, job.home(), file, links));
  if (file.sidecars > 0) owner.TrackDirectory(file::SidecarFolder(links[0].second));
  for (const auto& [from, to] : links) owner.Track(to);
  return MakeLinks(links, IfGone::kSkip, {});
}

Result<FileNames> CommittedFiles(const JobFolder& job, const Snapshot& version) {
  const std::string prefix = job.file_prefix();
  FileNames names;
  for (const FragmentEntry& entry : version.manifest().fragments) {
    if (entry.bytes().find(prefix) == std::string_view::npos) continue;
    ARROW_ASSIGN_OR_RAISE(const Fragment fragment, entry.Parse());
    for (const DataFile& file : fragment.files) {
      if (file.path.starts_with(prefix)) names.insert(file.path);
    }
  }
  return names;
}

Result<std::vector<io::TreeEntry>> ListUnsheltered(const JobFolder& job, const Snapshot& head,
                                                   std::chrono::hours age) {
  ARROW_ASSIGN_OR_RAISE(const FileListing listing, ListDataFiles(job.table(), job.file_prefix()));
  ARROW_ASSIGN_OR_RAISE(const FileNames committed, CommittedFiles(job, head));
  std::vector<io::TreeEntry> files;
  for (const auto& [name, parts] : listing) {
    if (!committed.contains(name)) files.insert(files.end(), parts.begin(), parts.end());
  }
  const FileTime born_by =
      age.count() > 0 ? std::chrono::system_clock::now() - age : FileTime::max();
  std::erase_if(files, [&](const io::TreeEntry& file) { return file.status.modified > born_by; });
  if (files.empty()) return files;
  const io::Location shelter = DataDirectoryOf(job.home());
  ARROW_ASSIGN_OR_RAISE(const auto sheltered, shelter.store->ListTree(shelter.path));
  FileNames names;
  for (const io::TreeEntry& file : sheltered) names.insert(file.path);
  std::erase_if(files, [&](const io::TreeEntry& file) { return names.contains(file.path); });
  // A job may be stopped before it has sheltered all, and the oldest are in the most danger.
  std::ranges::sort(files, {}, [](const io::TreeEntry& file) { return file.status.modified; });
  return files;
}

Status ShelterFiles(const JobFolder& job, std::span<const io::TreeEntry> files,
                    const StopCheck& stop) {
  Links links;
  for (const io::TreeEntry& file : files) {
    links.emplace_back(DataDirectoryOf(job.table()) / file.path,
                       DataDirectoryOf(job.home()) / file.path);
  }
  return MakeLinks(links, IfGone::kSkip, stop);
}

Result<FileNames> FindLostFiles(const JobFolder& job, std::span<DataFile* const> files) {
  Inventory in_table(job.table(), job.file_prefix());
  Inventory in_folder(job.home(), "");
  FileNames lost;
  for (const DataFile* file : files) {
    ARROW_ASSIGN_OR_RAISE(auto found, in_folder.Find(*file));
    if (!found) {
      ARROW_ASSIGN_OR_RAISE(found, in_table.Find(*file));
    }
    if (!found) lost.insert(file->path);
  }
  return lost;
}

Result<FileNames> RenewFiles(const JobFolder& job, std::span<DataFile* const> files,
                             const std::string& prefix, const StopCheck& stop) {
  Inventory in_table(job.table(), job.file_prefix());
  Inventory in_folder(job.home(), "");
  FileNames lost;
  Links links;
  for (DataFile* file : files) {
    ARROW_ASSIGN_OR_RAISE(const auto written, in_table.Find(*file));
    if (written && *written > std::chrono::system_clock::now() - kTooOldToCommit) continue;
    ARROW_ASSIGN_OR_RAISE(const auto sheltered, in_folder.Find(*file));
    if (!written && !sheltered) {
      lost.insert(file->path);
      continue;
    }
    // Not the old name, which a cleanup may have listed already.
    const DataFile old = *file;
    file->path = prefix + RandomUuid() + ".lance";
    ARROW_RETURN_NOT_OK(
        AddLinks(sheltered ? job.home() : job.table(), old, job.table(), *file, links));
  }
  ARROW_RETURN_NOT_OK(MakeLinks(links, IfGone::kFail, stop));
  return lost;
}

Result<FileListing> ListDataFiles(const Storage& table, const std::string& prefix,
                                  std::optional<uint32_t> base_id) {
  ARROW_ASSIGN_OR_RAISE(const io::Location data, table.Directory(base_id, kDataDirectory));
  ARROW_ASSIGN_OR_RAISE(auto files, data.store->ListStartingWith(data.path, prefix));
  FileListing listing;
  for (io::TreeEntry& file : files) {
    const bool sidecar = file.path.ends_with(".blob");
    const std::string name =
        sidecar ? file.path.substr(0, file.path.rfind('/')) + ".lance" : file.path;
    listing[name].push_back(std::move(file));
  }
  return listing;
}

Result<FileListing> SweepUploadsAndList(const Storage& table, const std::string& prefix,
                                        std::optional<uint32_t> base_id) {
  ARROW_ASSIGN_OR_RAISE(const io::Location data, table.Directory(base_id, kDataDirectory));
  FileListing files;
  ARROW_RETURN_NOT_OK(io::BesideAbortingUploads(
      data / prefix, [&] { return ListDataFiles(table, prefix, base_id).Value(&files); }));
  return files;
}

Status DeleteDataFiles(const Storage& table, const FileListing& files,
                       std::optional<uint32_t> base_id) {
  ARROW_ASSIGN_OR_RAISE(const io::Location data, table.Directory(base_id, kDataDirectory));
  std::vector<io::Location> parts;
  for (const auto& [name, entries] : files) {
    for (const io::TreeEntry& entry : entries) parts.push_back(data / entry.path);
  }
  ARROW_RETURN_NOT_OK(io::DeleteAll(parts));
  for (const auto& [name, entries] : files)
    data.store->Prune(file::SidecarFolder(data / name).path);
  return Status::OK();
}

Status DeleteDataFiles(const Storage& table, std::span<DataFile* const> files) {
  std::vector<io::Location> parts;
  std::vector<io::Location> folders;
  for (const DataFile* file : files) {
    ARROW_ASSIGN_OR_RAISE(const auto own, PartsOf(table, *file));
    parts.insert(parts.end(), own.begin(), own.end());
    if (file->sidecars > 0) folders.push_back(file::SidecarFolder(own[0]));
  }
  ARROW_RETURN_NOT_OK(io::DeleteAll(parts));
  for (const io::Location& folder : folders) folder.store->Prune(folder.path);
  return Status::OK();
}

}  // namespace pennon::table
