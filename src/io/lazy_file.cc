#include "io/lazy_file.h"

namespace pennon::io {
namespace {

class LazyFile final : public ReadableFile {
 public:
  LazyFile(Location location, int64_t size)
      : location_(std::move(location)), name_(location_.name()), size_(size) {}

  const std::string& name() const override { return name_; }
  int64_t size() const override { return size_; }
  Traits traits() const override { return location_.store->traits(); }

  Status Read(int64_t offset, std::span<const Target> targets) override {
    ARROW_ASSIGN_OR_RAISE(const auto file, location_.store->Open(location_.path, size_));
    return file->Read(offset, targets);
  }

  bool ReadIfCached(int64_t offset, std::span<const Target> targets) override {
    if (traits().remote) return false;
    const auto file = location_.store->Open(location_.path, size_);
    return file.ok() && (*file)->ReadIfCached(offset, targets);
  }

 private:
  const Location location_;
  const std::string name_;
  const int64_t size_;
};

}  // namespace

std::shared_ptr<ReadableFile> OpenLazily(Location location, int64_t size) {
  return std::make_shared<LazyFile>(std::move(location), size);
}

}  // namespace pennon::io
