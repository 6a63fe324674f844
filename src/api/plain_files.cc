#include "pennon/plain_files.h"

#include <algorithm>

#include "api/guard.h"
#include "io/location.h"

namespace pennon {

Result<PlainFile> PlainFile::Open(const std::string& uri, const StorageOptions& options) {
  return Guarded([&]() -> Result<PlainFile> {
    ARROW_ASSIGN_OR_RAISE(const io::Location place, io::Locate(uri, options));
    PlainFile opened;
    ARROW_ASSIGN_OR_RAISE(opened.file_, place.store->Open(place.path, std::nullopt));
    return opened;
  });
}

Result<std::vector<std::string>> PlainFile::Find(const std::string& uri,
                                                 const StorageOptions& options) {
  return Guarded([&]() -> Result<std::vector<std::string>> {
    ARROW_ASSIGN_OR_RAISE(const io::Location place, io::Locate(uri, options));
    // The right to read one object need not come with the right to list, nor the reverse.
    const auto below = place.store->ListTree(place.path);
    std::vector<std::string> uris;
    for (const io::TreeEntry& file : below.ValueOr(std::vector<io::TreeEntry>())) {
      uris.push_back((place / file.path).name());
    }
    std::ranges::sort(uris);
    if (!uris.empty()) return uris;
    const Status alone = place.store->Stat(place.path).status();
    if (alone.ok()) return std::vector{place.name()};
    ARROW_RETURN_NOT_OK(io::IsNotFound(alone) ? below.status() : alone);
    return uris;
  });
}

int64_t PlainFile::size() const { return file_->size(); }

Result<std::string> PlainFile::Read(int64_t offset, int64_t count) const {
  if (offset < 0 || count < 0) return Status::Invalid("a range of a file cannot be negative");
  return Guarded([&]() -> Result<std::string> {
    std::string bytes(std::clamp<int64_t>(size() - offset, 0, count), '\0');
    const io::Target target{reinterpret_cast<uint8_t*>(bytes.data()), std::ssize(bytes)};
    if (!bytes.empty()) ARROW_RETURN_NOT_OK(file_->Read(offset, {&target, 1}));
    return bytes;
  });
}

}  // namespace pennon
