#pragma once

#include <map>
#include <mutex>

#include "io/location.h"

namespace pennon::test {

/// A store in memory that records every read. Its bytes do not come from `Pool()`.
class MemoryStore final : public io::Store, public std::enable_shared_from_this<MemoryStore> {
 public:
  static constexpr std::string_view kPrefix = "memory://";

  struct Request {
    std::string path;
    /// With the gaps that were read only to join neighbours.
    Range bytes;
  };

  /// By default only reads that touch are joined, so a count of requests owes nothing to luck.
  static std::shared_ptr<MemoryStore> Make(io::Traits traits = {.max_request = 1 << 30}) {
    auto store = std::make_shared<MemoryStore>();
    store->traits_ = traits;
    return store;
  }

  io::Location At(std::string path) { return {shared_from_this(), std::move(path)}; }

  /// Makes this the store of all URIs that start with `kPrefix`.
  void Serve() {
    io::RegisterScheme("memory", [self = shared_from_this()](const std::string& uri, auto&&...) {
      return Result<io::Location>(self->At(uri.substr(kPrefix.size())));
    });
  }

  void Put(const std::string& path, std::string content) {
    const std::lock_guard lock(mutex_);
    files_[path] = std::make_shared<const std::string>(std::move(content));
  }

  /// The requests since the last call.
  std::vector<Request> TakeRequests() {
    const std::lock_guard lock(mutex_);
    return std::exchange(requests_, {});
  }

  std::string Name(const std::string& path) const override { return std::string(kPrefix) + path; }
  io::Traits traits() const override { return traits_; }

  Result<std::shared_ptr<io::ReadableFile>> Open(const std::string& path,
                                                 std::optional<int64_t> size) override {
    ARROW_ASSIGN_OR_RAISE(Content content, Find(path));
    if (size && *size != std::ssize(*content)) {
      return Corrupt(Name(path), " has ", content->size(), " bytes, not ", *size);
    }
    return std::make_shared<Reader>(At(path), std::move(content));
  }

  Result<io::FileStatus> Stat(const std::string& path) override {
    ARROW_ASSIGN_OR_RAISE(const Content content, Find(path));
    return io::FileStatus{std::ssize(*content)};
  }

  Result<std::vector<io::Entry>> List(const std::string& directory) override {
    const std::string prefix = directory + '/';
    const std::lock_guard lock(mutex_);
    std::vector<io::Entry> entries;
    for (const auto& [path, content] : files_) {
      if (!path.starts_with(prefix)) continue;
      const size_t slash = path.find('/', prefix.size());
      const std::string name = path.substr(0, slash).substr(prefix.size());
      if (!entries.empty() && entries.back().name == name) continue;
      entries.push_back({name, slash != std::string::npos});
    }
    return entries;
  }

  Result<std::unique_ptr<io::WritableFile>> Create(const std::string& path) override {
    return std::make_unique<Writer>(At(path));
  }

  Status Replace(const std::string& path, Bytes bytes, bool /*durable*/) override {
    Put(path, std::string(AsText(bytes)));
    return Status::OK();
  }

  Result<bool> CreateIfAbsent(const std::string& path, Bytes bytes) override {
    const std::lock_guard lock(mutex_);
    return files_.emplace(path, std::make_shared<const std::string>(AsText(bytes))).second;
  }

  Status Delete(const std::string& path) override {
    const std::lock_guard lock(mutex_);
    files_.erase(path);
    return Status::OK();
  }

 private:
  using Content = std::shared_ptr<const std::string>;

  class Reader final : public io::ReadableFile {
   public:
    Reader(io::Location place, Content content)
        : place_(std::move(place)), name_(place_.name()), content_(std::move(content)) {}

    const std::string& name() const override { return name_; }
    int64_t size() const override { return std::ssize(*content_); }
    io::Traits traits() const override { return place_.store->traits(); }

    Status Read(int64_t offset, std::span<const io::Target> targets) override {
      Range bytes{offset, offset};
      for (const io::Target& target : targets) {
        if (bytes.end < 0 || target.size > size() - bytes.end) {
          return Corrupt(name_, " is cut short");
        }
        if (target.data) std::copy_n(content_->data() + bytes.end, target.size, target.data);
        bytes.end += target.size;
      }
      auto& store = static_cast<MemoryStore&>(*place_.store);
      const std::lock_guard lock(store.mutex_);
      store.requests_.push_back({place_.path, bytes});
      return Status::OK();
    }

    bool ReadIfCached(int64_t offset, std::span<const io::Target> targets) override {
      return !traits().remote && Read(offset, targets).ok();
    }

   private:
    const io::Location place_;
    const std::string name_;
    const Content content_;
  };

  class Writer final : public io::WritableFile {
   public:
    explicit Writer(io::Location place) : place_(std::move(place)) {}

    Status Append(Bytes bytes) override {
      content_.append(AsText(bytes));
      return Status::OK();
    }

    Status Close() override {
      static_cast<MemoryStore&>(*place_.store).Put(place_.path, std::move(content_));
      return Status::OK();
    }

   private:
    const io::Location place_;
    std::string content_;
  };

  Result<Content> Find(const std::string& path) {
    const std::lock_guard lock(mutex_);
    const auto found = files_.find(path);
    if (found == files_.end()) return io::NotFound(Name(path));
    return found->second;
  }

  io::Traits traits_;
  std::mutex mutex_;
  std::map<std::string, Content> files_;
  std::vector<Request> requests_;
};

}  // namespace pennon::test
