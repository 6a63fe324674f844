#include "table/external_blobs.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include "codec/utf8.h"
#include "io/local_store.h"
#include "io/remote/object_uri.h"

namespace pennon::table {
namespace {

bool IsAbsolute(std::string_view uri) {
  return uri.starts_with('/') || uri.find("://") < uri.find('/') || io::SchemeOf(uri) == "file";
}

/// In one spelling, without the need for a store of that kind.
Result<io::ObjectUri> ParseBlobUri(const std::string& uri) {
  if (!IsAbsolute(uri) || uri.find('\0') != std::string::npos) {
    return Status::Invalid("'", uri.substr(0, 200), "' is neither a URI nor an absolute path");
  }
  if (!uri.starts_with('/') && arrow::internal::AsciiToLower(uri.substr(0, 5)) != "file:") {
    return io::ParseObjectUri(uri);
  }
  ARROW_ASSIGN_OR_RAISE(io::Location local, io::LocateLocal(uri, {}, nullptr));
  return io::ObjectUri{"file", "", local.path == "/" ? "" : std::move(local.path)};
}

std::string Spell(const io::ObjectUri& uri) {
  std::vector<std::string> parts;
  for (const std::string_view part : arrow::internal::SplitString(uri.path, '/')) {
    parts.push_back(arrow::util::UriEscape(part));
  }
  return uri.scheme + "://" + uri.authority + arrow::internal::JoinStrings(parts, "/");
}

/// Nothing unless the object lies below that folder.
std::optional<std::string> PathBelow(const std::string& folder_uri, const io::ObjectUri& object) {
  const Result<io::ObjectUri> folder = ParseBlobUri(folder_uri);
  if (!folder.ok() || folder->scheme != object.scheme || folder->authority != object.authority ||
      !object.path.starts_with(folder->path + "/")) {
    return std::nullopt;
  }
  return object.path.substr(folder->path.size() + 1);
}

class TableExternals final : public file::ExternalBlobs {
 public:
  explicit TableExternals(Storage storage) : storage_(std::move(storage)) {}

  Result<file::ExternalName> Refer(const std::string& uri, bool outside_bases) const override {
    ARROW_ASSIGN_OR_RAISE(const io::ObjectUri object, ParseBlobUri(uri));
    const std::array<int64_t, 2> whole{0, std::ssize(object.path)};
    if (!codec::AllValidUtf8(AsBytes(object.path).data(), whole.data(), 1)) {
      return Status::Invalid("the path of ", Spell(object), " is not UTF-8");
    }
    if (InOwnFolder(object)) {
      return Status::Invalid(uri,
                             " lies in one of the table's own folders, where a cleanup could "
                             "remove it. Move it, or set external_blob_mode to ingest");
    }
    std::optional<file::ExternalName> best;
    for (const BasePath& base : storage_.bases()) {
      if (base.is_dataset_root || base.id == 0) continue;
      std::optional<std::string> rest = PathBelow(base.path, object);
      if (rest && (!best || rest->size() < best->uri.size())) best = {base.id, *std::move(rest)};
    }
    if (best) return *std::move(best);
    if (outside_bases) return file::ExternalName{0, Spell(object)};
    return Status::Invalid(
        uri,
        " lies under none of the table's base paths. Add one, or set "
        "allow_external_blob_outside_bases, or set external_blob_mode to ingest");
  }

  Result<std::string> UriOf(const file::ExternalName& name) const override {
    if (name.base_id == 0) return name.uri;
    ARROW_ASSIGN_OR_RAISE(const BasePath* base, storage_.FindBase(name.base_id));
    ARROW_ASSIGN_OR_RAISE(io::ObjectUri object, ParseBlobUri(base->path));
    object.path += "/" + name.uri;
    return Spell(object);
  }

  Result<io::Location> LocateStored(const file::ExternalName& name) const override {
    if (name.base_id != 0) return storage_.Resolve(name.base_id, "", name.uri);
    if (!IsAbsolute(name.uri)) return Corrupt("'", name.uri, "' is not an absolute URI");
    return storage_.Follow(name.uri);
  }

  Result<io::Location> LocateGiven(const std::string& uri) const override {
    ARROW_RETURN_NOT_OK(ParseBlobUri(uri));
    return storage_.Reach(uri);
  }

  Result<io::Location> LocateManaged(std::optional<uint32_t> base_id,
                                     const std::string& path) const override {
    return storage_.WholeTable().Resolve(base_id, "", path);
  }

 private:
  bool InOwnFolder(const io::ObjectUri& object) const {
    const std::optional<std::string> path = PathBelow(storage_.root().name(), object);
    if (!path) return false;
    const auto parts = arrow::internal::SplitString(*path, '/', 2);
    return parts.size() > 1 && (parts[0].starts_with('_') || parts[0] == kDataDirectory ||
                                parts[0] == kBranchesDirectory);
  }

  const Storage storage_;
};

}  // namespace

std::shared_ptr<const file::ExternalBlobs> ExternalBlobsOf(Storage storage) {
  return std::make_shared<TableExternals>(std::move(storage));
}

std::vector<std::string> PathsOfUri(const std::string& uri) {
  const Result<io::ObjectUri> object = ParseBlobUri(uri);
  // Lance follows some URIs that Pennon refuses, such as one with a query.
  if (!object.ok()) return {arrow::util::UriUnescape(uri.substr(0, uri.find_first_of("?#")))};
  if (object->scheme != "file") return {object->path};
  std::error_code missing;
  return {object->path, std::filesystem::canonical(object->path, missing)};
}

Result<std::vector<uint32_t>> FindBases(std::span<const BasePath> bases,
                                        std::span<const std::string> references) {
  const auto folder = [](std::string_view path) {
    if (path.starts_with("file://")) path.remove_prefix(std::string_view("file://").size());
    return path.substr(0, path.find_last_not_of('/') + 1);
  };
  std::vector<uint32_t> ids;
  for (const std::string& reference : references) {
    auto base = std::ranges::find(bases, reference, &BasePath::name);
    if (base == bases.end()) {
      base = std::ranges::find(bases, folder(reference),
                               [&](const BasePath& each) { return folder(each.path); });
    }
    if (base == bases.end()) {
      return Status::Invalid("the table has no base with the name or path '", reference,
                             "'; add it with initial_bases or add_bases");
    }
    ids.push_back(base->id);
  }
  return ids;
}

Result<std::vector<BasePath>> NewBases(std::span<const BasePath> bases,
                                       std::span<const DatasetBasePath> added) {
  std::vector<BasePath> all(bases.begin(), bases.end());
  for (const DatasetBasePath& given : added) {
    ARROW_RETURN_NOT_OK(In(ParseBlobUri(given.path), "a base path"));
    uint32_t next_id = 1;
    for (const BasePath& base : all) {
      next_id = std::max(next_id, base.id + 1);
      if (base.path != given.path && (!given.name || base.name != given.name) &&
          (given.id == 0 || given.id != base.id)) {
        continue;
      }
      return Status::Invalid("the base ", given.path, " has the path, name or id of base ", base.id,
                             ", ", base.path);
    }
    all.push_back(
        {given.id != 0 ? given.id : next_id, given.name, given.is_dataset_root, given.path});
  }
  return std::vector(all.begin() + std::ssize(bases), all.end());
}

}  // namespace pennon::table
