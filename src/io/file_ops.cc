#include "io/file_ops.h"

#include <set>
#include <thread>

#include "io/local_store.h"

namespace pennon::io {
namespace {

using std::chrono::milliseconds;

/// Removes the empty directories in and below this one.
void PruneTree(const Location& directory) {
  if (directory.store->traits().remote) return;
  for (const Entry& entry : directory.store->List(directory.path).ValueOr(std::vector<Entry>())) {
    if (entry.directory) PruneTree(directory / entry.name);
  }
  directory.store->Prune(directory.path);
}

}  // namespace

Status CheckCreateOnce(const Location& directory) {
  return directory.store->CheckCreateIfAbsent(directory.path);
}

Result<bool> CreateOnce(const Location& place, std::string_view content) {
  const bool remote = place.store->traits().remote;
  // A disk that cannot do it fails, where a server might overwrite.
  const Location folder{place.store, place.path.substr(0, place.path.rfind('/'))};
  if (remote) ARROW_RETURN_NOT_OK(CheckCreateOnce(folder));
  const auto start = std::chrono::steady_clock::now();
  const auto pause_before = [&](int retry) -> std::optional<milliseconds> {
    const auto waited = std::chrono::steady_clock::now() - start;
    const auto pause = place.store->PauseBefore(retry, duration_cast<milliseconds>(waited));
    // A commit is worth some tries, even if the options allow other requests none.
    if (pause || retry >= (remote ? 9 : 4)) return pause;
    return milliseconds(10 << retry);
  };
  Result<bool> created;
  // Why a request may have created the file, or may yet do so.
  Status doubt;
  int retry = 0;
  for (std::optional pause = milliseconds(0); pause; pause = pause_before(retry++)) {
    std::this_thread::sleep_for(*pause);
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

Status BesideAbortingUploads(const Location& start, const std::function<Status()>& work) {
  const auto abort_uploads = [&] {
    // It takes a permission of its own, and a bucket's life-cycle rule does the same.
    ARROW_UNUSED(start.store->AbortUploads(start.path));
    return Status::OK();
  };
  return Overlap(*start.store, {work, abort_uploads});
}

Status DeleteTree(const Location& directory) {
  return BesideAbortingUploads(directory / "", [&] {
    ARROW_ASSIGN_OR_RAISE(const auto entries, directory.store->ListTree(directory.path));
    std::vector<Location> files;
    files.reserve(entries.size());
    for (const TreeEntry& entry : entries) files.push_back(directory / entry.path);
    ARROW_RETURN_NOT_OK(DeleteAll(files));
    PruneTree(directory);
    return Status::OK();
  });
}

Status DeleteSpentTemporaries(const Location& directory) {
  if (directory.store->traits().remote) return Status::OK();
  ARROW_ASSIGN_OR_RAISE(const auto entries, directory.store->List(directory.path));
  std::set<std::string_view> names;
  for (const Entry& entry : entries) names.insert(entry.name);
  std::vector<Location> spent;
  for (const std::string_view name : names) {
    const std::string_view target = TargetOfTemporary(name);
    if (target == kProbe || names.contains(target)) spent.push_back(directory / name);
  }
  return DeleteAll(spent);
}

}  // namespace pennon::io
