#include "table/storage.h"

#include <algorithm>

#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include "io/local_store.h"
#include "io/vended.h"

namespace pennon::table {
namespace {

bool StaysInside(std::string_view path) {
  return !path.empty() && !path.starts_with('/') && path.find('\0') == std::string_view::npos &&
         std::ranges::count(arrow::internal::SplitString(path, '/'), "..") == 0;
}

/// One spelling of a URI or a path, which ends with a slash. Only a URI has escapes.
std::string AsFolder(const std::string& uri) {
  const std::string scheme = io::SchemeOf(uri);
  const std::string plain = scheme.empty() || scheme == "file" ? io::LocalPathOf(uri).ValueOr(uri)
                                                               : arrow::util::UriUnescape(uri);
  return plain.ends_with('/') ? plain : plain + "/";
}

}  // namespace

Result<Storage> Storage::Open(const std::string& uri, const Access& access, int64_t cache_bytes) {
  Shared shared{.access = access,
                .cache = std::make_shared<Cache>(cache_bytes),
                .traffic = std::make_shared<io::Traffic>()};
  ARROW_ASSIGN_OR_RAISE(shared.root, io::LocateWith(uri, access, shared.traffic));
  Storage storage;
  storage.shared_ = std::make_shared<Shared>(std::move(shared));
  return storage.WithBases({});
}

Storage Storage::WithBases(std::vector<BasePath> bases) const {
  Storage other = *this;
  other.bases_ = std::make_shared<std::vector<BasePath>>(std::move(bases));
  return other;
}

Storage Storage::At(std::string path) const {
  auto shared = std::make_shared<Shared>(*shared_);
  shared->root.path = std::move(path);
  Storage other;
  other.shared_ = std::move(shared);
  return other.WithBases({});
}

Storage Storage::Below(std::string_view path) const {
  Storage other = At((root() / path).path);
  other.whole_table_ = WholeTable().shared_;
  return other;
}

Storage Storage::WholeTable() const {
  Storage other = *this;
  if (whole_table_) other.shared_ = std::exchange(other.whole_table_, nullptr);
  return other;
}

Result<io::Location> Storage::Directory(std::optional<uint32_t> base_id,
                                        std::string_view directory) const {
  if (!base_id) return directory.empty() ? root() : root() / directory;
  ARROW_ASSIGN_OR_RAISE(const BasePath* base, FindBase(*base_id));
  ARROW_ASSIGN_OR_RAISE(const io::Location place, Follow(base->path, base_id));
  return base->is_dataset_root && !directory.empty() ? place / directory : place;
}

Result<io::Location> Storage::Resolve(std::optional<uint32_t> base_id, std::string_view directory,
                                      std::string_view path) const {
  if (!StaysInside(path)) {
    return Corrupt(root().name(), " names the file '", path, "', which lies outside its base");
  }
  ARROW_ASSIGN_OR_RAISE(const io::Location place, Directory(base_id, directory));
  return place / path;
}

Result<const BasePath*> Storage::FindBase(uint32_t id) const {
  const auto base = std::ranges::find(bases(), id, &BasePath::id);
  if (base == bases().end()) return Corrupt(root().name(), " has no base path with the id ", id);
  return &*base;
}

const StorageOptions* Storage::Listed(const std::string& uri) const {
  const std::string wanted = AsFolder(uri);
  if (wanted.find("/../") != std::string::npos) return nullptr;
  const StorageOptions* listed = nullptr;
  size_t longest = 0;
  for (const auto& [base, options] : access().base_store_params) {
    const std::string folder = AsFolder(base);
    if (folder.size() <= longest || !wanted.starts_with(folder)) continue;
    listed = &options;
    longest = folder.size();
  }
  return listed;
}

Result<io::Location> Storage::Reach(const std::string& uri, std::optional<uint32_t> base_id) const {
  const StorageOptions* listed = Listed(uri);
  if (listed != nullptr) return io::Locate(uri, *listed, shared_->traffic);
  return io::LocateWith(uri, access(), shared_->traffic, base_id);
}

Result<io::Location> Storage::Follow(const std::string& uri,
                                     std::optional<uint32_t> base_id) const {
  ARROW_ASSIGN_OR_RAISE(io::Location place, Reach(uri, base_id));
  if (remote() && !place.store->traits().remote && Listed(uri) == nullptr) {
    return Status::Invalid(root().name(), " points at the local path '", uri,
                           "'. To allow that, list the path or a folder above it in "
                           "base_store_params");
  }
  return place;
}

Result<std::string> Storage::ReadExternal(std::string_view message, std::optional<uint32_t> base_id,
                                          std::string_view directory) const {
  proto::Parser parser;
  const proto::Message external = parser.Parse(message);
  const std::string_view path = external.Text(1);
  const int64_t offset = external.Count(2);
  const int64_t size = external.Count(3);
  ARROW_RETURN_NOT_OK(In(parser.Check("a reference to a file"), root().name()));
  ARROW_ASSIGN_OR_RAISE(const io::Location place, Resolve(base_id, directory, path));
  ARROW_ASSIGN_OR_RAISE(const auto file, place.store->Open(place.path, std::nullopt));
  if (offset + size > file->size()) return Corrupt(file->name(), " is cut short");
  std::string content(size, '\0');
  const io::Target target{reinterpret_cast<uint8_t*>(content.data()), size};
  if (size > 0) ARROW_RETURN_NOT_OK(file->Read(offset, {&target, 1}));
  return content;
}

}  // namespace pennon::table
