#include "table/refs.h"

#include <algorithm>
#include <ctime>
#include <iomanip>
#include <sstream>

#include <arrow/util/uri.h>

#include "base/json.h"
#include "io/file_ops.h"

namespace pennon::table {
namespace {

constexpr std::string_view kTags = "_refs/tags";
constexpr std::string_view kBranches = "_refs/branches";
constexpr std::string_view kTagSuffix = ".json";

/// The keys under which one kind of ref says where it points.
struct Keys {
  const char* version;
  const char* branch;
};

constexpr Keys kTagKeys{"version", "branch"};
constexpr Keys kBranchKeys{"parentVersion", "parentBranch"};

Result<io::Location> TagLocation(const Storage& storage, const std::string& name) {
  const auto allowed = [](unsigned char c) {
    return c >= 0x80 || std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  };
  if (name.empty() || !std::ranges::all_of(name, allowed) || name.starts_with('.') ||
      name.ends_with('.') || name.ends_with(".lock") || name.find("..") != std::string::npos) {
    return Status::Invalid("'", name,
                           "' cannot be a tag: use letters, digits and ._-, with no '..', no dot "
                           "at either end and no '.lock' ending");
  }
  return storage.root() / kTags / (name + std::string(kTagSuffix));
}

Result<Ref> ReadRef(const io::Location& place, Keys keys) {
  ARROW_ASSIGN_OR_RAISE(std::string content, place.ReadAll());
  ARROW_ASSIGN_OR_RAISE(
      JsonMembers ref,
      In(ParseJsonObject(std::move(content), {{keys.version, "manifestSize"}, {keys.branch}}),
         place.name()));
  if (!ref.integers.contains(keys.version)) return Corrupt(place.name(), " names no version");
  return Ref{ref.integers[keys.version], ref.strings[keys.branch], ref.integers["manifestSize"]};
}

Result<Refs> ListRefs(const io::Location& directory, Keys keys) {
  ARROW_ASSIGN_OR_RAISE(const auto files, directory.store->ListTree(directory.path));
  Refs refs;
  for (const io::TreeEntry& file : files) {
    if (!file.path.ends_with(kTagSuffix)) continue;
    const Result<Ref> ref = ReadRef(directory / file.path, keys);
    if (io::IsNotFound(ref.status())) continue;
    ARROW_RETURN_NOT_OK(ref);
    std::string name = file.path.substr(0, file.path.size() - kTagSuffix.size());
    // The slashes in a branch's name are escaped, and some stores escape that again.
    refs[arrow::util::UriUnescape(arrow::util::UriUnescape(name))] = *ref;
  }
  return refs;
}

/// Changes the number under `key`, and leaves the rest of the JSON as it is.
bool SetNumber(std::string& json, const std::string& key, int64_t number) {
  const std::string quoted = '"' + key + '"';
  for (size_t at = json.find(quoted); at != std::string::npos; at = json.find(quoted, at + 1)) {
    const size_t first = json.find_first_not_of(": \t\r\n", at + quoted.size());
    const size_t end = json.find_first_not_of("0123456789", first);
    if (end == first) continue;  // A string in the tag's metadata.
    json.replace(first, end - first, std::to_string(number));
    return true;
  }
  return false;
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
Result<io::Location> FindTag(const Storage& storage, const std::string& name) {
  ARROW_ASSIGN_OR_RAISE(io::Location place, TagLocation(storage, name));
  const Status status = place.store->Stat(place.path).status();
  if (io::IsNotFound(status))
    return Status::Invalid(storage.root().name(), " has no tag '", name, "'");
  ARROW_RETURN_NOT_OK(status);
  return place;
}

}  // namespace

Result<Refs> ListTags(const Storage& storage) { return ListRefs(storage.root() / kTags, kTagKeys); }

Result<Refs> ListBranches(const Storage& storage) {
  return ListRefs(storage.root() / kBranches, kBranchKeys);
}

Result<int64_t> TaggedVersion(const Storage& storage, const std::string& name) {
  ARROW_ASSIGN_OR_RAISE(const io::Location place, FindTag(storage, name));
  ARROW_ASSIGN_OR_RAISE(const Ref tag, ReadRef(place, kTagKeys));
  if (tag.branch.empty()) return tag.version;
  return Status::NotImplemented("the tag '", name, "' is version ", tag.version, " of the branch '",
                                tag.branch, "'; open ",
                                (storage.root() / "tree" / tag.branch).name());
}

Status SetTag(const Snapshot& snapshot, const std::string& name, bool move) {
  const Storage& storage = snapshot.storage();
  ARROW_RETURN_NOT_OK(storage.root().store->CheckWritable());
  if (snapshot.manifest().on_branch())
    return Status::NotImplemented("Pennon cannot tag a version of a branch");
  ARROW_ASSIGN_OR_RAISE(const io::Location place,
                        move ? FindTag(storage, name) : TagLocation(storage, name));
  const io::Location manifest = ManifestLocation(storage, snapshot.naming(), snapshot.version());
  ARROW_ASSIGN_OR_RAISE(const io::FileStatus status, manifest.store->Stat(manifest.path));
  // The time tells this tag from an equal one that exists already, when `CreateOnce` reads it back.
  const std::string content = R"({"branch":null,"version":)" + std::to_string(snapshot.version()) +
                              R"(,"createdAt":")" + NowText() + '"' + R"(,"manifestSize":)" +
                              std::to_string(status.size) + "}";
  if (move) {
    ARROW_ASSIGN_OR_RAISE(const Ref before, ReadRef(place, kTagKeys));
    ARROW_ASSIGN_OR_RAISE(std::string edited, place.ReadAll());
    const bool kept = before.branch.empty() && SetNumber(edited, "version", snapshot.version()) &&
                      SetNumber(edited, "manifestSize", status.size);
    return place.store->Replace(place.path, AsBytes(kept ? edited : content), true);
  }
  // No cleanup would find what the check might leave among the tags.
  ARROW_RETURN_NOT_OK(io::CheckCreateOnce(storage.root() / kVersionsDirectory));
  ARROW_ASSIGN_OR_RAISE(const bool created, io::CreateOnce(place, content));
  return created ? Status::OK() : Status::Invalid("the tag '", name, "' already exists");
}

Status DeleteTag(const Storage& storage, const std::string& name) {
  ARROW_RETURN_NOT_OK(storage.root().store->CheckWritable());
  ARROW_ASSIGN_OR_RAISE(const io::Location place, FindTag(storage, name));
  return place.store->Delete(place.path);
}

}  // namespace pennon::table
