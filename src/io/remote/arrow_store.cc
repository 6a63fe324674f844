#include "io/remote/arrow_store.h"

#include <map>
#include <mutex>

#include <arrow/filesystem/filesystem.h>
#include <arrow/io/interfaces.h>

#include "base/memory.h"
#include "io/location.h"
#include "io/remote/object_uri.h"
#include "io/remote/options.h"
#include "io/remote/per_process.h"
#include "io/remote/traits.h"

namespace pennon::io {
namespace {

namespace fs = arrow::fs;

struct ArrowConnection {
  std::shared_ptr<fs::FileSystem> files;
  std::string prefix;

  std::string PathOf(const std::string& path) const {
    std::string joined = prefix + path;
    if (joined.size() > 1 && joined.ends_with('/')) joined.pop_back();
    return joined;
  }
};

struct Connections {
  std::mutex mutex;
  std::map<std::string, ArrowConnection> by_identity;
};

/// Arrow's messages quote URLs, whose queries can hold a signature.
std::string WithoutQueries(std::string text) {
  for (size_t at = text.find('?'); at != std::string::npos; at = text.find('?', at + 1)) {
    text.erase(at + 1, std::min(text.find_first_of(" '\"\n", at), text.size()) - at - 1);
  }
  return text;
}

/// What a store and its open files share.
struct Source {
  ArrowMount mount;
  std::shared_ptr<Traffic> traffic;
  std::function<Result<StorageOptions>()> renewed;

  /// Arrow fixes a file system's credentials, so new ones take a new mount.
  Result<std::shared_ptr<const Source>> Renewed() const;

  std::string Name(const std::string& path) const { return mount.name + QuotePath(path); }

  /// Runs one request on this process's file system, and words its failure.
  template <typename Request>
  auto Ask(const std::string& path, Request request) const {
    using Answer = std::invoke_result_t<Request, fs::FileSystem&, std::string>;
    const auto fresh = renewed ? Renewed() : std::shared_ptr<const Source>();
    if (!fresh.ok()) return Answer(In(fresh.status(), "cannot read ", Name(path)));
    const Source& current = *fresh ? **fresh : *this;
    ++traffic->reads;
    auto result = [&]() -> Answer {
      try {
        ARROW_ASSIGN_OR_RAISE(const ArrowConnection* connection, current.Connect());
        return request(*connection->files, connection->PathOf(path));
      } catch (const std::exception& error) {
        // A cloud's SDK throws through Arrow when a reply lacks what it expects.
        return Status::IOError("unexpected reply (", error.what(), ")");
      }
    }();
    if (IsNotFound(result.status())) {
      result = NotFound(Name(path));
    } else if (!result.ok()) {
      result =
          Status::IOError("cannot read ", Name(path), ": ",
                          WithoutQueries(Redact(result.status().message(), current.mount.secrets)));
    }
    return result;
  }

  Result<const ArrowConnection*> Connect() const {
    auto& connections = PerProcess<Connections>();
    const std::lock_guard lock(connections.mutex);
    ArrowConnection& connection = connections.by_identity[mount.identity];
    if (!connection.files) {
      ARROW_ASSIGN_OR_RAISE(connection.files, mount.connect(&connection.prefix));
    }
    return &connection;
  }
};

class ArrowFile final : public ReadableFile {
 public:
  ArrowFile(std::shared_ptr<const Source> source, std::string path, int64_t size)
      : source_(std::move(source)),
        path_(std::move(path)),
        name_(source_->Name(path_)),
        size_(size) {}

  const std::string& name() const override { return name_; }
  int64_t size() const override { return size_; }
  Traits traits() const override { return kRemoteTraits; }

  Status Read(int64_t offset, std::span<const Target> targets) override {
    int64_t total = 0;
    for (const Target& target : targets) total += target.size;
    if (total == 0) return Status::OK();
    if (offset + total > size_) return Corrupt(name_, " is cut short");
    const bool direct = targets.size() == 1 && targets[0].data != nullptr;
    ByteVector joined(direct ? 0 : total);
    const auto read_at = [&](fs::FileSystem& files, std::string path) -> Result<int64_t> {
      // Opening with a size makes no request, and keeps no connection that a fork would share.
      fs::FileInfo info(std::move(path), fs::FileType::File);
      info.set_size(size_);
      ARROW_ASSIGN_OR_RAISE(const auto file, files.OpenInputFile(info));
      return file->ReadAt(offset, total, direct ? targets[0].data : joined.data());
    };
    ARROW_ASSIGN_OR_RAISE(const int64_t read, source_->Ask(path_, read_at));
    source_->traffic->bytes_read += read;
    if (read < total) return Corrupt(name_, " is cut short");
    if (direct) return Status::OK();
    const uint8_t* from = joined.data();
    for (const Target& target : targets) {
      if (target.data != nullptr) std::memcpy(target.data, from, target.size);
      from += target.size;
    }
    return Status::OK();
  }

 private:
  const std::shared_ptr<const Source> source_;
  const std::string path_;
  const std::string name_;
  const int64_t size_;
};

class ArrowStore final : public Store {
 public:
  explicit ArrowStore(Source source) : source_(std::make_shared<Source>(std::move(source))) {}

  std::string Name(const std::string& path) const override { return source_->Name(path); }
  Traits traits() const override { return kRemoteTraits; }
  Status CheckWritable() const override { return Status::NotImplemented(source_->mount.refusal); }
  void RenewFrom(const std::function<Result<StorageOptions>()>& current) override {
    source_ = std::make_shared<Source>(Source{source_->mount, source_->traffic, current});
  }
  const std::shared_ptr<const Source>& source() const { return source_; }

  /// A given size is not trusted, since Arrow does not notice when S3 sends too few bytes.
  Result<std::shared_ptr<ReadableFile>> Open(const std::string& path,
                                             std::optional<int64_t> /*size*/) override {
    ARROW_ASSIGN_OR_RAISE(const FileStatus status, Stat(path));
    return std::make_shared<ArrowFile>(source_, path, status.size);
  }

  Result<FileStatus> Stat(const std::string& path) override {
    const auto inspect = [](fs::FileSystem& files, const std::string& at) {
      return files.GetFileInfo(at);
    };
    ARROW_ASSIGN_OR_RAISE(const fs::FileInfo info, source_->Ask(path, inspect));
    if (!info.IsFile()) return NotFound(Name(path));
    return FileStatus{info.size(), info.mtime()};
  }

  Result<std::vector<Entry>> List(const std::string& directory) override {
    const auto list = [](fs::FileSystem& files, std::string at) {
      fs::FileSelector selector;
      selector.base_dir = std::move(at);
      selector.allow_not_found = true;
      return files.GetFileInfo(selector);
    };
    ARROW_ASSIGN_OR_RAISE(const auto infos, source_->Ask(directory, list));
    std::vector<Entry> entries;
    for (const fs::FileInfo& info : infos)
      entries.push_back({info.base_name(), info.IsDirectory()});
    return entries;
  }

  Result<std::unique_ptr<WritableFile>> Create(const std::string& /*path*/) override {
    return CheckWritable();
  }
  Status Replace(const std::string& /*path*/, Bytes /*bytes*/, bool /*durable*/) override {
    return CheckWritable();
  }
  Result<bool> CreateIfAbsent(const std::string& /*path*/, Bytes /*bytes*/) override {
    return CheckWritable();
  }
  Status Delete(const std::string& /*path*/) override { return CheckWritable(); }

 private:
  std::shared_ptr<const Source> source_;
};

Result<std::shared_ptr<const Source>> Source::Renewed() const {
  ARROW_ASSIGN_OR_RAISE(const StorageOptions options, renewed());
  ARROW_ASSIGN_OR_RAISE(const Location top, Locate(mount.name, options, traffic));
  const auto* store = dynamic_cast<const ArrowStore*>(top.store.get());
  if (store == nullptr) return Status::NotImplemented("this store cannot renew its credentials");
  return store->source();
}

}  // namespace

std::shared_ptr<Store> MakeArrowStore(ArrowMount mount, std::shared_ptr<Traffic> traffic) {
  return std::make_shared<ArrowStore>(Source{std::move(mount), std::move(traffic)});
}

}  // namespace pennon::io
