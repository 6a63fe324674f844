#include "table/tags.h"

#include "base/json.h"

namespace pennon::table {
namespace {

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
  return storage.root() / "_refs/tags" / (name + ".json");
}

}  // namespace

Result<int64_t> TaggedVersion(const Storage& storage, const std::string& name) {
  ARROW_ASSIGN_OR_RAISE(const io::Location place, TagLocation(storage, name));
  Result<std::string> content = place.ReadAll();
  if (io::IsNotFound(content.status())) {
    return Status::Invalid(storage.root().name(), " has no tag '", name, "'");
  }
  ARROW_RETURN_NOT_OK(content);
  ARROW_ASSIGN_OR_RAISE(
      JsonMembers tag,
      In(ParseJsonObject(*std::move(content), {"version"}, {"branch"}), place.name()));
  if (!tag.integers.contains("version")) return Corrupt(place.name(), " names no version");
  if (tag.strings.contains("branch")) {
    return Status::NotImplemented("the tag '", name, "' is on the branch '", tag.strings["branch"],
                                  "'");
  }
  return tag.integers["version"];
}

}  // namespace pennon::table
