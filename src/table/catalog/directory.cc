#include "table/catalog/directory.h"

#include <algorithm>
#include <array>

#include "base/random.h"
#include "io/local_store.h"
#include "io/vended.h"

namespace pennon::table {
namespace {

constexpr std::string_view kStoragePrefix = "storage.";
constexpr std::string_view kReserved = ".lance-reserved";
constexpr std::string_view kDeregistered = ".lance-deregistered";

/// After the first three, they tune how pylance works and not what it stores. Tracked versions too
/// are just manifests that are created if absent.
constexpr std::array<std::string_view, 8> kProperties = {
    "root",
    "manifest_enabled",
    "dir_listing_enabled",
    "commit_retries",
    "dir_listing_to_manifest_migration_enabled",
    "inline_optimization_enabled",
    "ops_metrics_enabled",
    "table_version_tracking_enabled"};

Status CheckId(const TableId& id) {
  const auto bad = [](const std::string& name) {
    return name.empty() || std::ranges::any_of(name, [](unsigned char c) { return c < ' '; });
  };
  if (!id.empty() && std::ranges::none_of(id, bad)) return Status::OK();
  return Status::Invalid(
      "a table's id is one or more names, none empty or with a control character");
}

/// Releases of Lance disagree about how these are stored.
Status CheckNewId(const TableId& id) {
  for (const std::string& name : id) {
    if (name.find_first_of("$%/") == std::string::npos) continue;
    return Status::Invalid("the name '", name, "' of a new table cannot hold $, % or /");
  }
  return Status::OK();
}

}  // namespace

Result<Directory> Directory::Open(const std::map<std::string, std::string>& properties,
                                  const StorageOptions& storage_options) {
  StorageOptions own;
  for (const auto& [key, value] : properties) {
    if (key.starts_with(kStoragePrefix)) {
      own[key.substr(kStoragePrefix.size())] = value;
    } else if (std::ranges::count(kProperties, key) == 0) {
      return Status::Invalid("the dir namespace has no property '", key,
                             "' (see docs/namespaces.md)");
    }
  }
  const auto root = properties.find("root");
  if (root == properties.end())
    return Status::Invalid("the dir namespace needs the property 'root'");
  Directory directory;
  ARROW_ASSIGN_OR_RAISE(directory.root_,
                        Storage::Open(root->second, {io::Overlay(storage_options, own)}));
  ARROW_ASSIGN_OR_RAISE(directory.uses_register_,
                        io::BooleanOption(properties, "manifest_enabled", true));
  ARROW_ASSIGN_OR_RAISE(directory.uses_listing_,
                        io::BooleanOption(properties, "dir_listing_enabled", true));
  return directory;
}

bool Directory::IsListed(const TableId& id) const {
  return uses_listing_ && id.size() == 1 && id[0].find('/') == std::string::npos;
}

Result<Directory::Folder> Directory::Inspect(const std::string& folder) const {
  const io::Location place = root_.root() / folder;
  ARROW_ASSIGN_OR_RAISE(const auto entries, place.store->List(place.path));
  if (entries.empty()) return Folder::kAbsent;
  return std::ranges::count(entries, kDeregistered, &io::Entry::name) > 0 ? Folder::kDeregistered
                                                                          : Folder::kTable;
}

Result<std::string> Directory::UriOf(const std::string& folder) const {
  if (!io::SchemeOf(folder).empty()) {
    return Status::NotImplemented(register_storage().root().name(),
                                  " puts a table outside the namespace's root");
  }
  ARROW_ASSIGN_OR_RAISE(const io::Location place, root_.Resolve({}, "", folder));
  return place.name();
}

Result<std::optional<std::string>> Directory::Find(const TableId& id) const {
  ARROW_RETURN_NOT_OK(CheckId(id));
  if (uses_register_) {
    ARROW_ASSIGN_OR_RAISE(const auto folder, FindRegistered(register_storage(), id));
    if (folder) return UriOf(*folder);
  }
  if (!IsListed(id)) return std::nullopt;
  const std::string folder = id[0] + ".lance";
  ARROW_ASSIGN_OR_RAISE(const Folder state, Inspect(folder));
  if (state != Folder::kTable) return std::nullopt;
  return UriOf(folder);
}

Result<std::string> Directory::Declare(const TableId& id,
                                       const std::optional<std::string>& location) const {
  ARROW_ASSIGN_OR_RAISE(const std::optional<std::string> found, Find(id));
  std::string folder =
      IsListed(id) ? id[0] + ".lance" : RandomUuid().substr(0, 8) + "_" + JoinId(id);
  std::string uri = found.value_or((root_.root() / folder).name());
  if (location) {
    ARROW_ASSIGN_OR_RAISE(const io::Location wanted, root_.Reach(*location));
    if (wanted.name() != uri) {
      return Status::Invalid("the dir namespace chooses where table '", JoinId(id),
                             "' goes, which is not ", wanted.name());
    }
  }
  if (found) return uri;

  ARROW_RETURN_NOT_OK(CheckNewId(id));
  ARROW_RETURN_NOT_OK(root_.root().store->CheckWritable());
  if (!uses_register_ && !IsListed(id)) {
    return Status::Invalid("table '", JoinId(id), "' needs the property manifest_enabled");
  }
  ARROW_ASSIGN_OR_RAISE(const Folder state, Inspect(folder));
  if (state == Folder::kDeregistered) {
    return Status::Invalid(uri, " holds a table that was deregistered");
  }
  // The register comes first, so that a refusal or a lost race leaves no folder.
  if (uses_register_) {
    ARROW_ASSIGN_OR_RAISE(folder, Register(register_storage(), id, folder));
  }
  ARROW_ASSIGN_OR_RAISE(std::string declared, UriOf(folder));
  const io::Location marker = root_.root() / folder / kReserved;
  ARROW_RETURN_NOT_OK(marker.store->Replace(marker.path, {}, true));
  return declared;
}

}  // namespace pennon::table
