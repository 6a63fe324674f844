#include "table/refs.h"

#include <algorithm>
#include <ctime>
#include <iomanip>
#include <sstream>

#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include "base/json.h"
#include "base/random.h"
#include "io/file_ops.h"
#include "table/catalog/managed.h"

namespace pennon::table {
namespace {

constexpr std::string_view kRefSuffix = ".json";

/// Where one kind of ref lies, and the keys under which it says where it points.
struct RefKind {
  std::string_view directory;
  const char* version;
  const char* branch;
};

constexpr RefKind kTagRef{"_refs/tags", "version", "branch"};
constexpr RefKind kBranchRef{"_refs/branches", "parentVersion", "parentBranch"};

bool HasOnlyNameCharacters(std::string_view name) {
  return std::ranges::all_of(name, [](unsigned char c) {
    return c >= 0x80 || std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  });
}

Status CheckTagName(const std::string& name) {
  if (name.empty() || !HasOnlyNameCharacters(name) || name.starts_with('.') ||
      name.ends_with('.') || name.ends_with(".lock") || name.find("..") != std::string::npos) {
    return Status::Invalid("'", name,
                           "' cannot be a tag: use letters, digits and ._-, with no '..', no dot "
                           "at either end and no '.lock' ending");
  }
  return Status::OK();
}

io::Location NewRefLocation(const Storage& table, const RefKind& kind, const std::string& name) {
  return table.root() / kind.directory / arrow::util::UriEscape(name).append(kRefSuffix);
}

/// Some writers escape a name twice, and some not at all.
Result<std::map<std::string, io::Location>> ListRefFiles(const Storage& table,
                                                         const RefKind& kind) {
  const io::Location directory = table.root() / kind.directory;
  ARROW_ASSIGN_OR_RAISE(const auto files, directory.store->ListTree(directory.path));
  std::map<std::string, io::Location> by_name;
  for (const io::TreeEntry& file : files) {
    if (!file.path.ends_with(kRefSuffix)) continue;
    const std::string name = file.path.substr(0, file.path.size() - kRefSuffix.size());
    by_name[arrow::util::UriUnescape(arrow::util::UriUnescape(name))] = directory / file.path;
  }
  return by_name;
}

Result<std::optional<io::Location>> FindRef(const Storage& table, const RefKind& kind,
                                            const std::string& name) {
  io::Location usual = NewRefLocation(table, kind, name);
  const Status status = usual.store->Stat(usual.path).status();
  if (status.ok()) return usual;
  if (!io::IsNotFound(status)) return status;
  if (arrow::util::UriEscape(name) == name) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(const auto files, ListRefFiles(table, kind));
  return files.contains(name) ? std::optional(files.at(name)) : std::nullopt;
}

Result<Ref> ReadRef(const io::Location& place, const RefKind& kind) {
  ARROW_ASSIGN_OR_RAISE(std::string content, place.ReadAll());
  const JsonNames names{{kind.version, "manifestSize", "createAt"}, {kind.branch}};
  ARROW_ASSIGN_OR_RAISE(JsonMembers ref,
                        In(ParseJsonObject(std::move(content), names), place.name()));
  if (!ref.integers.contains(kind.version)) return Corrupt(place.name(), " names no version");
  return Ref{ref.integers[kind.version], ref.strings[kind.branch], ref.integers["manifestSize"],
             ref.integers["createAt"]};
}

Result<JsonTexts> ReadRefTexts(const io::Location& place) {
  ARROW_ASSIGN_OR_RAISE(const std::string content, place.ReadAll());
  return In(SplitJsonObject(content), place.name());
}

Result<Refs> ListRefs(const Storage& table, const RefKind& kind) {
  ARROW_ASSIGN_OR_RAISE(const auto files, ListRefFiles(table, kind));
  Refs refs;
  for (const auto& [name, place] : files) {
    const Result<Ref> ref = ReadRef(place, kind);
    if (io::IsNotFound(ref.status())) continue;
    ARROW_ASSIGN_OR_RAISE(refs[name], ref);
  }
  return refs;
}

Status PointAt(const Snapshot& snapshot, const RefKind& kind, JsonTexts& ref) {
  const std::string& branch = snapshot.manifest().branch;
  const io::Location manifest =
      ManifestLocation(snapshot.storage(), snapshot.naming(), snapshot.version());
  ARROW_ASSIGN_OR_RAISE(const io::FileStatus status, manifest.store->Stat(manifest.path));
  ref[kind.branch] = branch.empty() ? "null" : QuoteJson(branch);
  ref[kind.version] = std::to_string(snapshot.version());
  ref["manifestSize"] = std::to_string(status.size);
  return Status::OK();
}

/// `ref` must hold something unique, by which `CreateOnce` tells it from one that exists.
Result<bool> CreateRef(const Storage& table, const RefKind& kind, const std::string& name,
                       const JsonTexts& ref) {
  ARROW_ASSIGN_OR_RAISE(const auto existing, FindRef(table, kind, name));
  if (existing) return false;
  // No cleanup would find what the check might leave among the refs.
  ARROW_RETURN_NOT_OK(io::CheckCreateOnce(table.root() / kVersionsDirectory));
  return io::CreateOnce(NewRefLocation(table, kind, name), JoinJsonObject(ref));
}

/// In RFC 3339, to the nanosecond.
std::string NowText() {
  std::timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  std::tm parts{};
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << std::put_time(gmtime_r(&now.tv_sec, &parts), "%FT%T.") << std::setfill('0')
       << std::setw(9) << now.tv_nsec << 'Z';
  return text.str();
}

/// Where a tag is that exists.
Result<io::Location> FindTag(const Storage& table, const std::string& name) {
  ARROW_RETURN_NOT_OK(CheckTagName(name));
  ARROW_ASSIGN_OR_RAISE(const auto place, FindRef(table, kTagRef, name));
  if (place) return *place;
  return Status::Invalid(table.root().name(), " has no tag '", name, "'");
}

/// The start of the JSON list by which Lance tells the descendants of `parent`: a version and a
/// UUID for each branch from the main one down. Nothing if the parent is older than such lists.
Result<std::optional<std::string>> AncestryOf(const Branch& parent) {
  if (parent.name.empty()) return "[";
  ARROW_ASSIGN_OR_RAISE(const auto place, FindBranchRef(parent));
  if (!place) return CommitConflict("the branch '", parent.name, "' has been deleted");
  ARROW_ASSIGN_OR_RAISE(JsonTexts ref, ReadRefTexts(*place));
  if (!ref["identifier"].starts_with('{')) return std::nullopt;
  ARROW_ASSIGN_OR_RAISE(JsonTexts identifier, SplitJsonObject(ref["identifier"]));
  std::string list = identifier["version_mapping"];
  if (!list.ends_with("]]")) return std::nullopt;
  list.back() = ',';
  return list;
}

}  // namespace

Result<Branch> Branch::Of(const Snapshot& snapshot) {
  const Storage& folder = snapshot.storage();
  const std::string& name = snapshot.manifest().branch;
  if (name.empty()) return Branch{folder, name};
  const std::string ending = arrow::internal::JoinToString("/", kBranchesDirectory, "/", name, "/");
  std::string path = (folder.root() / "").path;
  if (!path.ends_with(ending)) {
    return Status::Invalid(folder.root().name(), " holds the branch '", name,
                           "', but does not lie in ", ending.substr(1),
                           " of a table, where its tags and other branches would be");
  }
  path.resize(std::max<size_t>(path.size() - ending.size(), 1));
  return Branch{folder.At(std::move(path)), name};
}

Result<Branch> Branch::InFolder(const Storage& folder) {
  const std::string part = arrow::internal::JoinToString("/", kBranchesDirectory, "/");
  if (folder.root().path.find(part) == std::string::npos) return Branch{folder, ""};
  ARROW_ASSIGN_OR_RAISE(const Snapshot latest, Snapshot::OpenLatestOrEmpty(folder));
  return Of(latest);
}

Result<Branch> Branch::Sibling(const std::string& other) const {
  if (other == kMainBranch) return Branch{table, ""};
  ARROW_RETURN_NOT_OK(CheckBranchName(other));
  ARROW_RETURN_NOT_OK(CheckNotManaged(table, "open a branch of"));
  Branch sibling{table, other};
  ARROW_ASSIGN_OR_RAISE(const auto ref, FindBranchRef(sibling));
  if (ref) return sibling;
  return Status::Invalid(table.root().name(), " has no branch '", other, "'");
}

Storage Branch::folder() const {
  return name.empty() ? table : table.At((table.root() / kBranchesDirectory / name).path);
}

Result<Refs> ListTags(const Storage& table) { return ListRefs(table, kTagRef); }

Result<Refs> ListBranches(const Storage& table) { return ListRefs(table, kBranchRef); }

Result<Ref> ReadTag(const Storage& table, const std::string& name) {
  ARROW_ASSIGN_OR_RAISE(const io::Location place, FindTag(table, name));
  return ReadRef(place, kTagRef);
}

Status DeleteTag(const Storage& table, const std::string& name) {
  ARROW_RETURN_NOT_OK(table.root().store->CheckWritable());
  ARROW_ASSIGN_OR_RAISE(const io::Location place, FindTag(table, name));
  return place.store->Delete(place.path);
}

Status SetTag(const Snapshot& snapshot, const std::string& name, bool move) {
  ARROW_ASSIGN_OR_RAISE(const Branch branch, Branch::Of(snapshot));
  ARROW_RETURN_NOT_OK(branch.table.root().store->CheckWritable());
  ARROW_RETURN_NOT_OK(CheckTagName(name));
  ARROW_RETURN_NOT_OK(snapshot.CheckStillThere());
  JsonTexts tag{{"updatedAt", QuoteJson(NowText())}};
  ARROW_RETURN_NOT_OK(PointAt(snapshot, kTagRef, tag));
  if (move) {
    ARROW_ASSIGN_OR_RAISE(const io::Location place, FindTag(branch.table, name));
    ARROW_ASSIGN_OR_RAISE(JsonTexts before, ReadRefTexts(place));
    tag.merge(before);
    return place.store->Replace(place.path, AsBytes(JoinJsonObject(tag)), true);
  }
  tag["createdAt"] = tag["updatedAt"];
  ARROW_ASSIGN_OR_RAISE(const bool created, CreateRef(branch.table, kTagRef, name, tag));
  return created ? Status::OK() : Status::Invalid("the tag '", name, "' already exists");
}

Status CheckBranchName(const std::string& name) {
  const auto is_part = [](std::string_view part) {
    return !part.empty() && part != "." && HasOnlyNameCharacters(part);
  };
  if (name != kMainBranch && !name.ends_with(".lock") && name.find("..") == std::string::npos &&
      std::ranges::all_of(arrow::internal::SplitString(name, '/'), is_part)) {
    return Status::OK();
  }
  return Status::Invalid("'", name,
                         "' cannot be a branch: use letters, digits and ._-, in parts that a slash "
                         "divides, with no '..' and no '.lock' ending, and not 'main'");
}

Status CheckIsNoBranchFolder(const Storage& folder) {
  const std::string part = arrow::internal::JoinToString("/", kBranchesDirectory, "/");
  const std::string& path = folder.root().path;
  for (size_t at = path.find(part, 1); at != std::string::npos; at = path.find(part, at + 1)) {
    const Storage table = folder.At(path.substr(0, at));
    // The caller may have no right to look there, and then has no such table.
    if (ListLatestVersions(table).ValueOr(VersionList()).versions.empty()) continue;
    return Status::Invalid(table.root().name(), " has no branch '", path.substr(at + part.size()),
                           "', and a table cannot lie among its branches");
  }
  return Status::OK();
}

Result<std::optional<io::Location>> FindBranchRef(const Branch& branch) {
  return FindRef(branch.table, kBranchRef, branch.name);
}

Result<bool> CreateBranchRef(const Branch& branch, const Snapshot& parent) {
  JsonTexts ref{{"createAt", std::to_string(std::time(nullptr))}, {"metadata", "{}"}};
  ARROW_RETURN_NOT_OK(PointAt(parent, kBranchRef, ref));
  ARROW_ASSIGN_OR_RAISE(const auto ancestry, AncestryOf({branch.table, parent.manifest().branch}));
  std::string uuid = RandomUuid();
  std::erase(uuid, '-');
  if (ancestry) {
    const std::string list =
        arrow::internal::JoinToString(*ancestry, "[", parent.version(), ",", QuoteJson(uuid), "]]");
    ref["identifier"] = JoinJsonObject({{"version_mapping", list}});
  }
  return CreateRef(branch.table, kBranchRef, branch.name, ref);
}

}  // namespace pennon::table
