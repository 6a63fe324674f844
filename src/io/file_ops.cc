#include "io/file_ops.h"

#include <set>
#include <thread>

#include "io/local_store.h"
#include "io/s3/s3_store.h"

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

Status CheckCreateOnce(const Location& directory) { return s3::CheckConditionalPut(directory); }

Result<bool> CreateOnce(const Location& place, std::string_view content) {
  ARROW_RETURN_NOT_OK(CheckCreateOnce({place.store, place.path.substr(0, place.path.rfind('/'))}));
  const bool remote = place.store->traits().remote;
  // About five seconds for an object store, which may be shedding load.
  const int attempts = remote ? 10 : 5;
  Result<bool> created;
  // Why a request may have created the file, or may yet do so.
  Status doubt;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    if (attempt > 0) std::this_thread::sleep_for(std::chrono::milliseconds(5 << attempt));
    // Finding no file proves nothing, as a request may still arrive. Sending it again does. But a
    // name that was seen taken is never tried again: a cleanup may have freed it since.
    if (!created.ok()) created = place.store->CreateIfAbsent(place.path, AsBytes(content));
    if (created.ValueOr(false)) return true;
    const bool taken = created.ok();
    if (!taken && KindOf(created.status()) == ErrorKind::kCommitUnknown) doubt &= created.status();

    // A load balancer or NFS may have repeated the request, and reported only the second answer.
    const Result<std::string> stored = place.ReadAll();
    if (stored.ok() && *stored == content) {
      // On a disk, a file that can be read may not be durable yet.
      if (taken || remote) return true;
      doubt &= created.status();
      continue;
    }
    // A disk's refusal is certain. A server's stands only once the read has borne it out.
    const bool refused = !taken && (!remote || stored.ok() || IsNotFound(stored.status()));
    if (refused && doubt.ok()) return created;
    if (stored.ok()) return false;
    doubt &= created.status() & stored.status();
  }
  return CommitUnknown("cannot tell whether ", place.name(),
                       " was committed, so no file was deleted: ", doubt.message());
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
  ARROW_UNUSED(directory.store->AbortUploads((directory / "").path));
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
