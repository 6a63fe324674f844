#include "pennon/plain_files.h"

#include <algorithm>

#include "api/guard.h"
#include "io/location.h"

namespace pennon {

Result<PlainFile> PlainFile::Open(const std::string& uri, const StorageOptions& options,
                                  std::optional<int64_t> size) {
  return Guarded([&]() -> Result<PlainFile> {
    ARROW_ASSIGN_OR_RAISE(const io::Location place, io::Locate(uri, options));
    PlainFile opened;
    ARROW_ASSIGN_OR_RAISE(opened.file_, place.store->Open(place.path, size));
    return opened;
  });
}

Result<std::map<std::string, int64_t>> PlainFile::Find(const std::string& uri,
                                                       const StorageOptions& options) {
  return Guarded([&]() -> Result<std::map<std::string, int64_t>> {
    ARROW_ASSIGN_OR_RAISE(const io::Location place, io::Locate(uri, options));
    // The right to read one object need not come with the right to list, nor the reverse.
    const auto below = place.store->ListTree(place.path);
    std::map<std::string, int64_t> sizes;
    for (const io::TreeEntry& file : below.ValueOr(std::vector<io::TreeEntry>())) {
      sizes[(place / file.path).name()] = file.status.size;
    }
    if (!sizes.empty()) return sizes;
    const Result<io::FileStatus> alone = place.store->Stat(place.path);
    if (alone.ok()) {
      sizes[place.name()] = alone->size;
    } else {
      ARROW_RETURN_NOT_OK(io::IsNotFound(alone.status()) ? below.status() : alone.status());
    }
    return sizes;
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

Result<PlainFileWriter> PlainFileWriter::Create(const std::string& uri,
                                                const StorageOptions& options) {
  return Guarded([&]() -> Result<PlainFileWriter> {
    ARROW_ASSIGN_OR_RAISE(const io::Location place, io::Locate(uri, options));
    PlainFileWriter writer;
    ARROW_ASSIGN_OR_RAISE(writer.file_, place.store->CreateOver(place.path));
    return writer;
  });
}

Status PlainFileWriter::Append(std::string_view bytes) {
  if (!file_) return Status::Invalid("the file is no longer open");
  Status status = Guarded([&] { return file_->Append(AsBytes(bytes)); });
  if (!status.ok()) file_.reset();
  return status;
}

Status PlainFileWriter::Finish() {
  if (!file_) return Status::Invalid("the file is no longer open");
  return Guarded([&] { return std::exchange(file_, nullptr)->Close(); });
}

}  // namespace pennon
