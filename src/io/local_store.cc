#include "io/local_store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include <arrow/util/io_util.h>
#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include "base/random.h"
#include "io/local_file.h"
#include "io/remote/per_process.h"

namespace pennon::io {
namespace {

constexpr std::string_view kTemporary = ".tmp_";

/// Gives `from` the name `to` unless that is taken. Sets `errno` and returns false otherwise.
bool LinkExclusively(const std::string& from, const std::string& to) {
  if (link(from.c_str(), to.c_str()) == 0) return true;
  if (errno != EPERM && errno != EOPNOTSUPP && errno != ENOSYS) return false;
  // This file system has no hard links.
  return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0;
}

/// Whether a link or a rename that failed with this code has surely not been made. Over a network,
/// the reply to one that was made can be lost.
bool IsRefusal(int code) {
  constexpr std::array kRefusals = {EACCES, EPERM,      EROFS,  ENOSPC,       EDQUOT,
                                    ENOENT, ENOTDIR,    EMLINK, ENAMETOOLONG, EINVAL,
                                    ENOSYS, EOPNOTSUPP, EXDEV};
  return std::ranges::count(kRefusals, code) > 0;
}

/// Whether `path` names `file`. NFS repeats a link or a rename whose reply was lost, and may report
/// the failure of the repetition.
bool Names(const std::string& path, const struct stat& file) {
  struct stat named{};
  // The size and the time tell the file from a later one that got its inode.
  return stat(path.c_str(), &named) == 0 && named.st_dev == file.st_dev &&
         named.st_ino == file.st_ino && named.st_size == file.st_size &&
         named.st_mtim.tv_sec == file.st_mtim.tv_sec &&
         named.st_mtim.tv_nsec == file.st_mtim.tv_nsec;
}

/// Written under a temporary name, and renamed when it is whole.
class ReplacingFile final : public WritableFile {
 public:
  static Result<std::unique_ptr<WritableFile>> Create(const std::string& path, bool sync,
                                                      std::shared_ptr<Traffic> traffic) {
    auto file = std::make_unique<ReplacingFile>();
    file->path_ = path;
    file->staged_ = TemporaryName(path);
    file->sync_ = sync;
    ARROW_ASSIGN_OR_RAISE(
        file->file_,
        CreateLocalFile(file->staged_, sync ? Sync::kContent : Sync::kNothing, std::move(traffic)));
    return file;
  }

  Status Append(Bytes bytes) override { return file_->Append(bytes); }

  Status Close() override {
    ARROW_RETURN_NOT_OK(file_->Close());
    struct stat file{};
    if (stat(staged_.c_str(), &file) != 0 || rename(staged_.c_str(), path_.c_str()) != 0) {
      const Status failure = SystemError("write", path_);
      unlink(staged_.c_str());
      if (!Names(path_, file)) return failure;
    }
    return sync_ ? SyncParent(path_) : Status::OK();
  }

 private:
  std::string path_;
  std::string staged_;
  bool sync_ = true;
  std::unique_ptr<WritableFile> file_;
};

class LocalStore final : public Store {
 public:
  LocalStore(bool sync, std::shared_ptr<Traffic> traffic)
      : sync_(sync), traffic_(std::move(traffic)) {}

  std::string Name(const std::string& path) const override { return path; }
  Traits traits() const override { return kLocalTraits; }

  Result<std::shared_ptr<ReadableFile>> Open(const std::string& path,
                                             std::optional<int64_t> /*size*/) override {
    return OpenLocalFile(path, traffic_);
  }

  Result<FileStatus> Stat(const std::string& path) override {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return SystemError("inspect", path);
    return FileStatus{status.st_size, std::chrono::system_clock::from_time_t(status.st_mtime)};
  }

  Result<std::vector<Entry>> List(const std::string& directory) override {
    std::vector<Entry> entries;
    std::error_code error;
    for (std::filesystem::directory_iterator at(directory, error), end; !error && at != end;
         at.increment(error)) {
      std::error_code vanished;
      entries.push_back(
          {at->path().filename(), !at->is_symlink(vanished) && at->is_directory(vanished)});
    }
    if (!error || error == std::errc::no_such_file_or_directory) return entries;
    errno = error.value();
    return SystemError("list", directory);
  }

  Result<std::unique_ptr<WritableFile>> Create(const std::string& path) override {
    return CreateLocalFile(path, sync_ ? Sync::kContentAndName : Sync::kNothing, traffic_);
  }

  Result<std::unique_ptr<WritableFile>> CreateOver(const std::string& path) override {
    return ReplacingFile::Create(path, sync_, traffic_);
  }

  Status Replace(const std::string& path, Bytes bytes, bool durable) override {
    ARROW_ASSIGN_OR_RAISE(const auto file, ReplacingFile::Create(path, sync_ && durable, traffic_));
    ARROW_RETURN_NOT_OK(file->Append(bytes));
    return file->Close();
  }

  Result<bool> CreateIfAbsent(const std::string& path, Bytes bytes) override {
    ARROW_ASSIGN_OR_RAISE(const std::string staged, Stage(path, bytes));
    const bool created = LinkExclusively(staged, path);
    Status status = created || errno == EEXIST ? Status::OK() : SystemError("create", path);
    // Whoever took the name may have swept the temporary file, or a repeated rename missed it.
    if (IsNotFound(status)) {
      const Status named = Stat(path).status();
      if (!IsNotFound(named)) status = named;
    }
    if (!status.ok() && !IsRefusal(arrow::internal::ErrnoFromStatus(status))) {
      status = WithKind(ErrorKind::kCommitUnknown, status);
    }
    unlink(staged.c_str());
    ARROW_RETURN_NOT_OK(status);
    if (sync_) status = SyncParent(path);
    if (!status.ok()) return WithKind(ErrorKind::kCommitUnknown, status);
    return created;
  }

  Status CheckCreateIfAbsent(const std::string& directory) override {
    struct stat status{};
    std::filesystem::path folder = directory;
    while (stat(folder.c_str(), &status) != 0) {
      if (!folder.has_relative_path()) return Status::OK();
      folder = folder.parent_path();
    }
    auto& known = PerProcess<SharedSet<dev_t>>();
    if (known.Contains(status.st_dev)) return Status::OK();
    const std::string from = TemporaryName(folder / kProbe);
    const std::string to = TemporaryName(folder / kProbe);
    // Any other fault shows when it matters.
    const int file = open(from.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (file < 0) return Status::OK();
    close(file);
    const bool linked = LinkExclusively(from, to);
    const bool unable = !linked && (errno == EINVAL || errno == ENOSYS || errno == EOPNOTSUPP);
    unlink(from.c_str());
    unlink(to.c_str());
    if (linked) known.Add(status.st_dev);
    if (!unable) return Status::OK();
    return Status::NotImplemented(
        "the file system of ", directory,
        " has neither hard links nor a rename that spares an existing file, so writers could "
        "overwrite each other's commits. If it is a mounted bucket, give the bucket's URI");
  }

  Status Link(const std::string& from, const std::string& to) override {
    const auto make_link = [&] {
      return linkat(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), AT_SYMLINK_FOLLOW) == 0;
    };
    // Cleanup spares young files, so the new name must never show the old time.
    const bool linked =
        utimensat(AT_FDCWD, from.c_str(), nullptr, 0) == 0 &&
        (make_link() || (errno == ENOENT && MakeParents(to, sync_).ok() && make_link()));
    // A real fault shows again in the copy.
    if (struct stat file{}; !linked && (stat(from.c_str(), &file) != 0 || !Names(to, file))) {
      return Store::Link(from, to);
    }
    Status status = sync_ ? SyncParent(to) : Status::OK();
    if (!status.ok()) unlink(to.c_str());
    return status;
  }

  Status Delete(const std::string& path) override {
    if (unlink(path.c_str()) != 0 && errno != ENOENT) return SystemError("delete", path);
    return Status::OK();
  }

  void Prune(const std::string& directory) override { rmdir(directory.c_str()); }

 private:
  Result<std::string> Stage(const std::string& path, Bytes bytes) {
    std::string staged = TemporaryName(path);
    ARROW_ASSIGN_OR_RAISE(
        const auto file,
        CreateLocalFile(staged, sync_ ? Sync::kContent : Sync::kNothing, traffic_));
    ARROW_RETURN_NOT_OK(file->Append(bytes));
    ARROW_RETURN_NOT_OK(file->Close());
    return staged;
  }

  const bool sync_;
  const std::shared_ptr<Traffic> traffic_;
};

}  // namespace

std::string SchemeOf(std::string_view uri) {
  const size_t end = uri.find(":/");
  return end < uri.find('/') ? arrow::internal::AsciiToLower(uri.substr(0, end)) : "";
}

Result<std::string> LocalPathOf(const std::string& uri) {
  if (uri.starts_with("~/")) {
    const auto home = arrow::internal::GetEnvVar("HOME");
    return home.ok() ? *home + uri.substr(1) : uri;
  }
  const size_t colon = uri.find(':');
  const bool is_file =
      colon != std::string::npos && arrow::internal::AsciiToLower(uri.substr(0, colon)) == "file";
  if (!is_file && (SchemeOf(uri).empty() || !uri.substr(colon).starts_with("://"))) return uri;
  std::string_view path = std::string_view(uri).substr(colon + 1);
  if (path.starts_with("//")) {
    path.remove_prefix(2);
    if (path.starts_with("localhost/")) path.remove_prefix(path.find('/'));
  }
  // Lance reads `file:name` as `/name`, which is rarely what was meant.
  if (!path.starts_with('/')) {
    return Status::Invalid(
        "the file: URI names a host or a relative path; a local file is "
        "file:///absolute/path, or a path such as ./name");
  }
  std::string decoded = arrow::util::UriUnescape(path);
  if (decoded.find('\0') != std::string::npos) return Status::Invalid("the URI holds a null byte");
  return decoded;
}

std::string TemporaryName(const std::string& path) {
  constexpr size_t kLongestTarget = 100;
  const std::string target =
      std::filesystem::path(path).filename().string().substr(0, kLongestTarget);
  return std::filesystem::path(path).replace_filename(std::string(kTemporary) + target + "_" +
                                                      RandomUuid());
}

std::string_view TargetOfTemporary(std::string_view name) {
  if (!name.starts_with(kTemporary)) return {};
  name.remove_prefix(kTemporary.size());
  return name.substr(0, name.rfind('_'));
}

Result<Location> LocateLocal(const std::string& uri, const StorageOptions& options,
                             std::shared_ptr<Traffic> traffic) {
  ARROW_ASSIGN_OR_RAISE(const bool sync, BooleanOption(options, "fsync", true));
  ARROW_ASSIGN_OR_RAISE(const std::string given, LocalPathOf(uri));
  std::error_code error;
  std::string path = std::filesystem::absolute(given, error).lexically_normal();
  if (error) return Status::IOError("cannot resolve ", given, ": ", error.message());
  if (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return Location{std::make_shared<LocalStore>(sync, std::move(traffic)), std::move(path)};
}

}  // namespace pennon::io
