#include "io/store.h"

#include <cerrno>

#include <arrow/util/io_util.h>

#include "base/memory.h"
#include "base/task.h"

namespace pennon::io {

bool IsNotFound(const Status& status) { return arrow::internal::ErrnoFromStatus(status) == ENOENT; }

Status NotFound(std::string_view name) {
  return arrow::internal::IOErrorFromErrno(ENOENT, name, " does not exist");
}

Status WritableFile::AppendFrom(ReadableFile& source, Range bytes) {
  constexpr int64_t kStep = 8 << 20;
  ByteVector buffer(std::min(kStep, bytes.size()));
  for (int64_t offset = bytes.begin; offset < bytes.end; offset += kStep) {
    const Target target{buffer.data(), std::min(kStep, bytes.end - offset)};
    ARROW_RETURN_NOT_OK(source.Read(offset, {&target, 1}));
    ARROW_RETURN_NOT_OK(Append(Bytes(target.data, target.size)));
  }
  return Status::OK();
}

Result<std::vector<TreeEntry>> Store::ListStartingWith(const std::string& directory,
                                                       const std::string& start) {
  const std::string root = directory.ends_with('/') ? directory : directory + "/";
  std::vector<TreeEntry> files;
  for (std::vector<std::string> pending = {""}; !pending.empty();) {
    const std::string below = std::move(pending.back());
    pending.pop_back();
    ARROW_ASSIGN_OR_RAISE(const auto entries, List(root + below));
    for (const Entry& entry : entries) {
      std::string path = below + entry.name;
      if (!path.starts_with(start)) continue;
      if (entry.directory) {
        pending.push_back(path + "/");
        continue;
      }
      const auto status = Stat(root + path);
      if (IsNotFound(status.status())) continue;  // Deleted since it was listed.
      ARROW_RETURN_NOT_OK(status);
      files.push_back({std::move(path), *status});
    }
  }
  return files;
}

Status Store::DeleteMany(std::span<const std::string> paths) {
  constexpr int kAtOnce = 16;
  std::vector<Status> outcomes(paths.size());
  Status status = ParallelFor(Threads::kWaiting, std::ssize(paths), kAtOnce, [&](int64_t i) {
    outcomes[i] = Delete(paths[i]);
    return Status::OK();
  });
  for (const Status& outcome : outcomes) status &= outcome;
  return status;
}

Status Overlap(const Store& store, std::initializer_list<std::function<Status()>> parts) {
  const Threads threads = store.traits().remote ? Threads::kWaiting : Threads::kNone;
  std::vector<Task> tasks;
  for (const auto& part : parts) tasks.emplace_back(threads, part);
  for (Task& task : tasks) ARROW_RETURN_NOT_OK(task.Wait());
  return Status::OK();
}

Status Store::Link(const std::string& from, const std::string& to) {
  ARROW_ASSIGN_OR_RAISE(const auto source, Open(from, std::nullopt));
  ARROW_ASSIGN_OR_RAISE(const auto copy, Create(to));
  ARROW_RETURN_NOT_OK(copy->AppendFrom(*source, {0, source->size()}));
  return copy->Close();
}

}  // namespace pennon::io
