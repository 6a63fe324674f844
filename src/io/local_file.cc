#include "io/local_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include <arrow/util/io_util.h>

#include "base/cgroup.h"
#include "io/sync_group.h"

namespace pennon::io {
namespace {

using arrow::internal::FileDescriptor;

std::string ParentOf(const std::string& path) { return std::filesystem::path(path).parent_path(); }

/// Repeats a system call that a signal interrupted.
template <typename Call>
auto Uninterrupted(Call call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

class LocalReadableFile final : public ReadableFile {
 public:
  LocalReadableFile(std::string path, FileDescriptor file, int64_t size,
                    std::shared_ptr<Traffic> traffic)
      : path_(std::move(path)), file_(std::move(file)), size_(size), traffic_(std::move(traffic)) {}

  const std::string& name() const override { return path_; }
  int64_t size() const override { return size_; }
  Traits traits() const override { return kLocalTraits; }
  int fd() const { return file_.fd(); }
  Traffic& traffic() const { return *traffic_; }

  Status Read(int64_t offset, std::span<const Target> targets) override {
    switch (Transfer(offset, targets, 0)) {
      case Outcome::kDone:
        return Status::OK();
      case Outcome::kEndOfFile:
        return Corrupt(path_, " is cut short");
      default:
        return SystemError("read", path_);
    }
  }

  bool ReadIfCached(int64_t offset, std::span<const Target> targets) override {
    return Transfer(offset, targets, RWF_NOWAIT) == Outcome::kDone;
  }

 private:
  enum class Outcome : uint8_t { kDone, kEndOfFile, kFailed };

  Outcome Transfer(int64_t offset, std::span<const Target> targets, int flags) {
    thread_local std::array<uint8_t, kLocalTraits.max_gap> unwanted;
    const int64_t start = offset;
    int64_t filled = 0;  // Of the first target.
    while (true) {
      for (; !targets.empty() && filled >= targets[0].size; targets = targets.subspan(1)) {
        filled -= targets[0].size;
      }
      if (targets.empty()) break;
      std::array<iovec, 256> parts;  // NOLINT(*-member-init): only `count` of them are used.
      int count = 0;
      for (const Target& target : targets.first(std::min(targets.size(), parts.size()))) {
        const int64_t skip = count == 0 ? filled : 0;
        const auto size = static_cast<size_t>(target.size - skip);
        parts[count++] = target.data ? iovec{target.data + skip, size}
                                     : iovec{unwanted.data(), std::min(size, unwanted.size())};
        if (parts[count - 1].iov_len < size) break;
      }
      const ssize_t read =
          Uninterrupted([&] { return preadv2(fd(), parts.data(), count, offset, flags); });
      if (read <= 0) return read == 0 ? Outcome::kEndOfFile : Outcome::kFailed;
      offset += read;
      filled += read;
    }
    ++traffic_->reads;
    traffic_->bytes_read += offset - start;
    return Outcome::kDone;
  }

  const std::string path_;
  const FileDescriptor file_;
  const int64_t size_;
  const std::shared_ptr<Traffic> traffic_;
};

class LocalWritableFile final : public WritableFile {
 public:
  LocalWritableFile(std::string path, FileDescriptor file, Sync sync,
                    std::shared_ptr<Traffic> traffic)
      : path_(std::move(path)), file_(std::move(file)), sync_(sync), traffic_(std::move(traffic)) {}

  ~LocalWritableFile() override {
    // A forked child leaves the file to its parent.
    if (!closed_ && getpid() == process_) unlink(path_.c_str());
  }

  Status Append(Bytes bytes) override {
    while (!bytes.empty()) {
      const ssize_t written =
          Uninterrupted([&] { return write(file_.fd(), bytes.data(), bytes.size()); });
      if (written < 0) return SystemError("write", path_);
      bytes = bytes.subspan(written);
      Advance(written);
    }
    return Status::OK();
  }

  Status AppendFrom(ReadableFile& source, Range bytes) override {
    const auto* local = dynamic_cast<const LocalReadableFile*>(&source);
    while (local != nullptr && bytes.size() > 0) {
      off64_t from = bytes.begin;
      const ssize_t copied = copy_file_range(local->fd(), &from, file_.fd(), nullptr,
                                             std::min(bytes.size(), kWriteBackStep), 0);
      // Not every pair of file systems can do this. A real fault shows again in the plain copy.
      if (copied <= 0) break;
      bytes.begin += copied;
      local->traffic().bytes_read += copied;
      Advance(copied);
    }
    return WritableFile::AppendFrom(source, bytes);
  }

  Status Close() override {
    if (sync_ != Sync::kNothing && fdatasync(file_.fd()) != 0) return SystemError("sync", path_);
    if (sync_ != Sync::kNothing) ForgetUpTo(size_);
    if (close(file_.Detach()) != 0) return SystemError("close", path_);
    if (sync_ == Sync::kContentAndName) ARROW_RETURN_NOT_OK(SyncParent(path_));
    closed_ = true;
    return Status::OK();
  }

  Status CloseInto(SyncGroup& group) override {
    if (sync_ != Sync::kContentAndName || size_ > kLargestInAGroup) return Close();
    ARROW_RETURN_NOT_OK(group.Add(path_, std::move(file_)));
    closed_ = true;
    return Status::OK();
  }

 private:
  /// The sync of a larger file is mostly the writing of its bytes.
  static constexpr int64_t kLargestInAGroup = 1 << 20;
  static constexpr int64_t kWriteBackStep = 16 << 20;

  /// Starts write-back as the file grows, so that the final sync is short.
  void Advance(int64_t bytes) {
    size_ += bytes;
    traffic_->bytes_written += bytes;
    if (sync_ == Sync::kNothing || size_ - written_back_ < kWriteBackStep) return;
    sync_file_range(file_.fd(), written_back_, size_ - written_back_, SYNC_FILE_RANGE_WRITE);
    ForgetUpTo(std::exchange(written_back_, size_));
  }

  /// Takes pages out of the cache once the table's writes have grown large. A long job then reuses
  /// a few pages, and does not evict what other programs have cached.
  void ForgetUpTo(int64_t end) {
    if (end == 0 || traffic_->bytes_written < AvailableMemory() / 16) return;
    // This leaves pages that are still being written, so a later step offers them again. Waiting
    // for them with sync_file_range would consume a write error that `Close` must report.
    posix_fadvise(file_.fd(), 0, end, POSIX_FADV_DONTNEED);
  }

  const std::string path_;
  FileDescriptor file_;
  const Sync sync_;
  const std::shared_ptr<Traffic> traffic_;
  const pid_t process_ = getpid();
  int64_t size_ = 0;
  int64_t written_back_ = 0;
  bool closed_ = false;
};

}  // namespace

Status SystemError(std::string_view action, const std::string& path) {
  const int code = errno;
  return arrow::internal::IOErrorFromErrno(code, "cannot ", action, " ", path, ": ",
                                           std::generic_category().message(code));
}

Status SyncParent(const std::string& path) {
  const std::string parent = ParentOf(path);
  const FileDescriptor directory(open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  // EINVAL: this file system has no way to sync a directory, and no need.
  if (directory.closed() || (fsync(directory.fd()) != 0 && errno != EINVAL)) {
    return SystemError("sync", parent);
  }
  return Status::OK();
}

Status MakeParents(const std::string& path, bool sync) {
  const std::string directory = ParentOf(path);
  int result = mkdir(directory.c_str(), 0777);
  if (result != 0 && errno == ENOENT) {
    ARROW_RETURN_NOT_OK(MakeParents(directory, sync));
    result = mkdir(directory.c_str(), 0777);
  }
  if (result != 0 && errno != EEXIST) return SystemError("create the directory", directory);
  return sync ? SyncParent(directory) : Status::OK();
}

Result<std::shared_ptr<ReadableFile>> OpenLocalFile(const std::string& path,
                                                    std::shared_ptr<Traffic> traffic) {
  // Without O_NONBLOCK, opening a named pipe would hang.
  FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (file.closed() || fstat(file.fd(), &status) != 0) return SystemError("open", path);
  if (!S_ISREG(status.st_mode)) return Status::IOError(path, " is not a regular file");
  return std::make_shared<LocalReadableFile>(path, std::move(file), status.st_size,
                                             std::move(traffic));
}

Result<std::unique_ptr<WritableFile>> CreateLocalFile(const std::string& path, Sync sync,
                                                      std::shared_ptr<Traffic> traffic) {
  // Another writer may prune the empty directory between the two steps.
  for (int attempt = 0;; ++attempt) {
    FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (!file.closed()) {
      return std::make_unique<LocalWritableFile>(path, std::move(file), sync, std::move(traffic));
    }
    if (errno != ENOENT || attempt == 3) return SystemError("create", path);
    ARROW_RETURN_NOT_OK(MakeParents(path, sync != Sync::kNothing));
  }
}

}  // namespace pennon::io
