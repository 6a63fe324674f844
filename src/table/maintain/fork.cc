#include "table/maintain/fork.h"

#include <algorithm>

#include "table/computed/recorded.h"
#include "table/refs.h"

namespace pennon::table {
namespace {

/// A branch, and the last of its versions that counts.
using Stretch = std::pair<Branch, int64_t>;

/// The snapshot's own branch, then the one that it started from, and so on to the main one.
Result<std::vector<Stretch>> Ancestry(const Snapshot& snapshot) {
  ARROW_ASSIGN_OR_RAISE(const Branch own, Branch::Of(snapshot));
  ARROW_ASSIGN_OR_RAISE(Refs starts, ListBranches(own.table));
  std::vector<Stretch> all{{own, snapshot.version()}};
  while (!all.back().first.name.empty()) {
    const auto start = starts.extract(all.back().first.name);
    if (!start) return CommitConflict("the branch '", all.back().first.name, "' has been deleted");
    all.emplace_back(Branch{own.table, start.mapped().branch}, start.mapped().version);
  }
  return all;
}

/// `ancestry` ends with the branch of `root`.
Result<Continuity> ContinuitySince(const Snapshot& root, std::span<const Stretch> ancestry,
                                   const StopCheck& stop) {
  std::vector<Snapshot> path;
  for (const auto& [branch, version] : ancestry) {
    ARROW_ASSIGN_OR_RAISE(path.emplace_back(), Snapshot::Open(branch.folder(), version));
  }
  path.push_back(root);
  return Continuity::Along(path, stop);
}

const file::Field* WithId(const file::Schema& schema, int32_t id) {
  const auto found = std::ranges::find(schema.fields, id, &file::Field::id);
  return found == schema.fields.end() ? nullptr : &*found;
}

/// Whether a column of `root` has taken the name that another one had there.
bool TookAnotherName(const file::Field& column, const Continuity& side, const Snapshot& root) {
  const file::Field* namesake = file::FindByName(root.schema().fields, column.name);
  return side.columns.contains(column.id) && namesake != nullptr && namesake->id != column.id;
}

}  // namespace

Result<Fork> Fork::Between(const Snapshot& other, const Snapshot& head, const StopCheck& stop) {
  ARROW_ASSIGN_OR_RAISE(auto ours, Ancestry(head));
  ARROW_ASSIGN_OR_RAISE(auto theirs, Ancestry(other));
  const auto name = [](const Stretch& stretch) -> const std::string& { return stretch.first.name; };
  ours.erase(std::ranges::find_first_of(ours, theirs, {}, name, name) + 1, ours.end());
  theirs.erase(std::ranges::find(theirs, name(ours.back()), name) + 1, theirs.end());
  ARROW_ASSIGN_OR_RAISE(const Snapshot root,
                        Snapshot::Open(ours.back().first.folder(),
                                       std::min(ours.back().second, theirs.back().second)));
  ARROW_ASSIGN_OR_RAISE(const Continuity here, ContinuitySince(root, ours, stop));
  ARROW_ASSIGN_OR_RAISE(const Continuity there, ContinuitySince(root, theirs, stop));
  const auto is_shared = [&](const file::Field& column) {
    return here.columns.contains(column.id) && there.columns.contains(column.id);
  };

  Fork fork{.appended_here = here.appended_fragments, .appended_there = there.appended_fragments};
  if (!here.has_gaps && !here.overwritten && !there.has_gaps && !there.overwritten) {
    fork.last_shared_fragment = root.manifest().max_fragment_id;
  }
  file::Metadata new_names;
  for (const file::Field& column : head.schema().fields) {
    const file::Field* namesake = file::FindByName(other.schema().fields, column.name);
    if (namesake == nullptr) {
      if (is_shared(column)) new_names[WithId(other.schema(), column.id)->name] = column.name;
    } else if (is_shared(column) || is_shared(*namesake)
                   ? column.id != namesake->id
                   : TookAnotherName(column, here, root) ||
                         TookAnotherName(*namesake, there, root)) {
      fork.clashing_names.insert(column.name);
    }
  }
  Manifest renamed = other.manifest();
  for (file::Field& column : renamed.schema.fields) {
    const file::Field* first = WithId(root.schema(), column.id);
    const file::Field* now = WithId(head.schema(), column.id);
    if (new_names.contains(column.name)) column.name = new_names[column.name];
    if (first == nullptr || now == nullptr || now->name != column.name) continue;
    ARROW_RETURN_NOT_OK(FollowRenamedFields(*now, column, IdsOf({first, 1})));
  }
  ARROW_ASSIGN_OR_RAISE(Definitions definitions, ReadDefinitions(other.manifest()));
  for (Definition& definition : definitions) {
    ARROW_RETURN_NOT_OK(definition.Rename(new_names, NamesOf(other.schema())));
  }
  WriteDefinitions(definitions, renamed);
  fork.other = Snapshot(other.storage(), other.naming(), std::move(renamed));
  return fork;
}

}  // namespace pennon::table
