#include "io/file_ops.h"

#include <set>
#include <thread>

#include "io/local_store.h"

namespace pennon::io {
namespace {

/// Removes the empty directories in and below this one.
void PruneTree(const Location& directory) {
  if (directory.store->traits().remote) return;
  for (const Entry& entry : directory.store->List(directory.path).ValueOr(std::vector<Entry>())) {
    if (entry.directory) PruneTree(directory / entry.name);
  }
  directory.store->Prune(directory.path);
}

}  // namespace

Result<bool> CreateOnce(const Location& place, std::string_view content) {
  Result<bool> created = place.store->CreateIfAbsent(place.path, AsBytes(content));
  if (created.ok() || KindOf(created.status()) != ErrorKind::kCommitUnknown) return created;
  const Status cause = created.status();
  const bool remote = place.store->traits().remote;
  // About five seconds for an object store, which may be shedding load.
  const int resends = remote ? 9 : 4;
  for (int attempt = 0; attempt < resends; ++attempt) {
    // Finding no file proves nothing, as the request may still arrive. Sending it again does.
    created = place.store->CreateIfAbsent(place.path, AsBytes(content));
    if (created.ok() && *created) return true;
    if (const Result<std::string> stored = place.ReadAll(); stored.ok()) {
      if (*stored != content) return false;
      // On a disk, a file that can be read may not be durable yet.
      if (created.ok() || remote) return true;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10 << attempt));
  }
  return CommitUnknown("cannot tell whether ", place.name(),
                       " was committed, so no file was deleted: ", cause.message());
}

Result<std::optional<std::string>> ReadIfPresent(const Location& place) {
  Result<std::string> content = place.ReadAll();
  if (IsNotFound(content.status())) return std::nullopt;
  return content;
}

Status DeleteTree(const Location& directory) {
  ARROW_ASSIGN_OR_RAISE(const auto entries, directory.store->ListTree(directory.path));
  std::vector<Location> files;
  files.reserve(entries.size());
  for (const TreeEntry& entry : entries) files.push_back(directory / entry.path);
  ARROW_RETURN_NOT_OK(DeleteAll(files));
  PruneTree(directory);
  // It takes a permission of its own, and a bucket's life-cycle rule does the same.
  ARROW_UNUSED(directory.store->AbortUploads(directory.path));
  return Status::OK();
}

Status DeleteSpentTemporaries(const Location& directory) {
  if (directory.store->traits().remote) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto entries, directory.store->List(directory.path));
  std::set<std::string_view> names;
  for (const Entry& entry : entries) names.insert(entry.name);
  std::vector<Location> spent;
  for (const std::string_view name : names) {
    if (names.contains(TargetOfTemporary(name))) spent.push_back(directory / name);
  }
  return DeleteAll(spent);
}

}  // namespace pennon::io
